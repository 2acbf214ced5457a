"""The trees, boosting, solvers and neighbour search behind the public rankers."""
