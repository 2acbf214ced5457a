"""Repeated cross-validation with deleted labels, as in Cheng and Hüllermeier, section 6.3."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, get_args

from scipy import sparse
from sklearn.utils.parallel import Parallel, delayed

from rankwise.core.arrays import Floats
from rankwise.core.cluster import checked, joblib_on, running_cluster
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works, lost_joblib_workers
from rankwise.core.kernels import count_threads
from rankwise.core.names import numbered_labels
from rankwise.core.notes import Note, warn, warn_of
from rankwise.core.progress import show_progress
from rankwise.evaluation.benchmark_data import check_rate
from rankwise.evaluation.first_choice import Choices
from rankwise.evaluation.folds import Sureness, fit_and_predict, make_folds
from rankwise.evaluation.frontier import checked_budgets, frontier_frame, plan_frontier
from rankwise.evaluation.measures import HeldOutPredictions, Measures
from rankwise.evaluation.result import Evaluation
from rankwise.rankers.wrapper import best_of
from rankwise.rankings.matrix import as_rank_matrix, check_orders_a_pair, from_scores, label_names
from rankwise.rankings.scores import Best, as_costs, finite_costs, scores_notes, sign_of
from rankwise.report.origin import records_origin


@records_origin("Y")
def evaluate(
    rankers: Any,
    X: Any,
    Y: Any,
    *,
    missing: float | Iterable[float] = (0.0,),
    repeats: int = 5,
    folds: int = 10,
    groups: Any = None,
    sureness: Sureness = "reliability",
    random_state: int | None = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
    best: Best | None = None,
    costs: Any = None,
    budget: float | Iterable[float] | None = None,
) -> Evaluation:
    """Measure Kendall's tau on held-out rows, with the same folds and deletions for every ranker.

    Args:
        rankers: One estimator with `fit` and `predict`, or a dict of them by name. Each fold fits
            a copy, which is given a seed if its `random_state` is None.
        X: Features, (n, d): an array, a sparse matrix or a frame.
        Y: Positions, (n, m), lowest first. NaN is unknown. With `best`, scores.
        missing: The shares of labels to delete at random, from the training rows only.
        repeats: How many times the rows are shuffled and split.
        folds: How many parts the rows are split into.
        groups: A value for each row. Rows that share one are held out together. A ranker
            whose `fit` takes `groups` gets those of its training rows.
        sureness: What orders the accuracy-rejection curves: "reliability", the tau that a ranker
            expects; or the paper's "theta", for the rankers that have `predict_mallows`.
        random_state: Seeds the folds and the deletions.
        n_jobs: How many folds run at once, through joblib; by default one on each core.
        scheduler: The address or `Client` of a Dask cluster, whose workers then run the folds. By
            default the client that is running, if any, unless `n_jobs` is given.
        progress: Draw a bar on a terminal.
        best: Y holds scores, of which the "high" or the "low" ones are best. A `ScoreRanker` learns
            from them, and any other ranker from their orders. This adds regret, hit rate and
            `gap_left`, and the rankers are then compared by regret.
        costs: With `best`, what each label costs to use, as in `ScoreRanker.choose`. This adds the
            `frontier` of each ranker that has `choose`.
        budget: One or more mean costs for the frontier. By default 11, in even steps from the
            cheapest label to the dearest.

    Examples:
        >>> import numpy as np, rankwise
        >>> X = np.random.default_rng(0).random((60, 3))
        >>> Y = rankwise.from_scores(X)
        >>> ranker = rankwise.PairwiseRanker()
        >>> result = rankwise.evaluate(ranker, X, Y, missing=[0, 0.3], repeats=1, folds=3, n_jobs=1)
        >>> result.summary["missing"].to_list()
        [0.0, 0.3]
        >>> result.summary["mean"].min() > 0.7
        True
    """
    check_polars_works()
    named = _named_rankers(rankers)
    rates = _checked_rates(missing)
    _check_directions(named, best)
    positions, losses, target_notes = _read_target(Y, best)
    _check_rows(X, positions)
    check_orders_a_pair(positions, "`Y`")
    splits = make_folds(len(positions), repeats, folds, groups, random_state)
    if sureness not in get_args(Sureness):
        raise InputError(f"`sureness={sureness!r}` is unknown. Choose reliability or theta.")
    count_threads(n_jobs)  # Only to check it: joblib counts the workers, here or on a cluster.
    labels = list(label_names(Y) or numbered_labels(positions.shape[1]))
    X = X.tocsr() if sparse.issparse(X) else X  # Not every format can give its rows.
    warned: list[Note] = []
    _warn_of_new(target_notes, warned)
    choices = None if losses is None else Choices.of(losses, splits)
    scores = None if losses is None else sign_of(best) * losses
    frontier, asked = None, {}
    if costs is not None or budget is not None:
        if costs is None or best is None or losses is None:
            raise InputError(
                "A frontier needs each label's cost in `costs`, and scores with `best`, which says "
                "whether high or low ones are best."
            )
        budgets = checked_budgets(costs, budget, labels)
        frontier, on_frontier = plan_frontier(named, budgets, losses, best, splits[0].groups)
        asked = {(name, min(rates)): budgets for name in frontier.rankers}
        _warn_of_new(on_frontier, warned)
    learnt = {name: scores if best_of(ranker) else None for name, ranker in named.items()}

    tasks = list(product(named, rates, splits))
    by_setting, by_fold, points = {}, [], []
    if scheduler is None and n_jobs is None:
        notes: list[Note] = []
        scheduler = running_cluster(notes)
        for note in notes:
            warn(note)
    run_fold = delayed(checked(fit_and_predict))
    if scheduler is None and lost_joblib_workers():
        n_jobs = 1
    with show_progress(progress) as report, joblib_on(scheduler):
        done = Parallel(n_jobs or -1, return_as="generator")(
            run_fold(
                named[name],
                X,
                positions,
                fold,
                rate,
                sureness,
                learnt[name],
                asked.get((name, rate)),
            )
            for name, rate, fold in tasks
        )
        for i, ((name, rate, fold), predictions) in enumerate(zip(tasks, done, strict=True), 1):
            by_fold.append(predictions)
            _warn_of_new(predictions.notes, warned)
            if fold is splits[-1]:
                held_out = HeldOutPredictions(by_fold, positions, labels)
                by_setting[name, rate] = held_out.measure(splits, choices)
                if frontier and (name, rate) in asked:
                    points += frontier.measure(name, by_fold)
                by_fold = []
            report(f"Evaluating {name}, {rate:.0%} missing", i / len(tasks))
    measures = Measures.stack(by_setting)
    return Evaluation(
        scores=measures.scores,
        accuracy_rejection=measures.accuracy_rejection,
        calibration=measures.calibration,
        swaps=measures.swaps,
        frontier=frontier_frame(points),
        labels=labels,
        n_rows=len(positions),
        repeats=int(repeats),
        folds=int(folds),
        sureness=sureness,
        best_score=best,
        single_best=None if choices is None else labels[choices.single_best()],
        notes=tuple(warned),
        _gains=measures.gains,
        _grouped=groups is not None,
        _rows=(measures.out_of_fold, positions.copy()),
    )


def _warn_of_new(notes: Iterable[Note], warned: list[Note]) -> None:
    """Each fold would repeat the warnings of the last, so issue and keep only the new ones."""
    known = {(note.code, note.columns) for note in warned}
    new = [note for note in notes if (note.code, note.columns) not in known]
    warn_of(new)
    warned += new


def _read_target(Y: Any, best: Best | None) -> tuple[Floats, Floats | None, list[Note]]:
    """The positions, the costs if Y holds scores, and the warnings about Y."""
    if best is None:
        positions = as_rank_matrix(Y)
        return positions, None, scores_notes(positions)
    costs, notes = finite_costs(as_costs(Y, best, "Y"), best)
    return from_scores(-costs), costs, notes


def _check_directions(rankers: Mapping[str, Any], best: Best | None) -> None:
    """Refuse a ranker of scores that would learn every order backwards."""
    if best is not None:
        sign_of(best)
    for name, ranker in rankers.items():
        if (own := best_of(ranker)) in (None, best or "low"):
            continue
        found = "as positions, lowest first" if best is None else f"with `best={best!r}`"
        raise InputError(
            f"The ranker {name!r} has `best={own!r}`, but the evaluation reads Y {found}. "
            "Give the same `best` to the ranker and to evaluate."
        )


def _named_rankers(rankers: Any) -> dict[str, Any]:
    named = rankers if isinstance(rankers, Mapping) else {type(rankers).__name__: rankers}
    if not named or not all(map(_is_estimator, named.values())):
        raise InputError(
            "`rankers` takes an estimator with fit and predict, such as PairwiseRanker(), "
            f"or a dict of them by name, not {rankers!r}."
        )
    return {str(name): ranker for name, ranker in named.items()}


def _is_estimator(ranker: Any) -> bool:
    return hasattr(ranker, "fit") and hasattr(ranker, "predict") and not isinstance(ranker, type)


def _checked_rates(missing: Any) -> list[float]:
    rates = list(missing) if isinstance(missing, Iterable) else [missing]
    for rate in [missing] if isinstance(missing, str) or not rates else rates:
        check_rate(rate, "missing")
    if 1 in rates:
        raise InputError("`missing=1` would delete every label. Give a share below 1, such as 0.3.")
    return list(dict.fromkeys(map(float, rates)))


def _check_rows(X: Any, Y: Floats) -> None:
    shape = getattr(X, "shape", None) or ((len(X),) if isinstance(X, list | tuple) else None)
    if shape is None:
        raise InputError(f"X must be an array or a data frame, but is a {type(X).__name__}.")
    if shape[0] != len(Y):
        raise InputError(
            f"X has {shape[0]:,} rows and Y has {len(Y):,}. Give one ranking for each row."
        )
