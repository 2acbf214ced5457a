"""The Plackett-Luce model: its likelihood, when it has a finite maximum, and the fit."""
