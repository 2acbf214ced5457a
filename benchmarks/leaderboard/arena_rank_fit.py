"""arena-rank's contextual Bradley-Terry model, which is called in the peer's own environment."""

import jax
import pandas as pd
from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
from arena_rank.utils.data_utils import ContextualPairDataset

from benchmarks.harness import median_seconds
from benchmarks.leaderboard.workload import arena


def seconds(n_votes: int, n_labels: int, n_adjusted: int, repeats: int = 3) -> list[float]:
    """From a frame of text to the intervals, and the fit and the intervals alone.

    One model serves every run, so that the first run does its compiling.
    """
    votes = pd.DataFrame(arena(n_votes, n_labels, n_adjusted))
    gaps = {f"gap_{k}": votes[f"left_{k}"] - votes[f"right_{k}"] for k in range(n_adjusted)}
    votes = votes.assign(**gaps)
    model = ContextualBradleyTerry(n_labels, n_adjusted)
    start = model.params

    def read():
        sides = ["left", "right"]
        return ContextualPairDataset.from_pandas(votes, list(gaps), sides, reweighted=False)

    def fit(data):
        model.params = start
        jax.block_until_ready(model.fit(data).compute_ratings_and_cis(data)["rating_lower"])

    data = read()
    return median_seconds(lambda: fit(read()), lambda: fit(data), repeats=repeats)
