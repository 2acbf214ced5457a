"""`explain`: the stages of YRank (Salleb-Aouissi, Huang and Waltz, 2009), in order."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from rankwise.errors import InputError
from rankwise.explanation import options
from rankwise.explanation.attributes import read_attributes
from rankwise.explanation.binning import candidates
from rankwise.explanation.ends import END_NAMES, Ends, cut_ends
from rankwise.explanation.measures import Measure, Thresholds, leverage_cap
from rankwise.explanation.misses import describe_misses, nearest_misses
from rankwise.explanation.ranking import Ranking, read_ranking
from rankwise.explanation.result import Evidence, Explanation
from rankwise.explanation.roles import Roles, assign_roles
from rankwise.explanation.rules import Rules
from rankwise.explanation.search import Limit, search
from rankwise.explanation.space import build_space, searchable
from rankwise.kernels import count_threads
from rankwise.report.progress import show_progress
from rankwise.tables import read_table


def explain(
    data: Any,
    *,
    score: Any = None,
    rank: Any = None,
    id: str | None = None,
    group: str | None = None,
    top: int | float | None = None,
    bottom: int | float | None = None,
    min_coverage: float = 0.2,
    min_leverage: float | None = None,
    max_length: int | None = 3,
    bins: int | Mapping[str, int | Sequence[Any]] | None = None,
    measure: Measure = "leverage",
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
    max_rules: int | None = 100_000,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Explanation:
    """Contrast the top of a ranked table with its bottom, and find the rules that describe each.

    Args:
        data: A CSV or Parquet file, or a pandas, polars or Arrow frame.
        score: A column, or one number a row. High is the top.
        rank: The same, but low is the top. With neither, the row order is the ranking.
        id: The column that names a row in `ends`.
        group: A column such as query or year. Ends are cut inside each group, then pooled.
        top: A share (float) or a number of rows (int). By default 5%, raised to 30 rows where a
            third of the table allows. Tied rows go in or out together.
        bottom: The same for the bottom. By default, as `top`.
        min_coverage: The share of its end that a rule must cover.
        min_leverage: The leverage that a rule must have for its end. By default 0.32 of the
            highest possible, which is 0.08 when the ends are equal.
        max_length: The most conditions in a rule, or None for no limit.
        bins: By default, a number or a date gives each end its best interval. A count, or
            `{column: count or edges}`, gives disjoint intervals instead.
        measure: Orders the rules: "leverage", "entropy", "purity" or "laplace".
        columns: Describe rows with these columns only.
        exclude: Never describe rows with these columns.
        categorical: Columns whose numbers are codes, to be taken value by value.
        max_rules: Keep this many rules at most, those of highest leverage. None keeps all.
        n_jobs: Threads for the search. By default, every core. It never changes the result.
        progress: Show on standard error that a long search or a compilation is under way.

    Raises:
        InputError: The data or an option cannot be used, or the search passed its work limit.
    """
    top, bottom = options.check_size("top", top), options.check_size("bottom", bottom)
    min_coverage = options.check_threshold("min_coverage", min_coverage, 1)
    if min_leverage is not None:
        min_leverage = options.check_threshold("min_leverage", min_leverage, 0.25)
    max_length = options.check_limit("max_length", max_length)
    max_rules = options.check_limit("max_rules", max_rules)
    order_by, binning = options.check_measure(measure), options.check_bins(bins)
    n_threads = count_threads(n_jobs)

    table = read_table(data, text=options.as_names(id))
    frame = table.frame
    ranking = read_ranking(frame, score, rank)
    named = {"columns": columns, "exclude": exclude, "categorical": categorical}
    roles = assign_roles(frame, ranking.column, id=id, group=group, bins=binning, **named)
    ends = cut_ends(ranking, None if roles.group is None else frame[roles.group], top, bottom)
    attributes, skipped = read_attributes(
        frame, ends, roles.attributes, categorical=roles.categorical, wanted=roles.wanted
    )

    thresholds = Thresholds.of(ends.sizes, min_coverage, min_leverage)
    counted = [c for a in attributes for c in candidates(a, roles.bins[a.name], ends.sizes)]
    frequent = searchable(counted, thresholds)
    space = build_space(frequent, ends.sizes)
    with show_progress(progress) as bar:
        found = search(
            space,
            thresholds,
            max_length=max_length,
            max_rules=max_rules,
            n_threads=n_threads,
            progress=bar,
        )
        if found.limit:
            raise _past_limit(found.limit)
        without_rules = {0, 1} - {batch.end for batch in found.batches} if found.complete else ()
        misses = {e: nearest_misses(counted, e, ends.sizes, max_length) for e in without_rules}
    rules = Rules.of(found.batches, [c.condition for c in frequent], ends.sizes)
    rules = rules.strongest_first(order_by)

    notes = [*table.notes, *ends.notes, *skipped]
    if ranking.kind == "position":
        notes.insert(0, "No `score` or `rank` was given, so the first row is taken as the top.")
    if min_leverage is not None and min_leverage > (cap := leverage_cap(ends.sizes)):
        notes.append(
            f"`min_leverage={min_leverage}` is past the cap: with ends of {ends.sizes[0]:,} and "
            f"{ends.sizes[1]:,} rows, no rule can have a leverage above {cap:.3g}."
        )
    if not found.complete:
        notes.append(
            f"More than {max_rules:,} rules passed, and those of highest leverage were kept. "
            "To keep them all, give `max_rules=None`."
        )
    notes += [describe_misses(nearest, end, thresholds) for end, nearest in misses.items()]

    evidence = Evidence(
        ranked_by=f"{ranking}, within each {roles.group}" if roles.group else str(ranking),
        named=roles.id is not None,
        attributes=attributes,
        bins=roles.bins,
        space=space,
        thresholds=thresholds,
        measure=order_by,
        rules=rules,
        misses=misses,
    )
    listing = _list_ends(frame, ranking, roles, ends)
    return Explanation(evidence, listing, ends.n_rows, found.complete, notes)


def _list_ends(frame: pl.DataFrame, ranking: Ranking, roles: Roles, ends: Ends) -> pl.DataFrame:
    rows = ends.rows
    listing = {
        "id": pl.Series(rows) if roles.id is None else frame[roles.id].gather(rows),
        "score": ranking.values.gather(rows),
        "end": pl.Series(END_NAMES).gather(np.repeat([0, 1], ends.sizes)),
    }
    if roles.group is not None:
        listing["group"] = frame[roles.group].gather(rows)
    keys = [key for key in ("end", "group", "score", "id") if key in listing]
    descending = [key == "end" or (key == "score" == ranking.kind) for key in keys]
    return pl.DataFrame(listing).sort(keys, descending=descending)


def _past_limit(limit: Limit) -> InputError:
    shorter = f"Give `max_length={limit.length - 1}`, which finishes"
    stricter = "raise `min_coverage` or `min_leverage`"
    if limit.kind == "rules":
        return InputError(
            f"More than {limit.size:,} rules pass, which is the limit. Give `max_rules=100000` to "
            f"keep the strongest. Or give `max_length={limit.length - 1}`, or {stricter}."
        )
    return InputError(
        f"The search stopped at its work limit of {limit.size:,} candidates, among the rules of "
        f"{limit.length} conditions. {shorter}. Or {stricter}, lower `max_rules`, or `exclude` "
        "columns that are near-copies of others."
    )
