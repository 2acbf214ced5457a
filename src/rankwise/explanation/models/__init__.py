"""The parts behind `training`: folds, the estimators to train, and the scores that they give."""
