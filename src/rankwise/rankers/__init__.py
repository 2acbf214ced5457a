"""scikit-learn estimators that predict rankings, one to a file, on one small base."""
