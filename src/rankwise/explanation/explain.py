"""`explain` runs the stages of YRank (Salleb-Aouissi, Huang and Waltz, 2009), in order.

Each stage is a folder. It takes a frozen dataclass, returns one, and imports no later stage.

    1. inputs    the caller's data -> RankedTable, or LargeTable if it must be streamed
    2. models    RankedTable       -> RankedTable, ranked by a model's scores
    3. ends      either table      -> Cut
    4. binning   Cut               -> Binned
    5. search    Binned            -> Findings
    6. summary   Findings          -> Summary
    7. drivers   Summary           -> Drivers
    8. content   both of those     -> Content, and the report's Details
"""

from collections.abc import Mapping, Sequence
from typing import Any

from rankwise.core.forks import check_polars_works
from rankwise.core.progress import Progress, show_progress
from rankwise.explanation.binning.candidates import bin_columns
from rankwise.explanation.content.live import Live
from rankwise.explanation.ends.cut_ends import cut_ends
from rankwise.explanation.inputs.read_inputs import ColumnOptions, LargeTable, read_inputs
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.inputs.table import RankedTable
from rankwise.explanation.result import Explanation
from rankwise.explanation.search.end_sizes import choose_end_sizes
from rankwise.explanation.search.findings import check_width, search_rules
from rankwise.report.origin import records_origin
from rankwise.rules.measures import Measure


@records_origin("data")
def explain(
    data: Any,
    *,
    score: Any = None,
    rank: Any = None,
    model: Any = None,
    target: str | None = None,
    positive: Any = None,
    id: str | Sequence[str] | None = None,
    group: str | None = None,
    audit: str | None = None,
    top: int | float | str | None = None,
    bottom: int | float | str | tuple[int, int] | None = None,
    min_coverage: float = 0.2,
    min_leverage: float | None = None,
    max_length: int | None = 3,
    bins: int | Mapping[str, int | Sequence[Any]] | None = None,
    measure: Measure = "leverage",
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
    conditions: str | Sequence[str] = "basic",
    precision_weight: float = 1.0,
    alpha: float = 0.05,
    max_rules: int | None = 100_000,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    scheduler: Any = None,
    progress: bool = False,
) -> Explanation:
    """Contrast the top of a ranked table with its bottom, and find the rules that describe each.

    Args:
        data: A file, a glob, or a frame of pandas, polars, Arrow, DuckDB or Dask. Large files and
            lazy frames are streamed.
        score: A column, or one number a row. High is the top.
        rank: The same, but low is the top. With no score, rank, model or target, the row order is
            the ranking.
        model: A fitted estimator, whose scores are the ranking. Or one to train on `target`, and
            score out of fold: "svm" (the default), "boosting", "scorecard" or an estimator.
        target: The outcome column. Alone, it trains a model. Beside a score, a rank or a fitted
            model, it judges that ranking.
        positive: The value of `target` that should come first.
        id: The column that names a row, or a list of columns that do so together.
        group: A column such as query or year. Ends are cut inside each group, then pooled.
        audit: A column, such as sex, whose groups `audit` and `proxies` compare. It changes neither
            the ranking nor the rules: to keep it out of them, also name it in `exclude`.
        top: A share (float) or a number of rows (int). By default 5%, raised to 30 rows where a
            third of the table allows. Tied rows go in or out together. "auto" searches for the
            size that gives the most significant rules.
        bottom: The same for the bottom. By default, as `top`. To compare the top with other rows,
            give "rest" for all of them, or a band of positions such as `(51, 200)`.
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
        conditions: The kinds of condition that the summary may use beside the "basic" ones: "all",
            or any of "sets" (of categories), "dates" (weekday, month and hour), "pairs" (the
            difference, product or ratio of two columns) and "words" (one tag of a list, or one
            word of a text).
        precision_weight: How many times as much the summary's precision matters as its coverage.
            Give 2 or more for narrower rules. It is 1 / beta of the F-beta score.
        alpha: A rule is significant if its `p_adjusted` is at most this.
        max_rules: Keep this many rules at most, those of highest leverage. None keeps all.
        n_jobs: Threads for the search. By default, every core. It never changes the result.
        random_state: Seeds the folds, the resamples and the sample of a long list's middle.
        scheduler: The address or `Client` of a Dask cluster, whose workers then read the data. For
            a glob or a Dask frame, it is by default the client that is running, if any.
        progress: Show on standard error that a long search or a compilation is under way.

    Raises:
        InputError: The data or an option cannot be used, or the search passed its work limit.

    Examples:
        >>> import rankwise
        >>> from sklearn.datasets import load_diabetes
        >>> patients = load_diabetes(as_frame=True, scaled=False).frame
        >>> ex = rankwise.explain(patients, score="target", top=0.1)
        >>> ex.summary["rule"][0]
        'bmi >= 32.8 and s5 >= 4.4'
    """
    check_polars_works()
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
        conditions=conditions,
        precision_weight=precision_weight,
        alpha=alpha,
        random_state=random_state,
    )
    options = ColumnOptions(
        score=score,
        rank=rank,
        model=model,
        target=target,
        positive=positive,
        id=id,
        group=group,
        audit=audit,
        columns=columns,
        exclude=exclude,
        categorical=categorical,
    )
    with show_progress(progress) as bar:
        table = read_inputs(data, options, settings, scheduler)
        if options.needs_model:
            table = _rank_by_model(table, model, data, bar)
        table = choose_end_sizes(table, bar)  # For top="auto", this tries the next three stages.
        cut = cut_ends(table, bar)
        check_width(cut)  # A search that is far too large is refused before the slow binning.
        binned = bin_columns(cut)
        findings = search_rules(binned, bar)
    return Explanation(Live(findings, progress))


def _rank_by_model(
    table: RankedTable | LargeTable, model: Any, data: Any, progress: Progress
) -> RankedTable:
    """Only a call that needs a model pays for importing scikit-learn."""
    from rankwise.explanation.models.training import rank_by_model

    assert isinstance(table, RankedTable)  # A table that a model must rank is never streamed.
    return rank_by_model(table, model, data, progress)
