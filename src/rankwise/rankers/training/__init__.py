"""What every ranker needs of its training rows: folds, copies, preferences and summaries."""
