"""YRank as the paper states it, on rows as dicts and in exact fractions."""

from fractions import Fraction
from itertools import combinations


def meets(row, condition):
    value = row[condition["column"]]
    missing = value is None or value != value
    if condition.get("missing") or missing:
        return missing and "missing" in condition
    if "value" in condition:
        return value == condition["value"]
    low, high = condition["low"], condition["high"]
    return (low is None or low <= value) and (high is None or value < high)


def count(rows, conditions):
    return sum(all(meets(row, c) for c in conditions) for row in rows)


def leverage(a, b, n_own, n_other):
    n = n_own + n_other
    return Fraction(a, n) - Fraction(a + b, n) * Fraction(n_own, n)


def key(conditions):
    return frozenset(tuple(sorted(c.items())) for c in conditions)


def all_rules(top, bottom, conditions, min_coverage, min_leverage, max_length):
    """Return {(end, conditions): (count_top, count_bottom)}. Each end has its conditions."""
    found = {}
    for end, own, other in [("top", top, bottom), ("bottom", bottom, top)]:
        rows_of = [
            (c, *({i for i, row in enumerate(rows) if meets(row, c)} for rows in (own, other)))
            for c in conditions[end]
        ]
        for length in range(1, max_length + 1):
            for parts in combinations(rows_of, length):
                rule, in_own, in_other = zip(*parts, strict=True)
                if len({c["column"] for c in rule}) < length:
                    continue
                a, b = len(set.intersection(*in_own)), len(set.intersection(*in_other))
                covers = a > 0 and Fraction(a, len(own)) >= min_coverage
                if covers and leverage(a, b, len(own), len(other)) >= min_leverage:
                    found[end, key(rule)] = (a, b) if end == "top" else (b, a)
    return found


def found_by(ex):
    rules = ex.to_dict()["rules"]
    found = {(r["end"], key(r["conditions"])): (r["count_top"], r["count_bottom"]) for r in rules}
    assert len(found) == len(rules), "a rule is listed twice"
    return found
