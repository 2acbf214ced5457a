"""Refuse a search that is too large, as early as that can be known."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from rankwise.core.errors import InputError
from rankwise.explanation.binning.candidates import Candidate, bin_columns
from rankwise.explanation.ends.rows import Cut
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.search.condition_rows import ConditionCounts, searchable
from rankwise.explanation.search.strongest import Limit, expected_limit
from rankwise.rules.measures import Thresholds

WIDE = 20_000  # Past this many columns, a sample of them is tried first.
_SAMPLED_COLUMNS = 2_000
_FEWEST_RULES = 100  # With fewer, a sample cannot tell how far `max_rules` prunes the search.
_MOST_CONDITIONS = 20  # A column with more conditions than this is not typical of the others.


def check_width(cut: Cut) -> None:
    """Refuse a very wide table if a sample of its columns suggests twice the work limit.

    Binning every column is slow, and would be wasted on a search that is then refused.
    """
    table = cut.table
    names, settings = table.roles.attributes, table.settings
    if len(names) <= WIDE or settings.max_length == 1:
        return
    share = _SAMPLED_COLUMNS / len(names)
    if settings.max_rules is not None:
        settings = replace(settings, max_rules=int(share * settings.max_rules))
    if settings.max_rules is not None and settings.max_rules < _FEWEST_RULES:
        return
    places = np.random.default_rng(0).choice(len(names), _SAMPLED_COLUMNS, replace=False)
    roles = replace(table.roles, attributes=[names[k] for k in places])
    try:
        binned = bin_columns(replace(cut, table=replace(table, roles=roles)))
    except InputError:  # None of these columns can describe a row, but others may.
        return
    frequent = searchable(binned.candidates, binned.thresholds)
    seen = Counter(c.attribute.name for c in frequent)
    typical = [c for c in frequent if seen[c.attribute.name] <= _MOST_CONDITIONS]
    check_pairs(typical, binned.thresholds, settings, 1 / share / math.sqrt(2))


def check_pairs(
    frequent: list[Candidate], thresholds: Thresholds, settings: Settings, scale: float = 1
) -> None:
    """Refuse if `scale` times as many conditions would pass the work limit with their pairs."""
    if settings.max_length != 1 and (
        limit := expected_limit(ConditionCounts.of(frequent), thresholds, settings.max_rules, scale)
    ):
        raise InputError(
            f"So many columns and categories pass the thresholds that their pairs alone are over "
            f"the work limit of {limit.size:,} candidates. Give `max_length=1`, or raise "
            "`min_coverage` or `min_leverage`, or `exclude` columns."
        )


def past_limit(limit: Limit) -> InputError:
    """The error for a search that stopped at a limit."""
    shorter = f"`max_length={limit.length - 1}`"
    stricter = "raise `min_coverage` or `min_leverage`"
    if limit.kind == "rules":
        return InputError(
            f"More than {limit.size:,} rules pass, which is the limit. Give `max_rules=100000` to "
            f"keep the strongest. Or give {shorter}, or {stricter}."
        )
    return InputError(
        f"The search stopped at its work limit of {limit.size:,} candidates, among the rules of "
        f"{limit.length} conditions. Give {shorter}, which finishes. Or {stricter}, or `exclude` "
        "columns that are near-copies of others."
    )
