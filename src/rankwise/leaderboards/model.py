"""The one model: a label's utility in a contest is its strength plus its covariates' effects.

The winner of a contest is drawn in proportion to `exp(utility)`. That is the conditional logit, and
on pairs the Bradley-Terry model. A longer ranking counts as all its pairs, so a label is not
punished for varying, as the Plackett-Luce model would punish it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy import uint64
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.sparse import csr_array, diags_array
from scipy.special import expit, log_expit

from rankwise.core.arrays import Floats, Int32s, Integers, TwoD
from rankwise.core.errors import InputError
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.core.wording import listed
from rankwise.rankings.contests import Contests

MAX_DENSE = 1_000  # With more labels, no table of all pairs is made.

_LARGEST = 600.0  # Of a gap between utilities, so that its exponential is finite.
_MANY_CONTESTS = 100_000
_MAX_STEPS = 200
_MAX_ROUNDS = 20_000  # Of conjugate gradients.
_INDISTINCT = 1e-7  # The share of an effect's information below which nothing is left of it.
_TOO_FAR = (
    "The strengths are too far apart to compute. Give a larger `prior`, or weights that differ "
    "less."
)


@dataclass(frozen=True)
class Point:
    """The log-likelihood and its derivatives at some strengths and effects.

    The information, or minus the Hessian, is `[[laplacian, cross], [cross.T, inner]]`.
    """

    contests: Contests
    strengths: Floats
    effects: Floats
    value: float
    gradient: Floats  # By the strengths, and then by the effects.
    links: Floats  # The information on the gap in each slot of the pairing,
    surprises: Floats  # and the first label's wins there, less those that are expected.
    anchors: Floats  # The information that the prior gives on each strength.
    cross: Floats
    inner: Floats

    @cached_property
    def laplacian(self) -> Any:
        (first, second, _), m = self.contests.pairing, len(self.strengths)
        links = csr_array((self.links, (first, second)), (m, m))
        links = links + links.T
        return (diags_array(links.sum(axis=1) + self.anchors) - links).tocsr()

    @property
    def information(self) -> Floats:
        """As one table, which is only for few labels."""
        return np.block([[self._dense_laplacian(), self.cross], [self.cross.T, self.inner]])

    def _dense_laplacian(self) -> Floats:
        """`laplacian.toarray()`, but a small fit would spend most of its time on that."""
        (first, second, _), m = self.contests.pairing, len(self.strengths)
        table = np.zeros((m, m))
        table[first, second] = -self.links
        table = table + table.T
        np.fill_diagonal(table, self.anchors - table.sum(axis=1))
        return table

    @cached_property
    def _factor(self) -> Any:
        """Without a prior, adding a constant to all strengths changes nothing. This fixes it."""
        table = self._dense_laplacian()
        diagonal = table.diagonal().copy()
        np.fill_diagonal(table, diagonal * (1 + 1e-13))  # Rounding must not make it singular.
        if not self.anchors.any():
            table += np.median(diagonal) / len(table)
        try:
            return cho_factor(table, overwrite_a=True, check_finite=False)
        except LinAlgError:
            raise InputError(_TOO_FAR) from None

    def solve(self, sides: Floats, tolerance: float = 1e-8) -> Floats:
        """The solution of `laplacian @ x = sides`, for each column."""
        if len(self.strengths) <= MAX_DENSE:
            return np.asarray(cho_solve(self._factor, sides, check_finite=False))
        if not self.anchors.any():
            sides = sides - sides.mean(axis=0)
        return _conjugate_gradients(self.laplacian, sides, tolerance)

    @cached_property
    def absorbed(self) -> Floats:
        """(labels, effects): how far the strengths can stand in for one unit of each effect."""
        return self.solve(self.cross)

    @cached_property
    def on_effects(self) -> Floats:
        """The information that is left for the effects, once the strengths have taken theirs."""
        return self.inner - self.cross.T @ self.absorbed

    def without_last_effect(self, contests: Contests) -> "Point":
        """The same point for `contests`, which lack the last covariate. Its effect must be 0."""
        parts = self.effects[:-1], self.gradient[:-1], self.cross[:, :-1], self.inner[:-1, :-1]
        changes = dict(zip(("effects", "gradient", "cross", "inner"), parts, strict=True))
        return replace(self, contests=contests, **changes)  # type: ignore[arg-type]

    def newton_step(self, n_free: int) -> tuple[Floats, Floats]:
        """The changes of the strengths, and of the effects, of which the first `n_free` move."""
        m, free = len(self.strengths), slice(n_free)
        step, shift = self.solve(self.gradient[:m, None], 1e-4)[:, 0], np.zeros(len(self.effects))
        if n_free:
            left = self.gradient[m:][free] - self.absorbed[:, free].T @ self.gradient[:m]
            shift[free] = np.linalg.solve(self.on_effects[free, free], left)
            step -= self.absorbed @ shift
        return step, shift


def evaluate(
    contests: Contests,
    priors: Floats,
    strengths: Floats,
    effects: Floats,
    scores: Floats | None = None,
) -> Point:
    """Each label also has its `priors` in wins and in losses against a label of strength 0.

    If `scores` is given, it gets each entry's derivative of its contest's log-likelihood.
    """
    m, k, n_slots = len(strengths), len(effects), len(contests.pairing.first)
    gradient, by_slot = np.zeros(m + k), np.zeros((n_slots, 2))
    cross, inner = np.zeros((m, k)), np.zeros((k, k))
    rows = contests.starts, contests.labels, contests.points, contests.weights, contests.covariates
    at = contests.pairing.slots, contests.are_rankings, strengths, effects
    sums = gradient, by_slot, cross, inner, np.empty(0) if scores is None else scores
    value = _derivatives(*rows, *at, *sums, np.diff(contests.starts).max(initial=0))
    value += priors @ (log_expit(strengths) + log_expit(-strengths))
    gradient[:m] -= priors * np.tanh(strengths / 2)
    anchors = 2 * priors * expit(strengths) * expit(-strengths)
    links, surprises = by_slot[:, 0], by_slot[:, 1]
    return Point(
        contests, strengths, effects, value, gradient, links, surprises, anchors, cross, inner
    )


def maximize(start: Point, priors: Floats, names: Sequence[str] = ()) -> Point:
    """Newton's method, on the strengths and on the first effects, which have these `names`."""
    point, contests, n_free = start, start.contests, len(names)
    total = contests.weights.sum()
    # The last step leaves about its square as error. Only the derivatives lag behind by its size.
    tolerance = 1e-7 if len(contests.weights) < _MANY_CONTESTS else 1e-3
    scales = np.sqrt(start.inner.diagonal() / start.links.sum())  # A usual difference in each.
    for _ in range(_MAX_STEPS):
        if _indistinct(point, start, names):
            unbounded = names[abs(point.effects * scales).argmax()]
            raise InputError(
                f"The effect of {unbounded!r} has no finite estimate, because it tells the winner "
                "of every contest in which it differs. Leave it out."
            )
        step, shift = point.newton_step(n_free)
        size = max(np.ptp(step), abs(shift * scales).max(initial=0))
        gain = np.concatenate([step, shift]) @ point.gradient
        if size < tolerance or (size < 0.01 and gain < 1e-20 * total):
            return replace(point, strengths=point.strengths + step, effects=point.effects + shift)
        # Far from the maximum, a long step can reach strengths at which the likelihood is flat.
        length = min(1.0, max(5.0, abs(point.strengths).max()) / size)
        for _ in range(50):
            moved = point.strengths + length * step, point.effects + length * shift
            tried = evaluate(contests, priors, *moved)
            if tried.value >= point.value - 1e-12 * abs(point.value):
                break
            length /= 2
        point = tried
    raise InputError(_TOO_FAR)


