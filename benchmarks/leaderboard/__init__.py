"""The speed of `leaderboard` against evalica, and the coverage of its intervals."""
