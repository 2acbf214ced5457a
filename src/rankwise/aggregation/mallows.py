"""The Mallows model: a ranking is less likely the further it is from a centre (Mallows, 1957)."""

import math
from dataclasses import dataclass, field
from numbers import Real
from types import NoneType
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from rankwise.aggregation.arguments import check_sample_size, read_positions
from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.limits import check_labels
from rankwise.core.names import numbered_labels
from rankwise.core.notes import Note
from rankwise.core.shapes import number
from rankwise.core.state import Array, State, restore
from rankwise.core.wording import amount, counted
from rankwise.rankings.kemeny.search import kemeny_positions
from rankwise.rankings.mallows import exhaustive, likelihood, spread
from rankwise.rankings.mallows.likelihood import MallowsFitter
from rankwise.rankings.mallows.marginal import (
    UNKNOWN,
    Tiers,
    Workspace,
    has_too_many_ties,
    log_marginals,
    to_tiers,
)
from rankwise.rankings.matrix import (
    as_float_array,
    as_rank_matrix,
    as_weights,
    label_names,
    preference_counts,
)
from rankwise.report.base import ListedResult
from rankwise.report.origin import records_origin

if TYPE_CHECKING:
    from rankwise.report.views.aggregation import Listing

MAX_STATES = 1 << 22  # For the probability of one incomplete ranking.
_LAYOUT = {"center": Array("int64", "m"), "theta": number, "labels": ([str], NoneType)}


