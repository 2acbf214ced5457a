"""`explain`: the stages of YRank (Salleb-Aouissi, Huang and Waltz, 2009), in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from rankwise.core.progress import Progress, show_progress
from rankwise.explanation.binning.attributes import feature_names
from rankwise.explanation.content.describe import Analysis
from rankwise.explanation.inputs.options import Question
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.read import load_study
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.inputs.table import Study
from rankwise.explanation.result import Explanation
from rankwise.explanation.search.end_sizes import choose_sizes
from rankwise.rules.measures import Measure


def explain(
    data: Any,
    *,
    score: Any = None,
    rank: Any = None,
    model: Any = None,
    target: str | None = None,
    positive: Any = None,
    id: str | None = None,
    group: str | None = None,
    top: int | float | str | None = None,
    bottom: int | float | str | None = None,
    min_coverage: float = 0.2,
    min_leverage: float | None = None,
    max_length: int | None = 3,
    bins: int | Mapping[str, int | Sequence[Any]] | None = None,
    measure: Measure = "leverage",
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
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
        id: The column that names a row in `ends`.
        group: A column such as query or year. Ends are cut inside each group, then pooled.
        top: A share (float) or a number of rows (int). By default 5%, raised to 30 rows where a
            third of the table allows. Tied rows go in or out together. "auto" searches for the
            size that gives the most significant rules.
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
        alpha: A rule is significant if its `p_adjusted` is at most this.
        max_rules: Keep this many rules at most, those of highest leverage. None keeps all.
        n_jobs: Threads for the search. By default, every core. It never changes the result.
        random_state: Seeds the folds, the resamples and the sample of a long list's middle.
        scheduler: The address or `Client` of a Dask cluster, whose workers then read the data. For
            a glob or a Dask frame, it is by default the client that is running, if any.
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
        alpha=alpha,
        random_state=random_state,
    )
    question = Question(
        score, rank, model, target, positive, id, group, columns, exclude, categorical
    )
    with show_progress(progress) as bar:
        study = load_study(data, question, settings, scheduler, bar)
        if question.needs_model:
            study, model = _rank_by_model(study, data, question, bar)
        study = choose_sizes(study, bar)
        ends = study.cut()
        findings = study.search(ends, bar)
    return Explanation(Analysis(study, ends, findings, model, progress))


def _rank_by_model(
    study: Study, original: Any, question: Question, progress: Progress
) -> tuple[Study, Any]:
    """The study ranked by the model's scores, and the fitted model."""
    from rankwise.explanation.models.training import score_rows

    scored = score_rows(
        study.frame,
        original,
        feature_names(study.frame, study.roles),
        study.roles.categorical,
        model=question.model,
        target=study.target,
        positive=question.positive,
        groups=study.groups,
        random_state=study.settings.random_state,
        progress=progress,
    )
    source = f"the {scored.label} score{', out of fold' if scored.trained else ''}"
    trained = scored.label if scored.trained else None
    ranking = Ranking(pl.Series(scored.scores).fill_nan(None), "score", None, source, trained)
    return replace(study, ranking=ranking, notes=study.notes + scored.notes), scored.model
