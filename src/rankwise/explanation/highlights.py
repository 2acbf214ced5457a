"""Pick from all the rules the few that a terminal has room for."""

import numpy as np

from rankwise.explanation.measures import gain
from rankwise.explanation.rules import NO_CONDITION, Rules
from rankwise.explanation.space import Space

_MOST_TRIES = 500
_MARGIN = 0.02  # Of the highest gain possible: what a condition must add to a combination.


def combinations(rules: Rules, space: Space, end: int, most: int) -> Rules:
    """The first rules for `end` in which each condition adds leverage, with no column repeated.

    The head of the whole list is one strong condition, spelled out with every bystander.
    """
    if not len(rules):
        return rules
    sizes = rules.sizes[end], rules.sizes[1 - end]
    rows = space.rows[end], space.rows[1 - end]
    to_beat = rules.gains() - _MARGIN * sizes[0] * sizes[1]
    alone = np.append(gain(space.counts[end], space.counts[1 - end], *sizes), 0)
    left = np.flatnonzero(
        (rules.ends == end) & (alone.take(rules.members, mode="clip").max(axis=1) < to_beat)
    )
    columns = np.unique([c.column for c in rules.conditions], return_inverse=True)[1]

    def gain_of(members: np.ndarray) -> np.ndarray:
        a, b = (np.bitwise_count(np.bitwise_and.reduce(r[members])).sum() for r in rows)
        return gain(int(a), int(b), *sizes)

    picked: list[int] = []
    for _ in range(_MOST_TRIES):
        if len(picked) == most or not len(left):
            break
        first, left = left[0], left[1:]
        members = rules.members[first][rules.members[first] != NO_CONDITION]
        if all(gain_of(members[members != k]) < to_beat[first] for k in members):
            picked.append(first)
            used = np.append(np.isin(columns, columns[members]), False)
            left = left[~used.take(rules.members[left], mode="clip").any(axis=1)]
    return rules.take(picked)
