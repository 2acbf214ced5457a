"""A warning for votes that one order describes badly, as when they form a cycle."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.special import chdtrc, fdtrc

from rankwise.core.arrays import Floats, Integers
from rankwise.core.notes import Note
from rankwise.core.wording import percent
from rankwise.leaderboards.errors import Errors, with_squared_weights
from rankwise.leaderboards.fitting import MIN_GAP, Fit
from rankwise.leaderboards.model import evaluate

LEVEL = 0.002  # Of the test, so that data that fits seldom gets the warning.


def misfit_notes(fit: Fit, errors: Errors, labels: list[str], is_survey: bool) -> list[Note]:
    """Pearson's test of each two labels' wins against those that the model expects.

    Pairs with too few votes for that test are left out. With groups, the statistic is divided by
    the factor by which they raise the strengths' variances (Rao and Scott, 1981). That the pairs of
    one ranking depend on each other only makes it smaller.
    """
    point, m, points = fit.point, len(labels), fit.contests.points_table()
    if point.links.max() < 0.5:
        return []
    meat = point
    if is_survey:
        point = evaluate(fit.contests, fit.priors, point.strengths, point.effects)
        meat = with_squared_weights(point, fit.contests, fit.priors)

    def by_pair(values: Floats, sign: int) -> Any:
        table = csr_array((values, point.contests.pairing[:2]), (m, m))
        return table + sign * table.T

    information = triu(by_pair(point.links, 1), 1, "coo")
    (i, j), links = information.coords, information.data
    spread = by_pair(meat.links, 1)[i, j]
    is_enough = links**2 >= spread  # With survey weights, a pair counts as Kish (1965) has it.
    i, j, links, spread = (one[is_enough] for one in (i, j, links, spread))
    if not len(i):
        return []
    excess, met = by_pair(point.surprises, -1)[i, j], points[i, j] + points[j, i]
    own, gaps, _ = errors.independent.parts()
    fitted = links**2 * (gaps[i, j] if gaps.size else own[i] + own[j])  # The variance of the fit.
    if is_survey:  # A few heavy votes move the fit, which then adds to the other pairs' variance.
        spread, fitted = spread + fitted, 0 * fitted
    freedom = float(np.maximum(1 - fitted / spread, 0).sum())
    if freedom < 0.5:
        return []
    statistic = float((excess**2 / spread).sum())
    # Few votes on a lopsided pair give the statistic more variance than chi-squared has.
    scale = max(
        1.0, 1 + float((spread / links**2 * (1 - 6 * links / np.maximum(met, links))).mean()) / 2
    )
    p = chdtrc(freedom / scale, statistic / scale)
    if errors.groupings:
        held = fit.contests.tally[1]
        statistic /= np.average(errors.design_effects, weights=held)
        p = fdtrc(freedom / scale, errors.freedom.sum() / 2, statistic / freedom)
    if p >= LEVEL or np.sqrt((excess**2 / np.maximum(met, links)).sum() / met.sum()) < MIN_GAP:
        return []

    worst = np.argsort(-(excess**2) / spread, kind="stable")[:20]
    if cycle := _clearest_cycle(points, i[worst], j[worst]):
        a, b, c = (labels[k] for k in cycle)
        example = f"the votes form a cycle, in which {a!r} beats {b!r}, {b!r} beats {c!r}, and "
        example += f"{c!r} beats {a!r}"
    else:
        k = worst[0]
        a, b, won = labels[i[k]], labels[j[k]], points[i[k], j[k]]
        example = f"{a!r} does {'better' if excess[k] > 0 else 'worse'} against {b!r} than their "
        example += f"strengths predict, with {percent(won / max(met[k], 1e-300))} of the points"
    text = (
        f"One order fits the votes badly. For example, {example}. A position then depends on "
        "which labels were compared, so read the table of wins too."
    )
    if not errors.groupings:
        text += " Votes that depend on each other can also cause this: if they do, give `group`."
    return [Note(text, "one-order-fits-badly", severity="warning")]


def _clearest_cycle(points: Any, i: Integers, j: Integers) -> tuple[int, int, int] | None:
    """Among the cycles of three through these pairs, the one whose weakest majority is clearest."""

    def leads(label: int) -> Floats:
        """Its lead over each other label, in standard errors."""
        won, lost = points[[label]].toarray()[0], points[:, [label]].toarray()[:, 0]
        return np.asarray((won - lost) / np.sqrt(np.maximum(won + lost, 1)))

    best, cycle = 2.0, None
    for pair in zip(i.tolist(), j.tolist(), strict=True):
        a, b = pair if leads(pair[0])[pair[1]] > 0 else pair[::-1]
        weakest = np.minimum(np.minimum(leads(b), -leads(a)), leads(a)[b])
        if weakest.max() > best:
            best, cycle = weakest.max(), (a, b, int(weakest.argmax()))
    return cycle
