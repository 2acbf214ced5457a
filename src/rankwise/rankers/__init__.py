"""scikit-learn estimators that predict rankings, on one base. The folders hold their methods."""
