"""Test whether each ranker is worse than the best one, or only less lucky on these rows.

The training sets of the folds overlap, so their results are not independent, and a plain paired
t-test finds gaps that are not there. Nadeau and Bengio (2003, "Inference for the generalization
error") multiply the variance between folds by `1 / n_results + n_test / n_train` in place of
`1 / n_results`. More repeats then cannot make a gap look certain.
"""

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from rankwise.core.arrays import Floats

ALPHA = 0.05
_ROUNDING = 1e-12  # A difference below this share of the losses is a rounding error.
_SCHEMA = {
    "ranker": pl.String,
    "missing": pl.Float64,
    "against": pl.String,
    "difference": pl.Float64,
    "p_adjusted": pl.Float64,
    "worse": pl.Boolean,
}


def leader(summary: pl.DataFrame) -> str:
    """The ranker of lowest regret if there are scores, and otherwise of highest tau."""
    losses = summary["regret"] if "regret" in summary.columns else -summary["mean"]
    return str(summary["ranker"][int(losses.to_numpy().argmin())])


def compare(scores: pl.DataFrame, summary: pl.DataFrame, n_folds: int) -> pl.DataFrame:
    """The frame that `Evaluation.comparison` describes."""
    rows = []
    for (missing,), folds in scores.group_by("missing", maintain_order=True):
        by_ranker = folds.partition_by("ranker", as_dict=True)
        losses: dict[str | None, Floats] = {
            str(name): _losses(part, "regret") for (name,), part in by_ranker.items()
        }
        best, k = leader(summary.filter(missing=missing)), len(losses)
        if "regret" in folds.columns:
            losses[None] = _losses(by_ranker[best,], "baseline_regret")
        for name, own in losses.items():
            # Any ranker could have come first, so Bonferroni's correction counts each ordered pair.
            n_tests = k if name is None else k * (k - 1)
            p = None if name == best else min(1.0, n_tests * p_value(own, losses[best], n_folds))
            difference = float(np.nanmean(own - losses[best]))
            rows.append((name, missing, best, difference, p, p is not None and p < ALPHA))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def beats_baseline(folds: pl.DataFrame, consensus_tau: float, n_folds: int, n_rankers: int) -> bool:
    """Whether one of `n_rankers` clearly beats the single best label, or else the consensus.

    The consensus is scored on the rows that it was found from, and is not paired by fold. Both
    make the test cautious.
    """
    own = _losses(folds, "regret")
    has_scores = "regret" in folds.columns
    blind = _losses(folds, "baseline_regret") if has_scores else np.full(len(own), -consensus_tau)
    return n_rankers * p_value(blind, own, n_folds) < ALPHA


def halves_differ(gap: float, deviation: float | None, n_folds: int) -> bool:
    """Whether a gap in tau between two halves of the rows is clear, by the folds' `deviation`."""
    if deviation is None:
        return False
    return bool(
        gap > _ROUNDING + stdtrit(n_folds - 1, 1 - ALPHA / 2) * 2 * deviation / n_folds**0.5
    )


def p_value(losses: Floats, others: Floats, n_folds: int) -> float:
    """The one-sided p-value for `losses` being higher than `others`, fold by fold."""
    scored = ~np.isnan(losses - others)
    size = np.abs([losses[scored], others[scored]]).max(initial=0)
    differences = (losses - others)[scored] / (size or 1)
    if len(differences) < 2 or np.abs(differences).max() <= _ROUNDING:
        return 1.0
    variance = differences.var(ddof=1) * (1 / len(differences) + 1 / (n_folds - 1))
    t = differences.mean() / max(np.sqrt(variance), _ROUNDING)
    return float(stdtr(len(differences) - 1, -t))


def _losses(folds: pl.DataFrame, regret: str) -> Floats:
    """One ranker's loss in each fold. Regret counts by the fold's rows, as in the summary."""
    if regret not in folds.columns:
        return -folds["tau"].to_numpy()
    sizes = folds["n_rows"].to_numpy()
    return np.asarray(folds[regret].to_numpy() * sizes / sizes[sizes > 0].mean())