def find_confounded(point: Point, names: Sequence[str]) -> str | None:
    """The first of the effects that the strengths and the earlier effects can stand in for.

    A prior would hide that, so it is made too weak to matter.
    """
    if point.anchors.any():
        faint = 1e-10 * point.laplacian.diagonal()
        point = replace(point, anchors=faint)
    return _indistinct(point, point, names)


def check_effects(point: Point, names: Sequence[str]) -> None:
    if (name := find_confounded(point, names)) is None:
        return
    earlier = names[: names.index(name)]
    others = f" and of {listed(earlier)}" if earlier else ""
    raise InputError(
        f"The effect of {name!r} cannot be told from that of the labels' strengths{others}. It "
        "must differ within contests, and also between one label's contests. Leave it out."
    )


def _indistinct(point: Point, start: Point, names: Sequence[str]) -> str | None:
    """Gaussian elimination shows what information each effect has beyond the earlier ones."""
    left = point.on_effects.copy() if names else point.inner
    for k, name in enumerate(names):
        if not left[k, k] > _INDISTINCT * start.inner[k, k]:
            return name
        left -= np.outer(left[k], left[k] / left[k, k])
    return None


def _conjugate_gradients(matrix: Any, sides: Floats, tolerance: float) -> Floats:
    """All columns at once, with the diagonal as preconditioner. SciPy's takes only one."""
    scaling = 1 / matrix.diagonal()[:, None]
    solution, left = np.zeros_like(sides), sides.copy()
    direction = scaling * left
    size = np.einsum("ij,ij->j", left, direction)
    goal = tolerance**2 * size
    for _ in range(_MAX_ROUNDS):
        if not (is_open := size > goal).any():
            return solution
        image = matrix @ direction
        length = is_open * size / np.where(is_open, np.einsum("ij,ij->j", direction, image), 1)
        solution += length * direction
        left -= length * image
        scaled, before = scaling * left, size
        size = np.einsum("ij,ij->j", left, scaled)
        direction *= size / np.where(before > 0, before, 1)
        direction += scaled
    raise InputError(_TOO_FAR)


