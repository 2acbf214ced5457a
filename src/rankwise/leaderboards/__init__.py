"""`leaderboard`: Plackett-Luce strengths as positions with intervals, and checks of the fit."""
