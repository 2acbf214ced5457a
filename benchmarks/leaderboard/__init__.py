"""The speed of `leaderboard` against its peers, and the coverage of its intervals."""