@kernel
def _derivatives(
    starts: Integers,
    labels: Int32s,
    points: Floats,
    weights: Floats,
    covariates: TwoD[Floats],
    slots: Integers,
    are_rankings: bool,
    strengths: Floats,
    effects: Floats,
    gradient: Floats,
    by_slot: TwoD[Floats],
    cross: TwoD[Floats],
    inner: TwoD[Floats],
    scores: Floats,
    longest: int,
) -> float:
    """Return the log-likelihood, and add its derivatives to the last five arrays.

    Both are sums over the pairs of a contest. With chances p and shares of the win y, the pair a, b
    has the surprise `y[a] * p[b] - y[b] * p[a]` and the information `p[a] * p[b]`, both along the
    difference of its labels and covariates. In a ranking, p and y are those of the pair alone.
    """
    # Indices are unsigned, so that numba does not test for negative ones.
    m, k, one = uint64(len(strengths)), uint64(len(effects)), uint64(1)
    meeting, value = uint64(0), 0.0
    utilities, worths, gaps = np.empty(longest), np.empty(longest), np.empty(k)
    for row in range(uint64(len(weights))):
        at, weight = uint64(starts[row]), weights[row]
        n = uint64(starts[row + one]) - at
        if n > 16 or row % uint64(256) == 0:
            check_interrupt()
        last = strengths[uint64(labels[at + n - one])]  # Utilities are measured from its own.
        utilities[n - one], worths[n - one], total = 0.0, 1.0, 1.0
        for a in range(n - one):
            utility = strengths[uint64(labels[at + a])] - last
            for c in range(k):
                utility += covariates[at - row + a, c] * effects[c]
            utilities[a] = min(max(utility, -_LARGEST), _LARGEST)
            worths[a] = math.exp(utilities[a])
            total += worths[a]
            value += 0.0 if are_rankings else weight * points[at + a] * utilities[a]
        value -= 0.0 if are_rankings else weight * math.log(total)
        for a in range(n - one):
            i = uint64(labels[at + a])
            for b in range(a + one, n):
                j, won, lost = uint64(labels[at + b]), points[at + a], points[at + b]
                if are_rankings:
                    total, won = worths[a] + worths[b], (won > lost) + 0.5 * (won == lost)
                    lost = 1 - won
                    value += weight * (won * utilities[a] + lost * utilities[b] - math.log(total))
                p, q = worths[a] / total, worths[b] / total
                if len(scores):
                    scores[at + a] += won * q - lost * p
                    scores[at + b] -= won * q - lost * p
                surprise, link = weight * (won * q - lost * p), weight * p * q
                slot = uint64(slots[meeting]) if len(slots) else i * m + j
                meeting += one
                by_slot[slot, 0] += link
                by_slot[slot, 1] += surprise
                gradient[i] += surprise
                gradient[j] -= surprise
                for c in range(k):
                    gaps[c] = covariates[at - row + a, c]
                    gaps[c] -= covariates[at - row + b, c] if b + one < n else 0.0
                    pull = link * gaps[c]
                    gradient[m + c] += surprise * gaps[c]
                    cross[i, c] += pull
                    cross[j, c] -= pull
                    for d in range(c + one):
                        inner[c, d] += pull * gaps[d]
    for c in range(k):
        for d in range(c):
            inner[d, c] = inner[c, d]
    return value
