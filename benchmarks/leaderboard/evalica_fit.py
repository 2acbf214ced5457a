"""evalica's Bradley-Terry fit, which is called in the peer's own environment."""

import evalica

from benchmarks.harness import median_seconds
from benchmarks.leaderboard.workload import arena


def seconds(n_votes: int, n_labels: int, repeats: int = 5) -> float:
    """One fit, without intervals. It gets lists, which it reads faster than pandas columns."""
    votes = arena(n_votes, n_labels)
    sides = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    given = votes["left"], votes["right"], [sides[word] for word in votes["winner"]]
    return median_seconds(lambda: evalica.bradley_terry(*given), repeats=repeats)[0]
