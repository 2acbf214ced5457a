"""Whether weights are counts, which add observations, or survey weights, which do not."""

import re
from typing import Any

import numpy as np

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.rankings.matrix import as_weights

_COUNT_NAME = re.compile(
    r"n|times|freq(uency)?|(vote|voter|ballot|game)?counts?"
    r"|(n|num|numberof|total)?(votes|voters|ballots|people)"
)


def names_a_count(name: str) -> bool:
    return bool(_COUNT_NAME.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


def classify_weights(
    given: Any, kind: Any, kept: Mask, notes: list[Note], option: str = "sample_weight"
) -> tuple[Floats, bool]:
    """The weights of the `kept` rows, and whether they are survey weights, which a note then says.

    `given` is the value of `option`, and may be a named series. `kind` is `weight_kind`.
    """
    if kind not in (None, "counts", "survey"):
        raise InputError(f'`weight_kind` must be "counts" or "survey", not {kind!r}.')
    if given is None:
        if kind:
            raise InputError(f"`weight_kind` says what the weights are. Give those as `{option}`.")
        return np.ones(np.count_nonzero(kept)), False
    try:
        weights = as_weights(given, len(kept))[kept]
    except InputError as error:
        raise InputError(str(error).replace("`sample_weight`", f"`{option}`")) from None
    used = weights[weights > 0]
    if (used == 1).all():
        return weights, False  # Both kinds then mean the same.
    name = getattr(given, "name", None)
    columns = [name] if isinstance(name, str) and name else []
    subject = f"The weights in {name!r}" if columns else "The weights"
    if kind == "counts" or (not kind and any(map(names_a_count, columns))):
        text = f"{subject} are read as counts, of {used.sum():,.15g} observations in all."
        notes.append(Note(text, "weights-as-counts", columns=columns))
        return weights, False
    if not kind and (used == np.rint(used)).all() and used.min() < used.max():
        raise InputError(
            f"{subject} are whole numbers, from {used.min():,.15g} to {used.max():,.15g}, which "
            'can mean two things. Give `weight_kind="counts"` if a row stands for that many '
            'observed votes, or `weight_kind="survey"` if each row is one answer.'
        )
    weights = weights / used.max()
    n_equal = round(weights.sum() ** 2 / np.square(weights).sum())  # Kish (1965).
    text = (
        f"{subject} are read as survey weights, so each row is one observation. Together they say "
        f"as much as {counted(n_equal, 'row')} of equal weight."
    )
    advice = "" if kind else ' If they count votes, give `weight_kind="counts"`.'
    notes.append(Note(text + advice, "weights-as-survey-weights", columns=columns))
    return weights, True
