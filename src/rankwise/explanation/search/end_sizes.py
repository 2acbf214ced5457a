"""The paper's search over the sizes of the ends, judged on significant rules.

Counting all rules would favour tiny ends, where chance alone makes many.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.progress import Progress
from rankwise.core.wording import counted
from rankwise.explanation.ends.sizes import Size
from rankwise.explanation.inputs.table import Study
from rankwise.report.content import EndSize

AUTO_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 1 / 3)
CURVE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5)
_LONGEST = 2  # As in the paper's comparison of sizes.
_MOST_RULES = 2_000_000


class Yield(NamedTuple):
    n_significant: int
    strength: float  # Minus the smallest p_adjusted, to part equals.
    n_rules: int


def choose_sizes(study: Study, progress: Progress) -> Study:
    """Settle each size that is "auto". Every p-value then pays for all the pairs tried."""
    given = study.settings
    if not any(given.auto):
        return study
    sizes = given.top, given.bottom
    choices = (
        AUTO_SHARES if auto else [size] for auto, size in zip(given.auto, sizes, strict=True)
    )
    pairs = list(product(*choices))
    study = replace(study, settings=replace(given, n_sizes_tried=len(pairs)))
    yields = {}
    for k, (top, bottom) in enumerate(pairs):
        progress("Trying sizes of the ends", k / len(pairs))
        if (found := _yield_at(study, top, bottom)) and found.n_significant:
            yields[top, bottom] = found
    if not yields:
        note = "No size of the ends gives a significant rule, so they have the default size."
        return replace(study, notes=(*study.notes, note))
    top, bottom = max(yields, key=yields.__getitem__)
    note = (
        f"Of {len(pairs)} pairs of sizes, these ends give the most significant rules of up to two "
        f"conditions: {counted(yields[top, bottom].n_significant, 'rule')}. The p-values pay for "
        "that search."
    )
    settings = replace(study.settings, top=top, bottom=bottom)
    return replace(study, settings=settings, notes=(*study.notes, note))


def rules_by_size(study: Study) -> list[EndSize]:
    found = {share: _yield_at(study, share, share) for share in CURVE_SHARES}
    return [
        {"share": share, "n_rules": one.n_rules, "n_significant": one.n_significant}
        for share, one in found.items()
        if one
    ]


def _yield_at(study: Study, top: Size, bottom: Size) -> Yield | None:
    longest = min(study.settings.max_length or _LONGEST, _LONGEST)
    changes = {"max_length": longest, "max_rules": _MOST_RULES, "measure": "leverage"}
    study = replace(study, settings=replace(study.settings, top=top, bottom=bottom, **changes))  # type: ignore[arg-type]
    try:
        p = study.search(study.cut()).rules.p_adjusted
    except InputError:  # Such as ends that overlap, or that hold no row.
        return None
    return Yield(int(np.count_nonzero(p <= study.settings.alpha)), -p.min(initial=1), len(p))
