"""Compute the figures that the report of an evaluation shows."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankwise.aggregation.consensus import consensus
from rankwise.rankings.metrics import kendall_tau
from rankwise.report.evaluation_content import Answers, Headline, Overview, Rival

if TYPE_CHECKING:
    from rankwise.evaluation.result import Evaluation

_MAX_SWAPS = 10
_MIN_GAIN_OVER_CONSENSUS = 0.005  # In tau. With no more gain than this, the report warns.
_MIN_GAIN_ON_SUREST_HALF = 0.01


def make_page(overview: Overview, answers: Answers | None) -> str:
    """Return the report as HTML."""
    from rankwise.report.evaluation_page import to_page

    tau, halves = overview["tau"], overview["halves"]
    headline = Headline(
        pairs_in_order=(1 + tau) / 2,
        no_better_than_consensus=tau <= overview["baseline"] + _MIN_GAIN_OVER_CONSENSUS,
        better_when_sure=halves is not None and halves[0] - halves[1] >= _MIN_GAIN_ON_SUREST_HALF,
    )
    return to_page(headline, overview, answers)


def make_overview(result: "Evaluation", ranker: str) -> Overview:
    """Collect the figures for a report about `ranker`, at the lowest share of missing labels."""
    missing, truth = result.least_missing, result.truth
    means = dict(result.summary.filter(missing=missing)["ranker", "mean"].rows())
    curves = result.accuracy_rejection.filter(missing=missing)
    curve = dict(curves.filter(ranker=ranker)["share", "tau"].rows())
    gaps = result.calibration.group_by("ranker", "missing", maintain_order=True).agg(
        gap=(pl.col("promised") - pl.col("delivered")).abs().mean()
    )
    swaps = result.swaps.filter(pl.col("swapped") > 0, ranker=ranker, missing=missing)
    return {
        "n_rows": result.n_rows,
        "n_labels": result.n_labels,
        "repeats": result.repeats,
        "folds": result.folds,
        "grouped": result.grouped,
        "sureness": result.sureness,
        "ranker": ranker,
        "missing": missing,
        "tau": means[ranker],
        "baseline": kendall_tau(truth, np.tile(consensus(truth).ranking, (len(truth), 1))),
        "rival": _best_other_ranker(result.scores.filter(missing=missing), means, ranker),
        "halves": (curve[0.5], 2 * curve[1] - curve[0.5]) if curve else None,
        "summary": result.summary.to_dicts(),
        "comparison": result.comparison.to_dicts(),
        "best_score": result.best_score,
        "single_best": result.single_best,
        "curves": curves.to_dicts(),
        "calibration": result.calibration.filter(missing=missing).to_dicts(),
        "gaps": gaps.to_dicts(),
        "swaps": swaps.head(_MAX_SWAPS).to_dicts(),
    }


def _best_other_ranker(scores: pl.DataFrame, means: dict[str, float], ranker: str) -> Rival | None:
    rival = max((name for name in means if name != ranker), key=means.__getitem__, default=None)
    if rival is None:
        return None
    lead = (scores.filter(ranker=ranker)["tau"] - scores.filter(ranker=rival)["tau"]).round(9)
    behind, ahead = int((lead > 0).sum()), int((lead < 0).sum())
    return {"ranker": rival, "tau": means[rival], "behind": behind, "ahead": ahead}