@dataclass(frozen=True, eq=False)
class Mallows(ListedResult):
    """A distribution of rankings around a central one.

    `P(ranking) = exp(theta * distance(ranking, center)) / normalizer`, with Kendall's distance.

    Attributes:
        center: The position of each label in the most likely ranking, from 1.
        theta: From 0, where all rankings are equally likely, to -inf, where the centre is certain.
            JSON has no infinity, so `to_dict` then gives None.
        labels: The labels' names for `to_dict` and `to_html`, if the model was fitted on a frame.
        notes: Always empty, since a fit assumes nothing and skips nothing.

    Examples:
        >>> import rankwise
        >>> model = rankwise.Mallows([2, 1, 3], theta=-1.0)
        >>> round(model.expected_distance(), 2)
        0.69
        >>> rankwise.Mallows.fit(model.sample(200, random_state=0)).center.tolist()
        [2, 1, 3]
    """

    center: Integers
    theta: float
    labels: tuple[str, ...] | None = field(default=None, repr=False)
    notes: ClassVar[tuple[Note, ...]] = ()

    def __post_init__(self) -> None:
        given = as_float_array(self.center, "center")
        if given.ndim != 1 or np.isnan(given).any() or not 1 <= len(np.unique(given)) == len(given):
            raise InputError(
                "`center` must give each label a position of its own, such as [2, 1, 3]. "
                "To convert an order, use rankwise.from_orders."
            )
        if not isinstance(self.theta, Real) or not self.theta <= 0:  # type: ignore[unreachable, unused-ignore]
            raise InputError(
                f"`theta={self.theta!r}` is out of range: give 0 or a negative number."
            )
        if self.labels is not None:
            object.__setattr__(self, "labels", names := tuple(map(str, self.labels)))
            if len(names) != len(given):
                raise InputError(f"`labels` has {len(names)} names, for {len(given)} positions.")
        center = given.argsort().argsort() + 1
        center.flags.writeable = False
        object.__setattr__(self, "center", center)
        object.__setattr__(self, "theta", float(self.theta))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mallows) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[bytes, float]:
        return self.center.tobytes(), self.theta

    @classmethod
    @records_origin("Y")
    def fit(cls, Y: Any, sample_weight: Any = None) -> Self:
        """Fit by maximum likelihood to the rank matrix Y, of shape (n_rows, n_labels).

        The result is the true maximum for complete rankings, and for incomplete or tied ones of up
        to 7 labels. With more labels it is a local maximum: no move of one label improves it.
        """
        positions, names = as_rank_matrix(Y), tuple(label_names(Y) or ()) or None
        weights = as_weights(sample_weight, len(positions))
        weights = weights / weights.max()  # Only proportions count, and the search sums in float32.
        tiers = to_tiers(positions)
        tiers[weights == 0] = UNKNOWN
        votes = preference_counts(positions, weights)
        center = kemeny_positions(votes[None])[0][0]
        used, m = tiers.max(axis=1) > 0, tiers.shape[1]
        if not used.any():
            return cls(center, 0.0, names)
        if (tiers[used].max(axis=1) == m - 1).all():
            distance = votes[center[:, None] > center].sum() / weights[used].sum()
            return cls(center, float(spread.theta_for_distance(distance, m)), names)
        likelihood.check_limits(tiers, "For the centre alone, use rankwise.consensus.")
        return cls(*_fit_incomplete(tiers[used], weights[used], center), names)

    def logpmf(self, Y: Any) -> Any:
        """The log-probability of each row of Y, or of one ranking.

        An incomplete or tied row has the probability of all the complete rankings that keep the
        pairs it orders.
        """
        m = len(self.center)
        positions, is_single = read_positions(Y, m)
        patterns = np.ascontiguousarray(to_tiers(positions)[:, self.center.argsort()])
        logs = np.empty(len(patterns))
        log_marginals(patterns, self.theta, *Workspace.of(m, _states_needed(patterns)), logs)
        return float(logs[0]) if is_single else logs

    def sample(self, n: int, random_state: Any = None) -> Integers:
        """Draw `n` complete rankings, as positions of shape (n, n_labels).

        Each label of the centre in turn is put ahead of k of the earlier ones, with a probability
        proportional to `exp(theta * k)`.
        """
        m, rng = len(self.center), np.random.default_rng(random_state)
        check_sample_size(n, m)
        q_integers = np.cumsum(math.exp(self.theta) ** np.arange(m))
        places = np.zeros((n, m), np.int64)
        for j in range(m):
            place = j - np.searchsorted(q_integers[:j], rng.random(n) * q_integers[j], side="right")
            places[:, :j] += places[:, :j] >= place[:, None]
            places[:, j] = place
        return places[:, self.center - 1] + 1

    def log_normalizer(self) -> float:
        """The log of the sum of `exp(theta * distance)` over all rankings."""
        return float(spread.log_normalizer(self.theta, len(self.center)))

    def expected_distance(self) -> float:
        """The mean number of pairs that a ranking orders against the centre."""
        return float(spread.expected_distance(self.theta, len(self.center)))

    def pairwise(self) -> Floats:
        """`P[i, j]`, the probability that label i comes before label j. The diagonal is 0.5."""
        check_labels(len(self.center))
        return spread.pairwise(self.center, self.theta)

    def _data(self) -> dict[str, Any]:
        return {
            "labels": list(self.labels or numbered_labels(len(self.center))),
            "center": self.center.tolist(),
            "theta": self.theta if math.isfinite(self.theta) else None,
        }

    def _listing(self) -> "Listing":
        from rankwise.report.views.aggregation import Listing

        m = len(self.center)
        return Listing(
            f"A Mallows model of {counted(m, 'label')}",
            f"This is its centre, the most likely ranking. Theta is {amount(self.theta)}, so a "
            f"ranking reverses {amount(self.expected_distance())} of the "
            f"{counted(m * (m - 1) // 2, 'pair')} on average.",
            self._data()["labels"],
            self.center.argsort().tolist(),
            {},
        )

    def _to_state(self) -> State:
        return {
            "center": self.center,
            "theta": self.theta,
            "labels": self.labels and list(self.labels),
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        state = restore(state, _LAYOUT, {})
        return cls(state["center"], state["theta"], state["labels"])


def _fit_incomplete(tiers: Tiers, weights: Floats, consensus: Integers) -> tuple[Integers, float]:
    """Search from the consensus. A local search also starts from the labels' mean positions."""
    fitter, m = MallowsFitter(tiers), tiers.shape[1]
    if m <= exhaustive.MAX_LABELS:
        all_rows = np.arange(len(tiers))[None]
        centers, thetas = fitter.fit(
            all_rows, weights[None], consensus[None], reach=m, keep_unranked=True
        )
        return centers[0], thetas[0]
    known = tiers != UNKNOWN
    relative = np.where(known, tiers / tiers.max(axis=1, keepdims=True) - 0.5, 0)
    mean_position = weights @ relative / np.maximum(weights @ known, 1e-300)
    starts = consensus, mean_position.argsort(kind="stable").argsort() + 1
    fits = [fitter.fit_locally(start, weights) for start in starts]
    positions = np.where(known, tiers, np.nan)
    return max(fits, key=lambda fit: weights @ Mallows(*fit).logpmf(positions))


def _states_needed(patterns: Tiers) -> int:
    """Count the states that the hardest of these patterns needs. Refuse more than MAX_STATES."""
    states, gap = np.ones(len(patterns)), np.zeros(len(patterns))
    begun = np.zeros(len(patterns), bool)
    for known in (patterns != UNKNOWN).T:
        states = np.minimum(states * np.where(known & begun, gap + 1, 1), MAX_STATES + 1)
        gap, begun = np.where(known, 0, gap + 1), begun | known
    if (rows := np.flatnonzero((states > MAX_STATES) | has_too_many_ties(patterns))).size:
        raise InputError(
            f"Row {rows[0] + 1:,} has too many unknown labels between its known ones, or too many "
            f"ties beside unknown labels, for an exact probability: the limits are {MAX_STATES:,} "
            "states and 5,040 orders of the ties. Leave the row out, or rank fewer labels in it."
        )
    return int(states.max(initial=1))
