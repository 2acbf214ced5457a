"""`explain`: the stages of YRank (Salleb-Aouissi, Huang and Waltz, 2009), in order."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankwise.explanation.attributes import read_attributes
from rankwise.explanation.ends import cut_ends
from rankwise.explanation.findings import find_rules
from rankwise.explanation.listing import list_ends
from rankwise.explanation.measures import Measure
from rankwise.explanation.ranking import check_aligned, read_ranking
from rankwise.explanation.result import Explanation
from rankwise.explanation.roles import assign_roles
from rankwise.explanation.settings import Settings, as_names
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
    settings = Settings.checked(
        top=top,
        bottom=bottom,
        min_coverage=min_coverage,
        min_leverage=min_leverage,
        max_length=max_length,
        bins=bins,
        measure=measure,
        max_rules=max_rules,
        n_jobs=n_jobs,
    )
    check_aligned(data, score=score, rank=rank)
    ranked_by = [name for name in (score, rank) if isinstance(name, str)]
    table = read_table(data, text=as_names(id), strict=ranked_by)
    frame = table.frame
    ranking = read_ranking(frame, score, rank)
    named = {"columns": columns, "exclude": exclude, "categorical": categorical}
    roles = assign_roles(frame, ranking.column, id=id, group=group, bins=settings.bins, **named)

    groups = None if roles.group is None else frame[roles.group]
    ends = cut_ends(ranking, groups, settings.top, settings.bottom)
    with show_progress(progress) as bar:
        attributes, skipped = read_attributes(frame, ends, roles)
        findings = find_rules(attributes, ends.sizes, settings, bar)

    notes = [*table.notes, *ranking.notes, *ends.notes, *skipped, *findings.notes]
    return Explanation(findings, list_ends(frame, ranking, roles, ends), notes)
