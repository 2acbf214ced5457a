"""Format 1 stored every node of a forest in full, and each utility model with its projection."""

import numpy as np

from rankwise.core.state import State


def migrate_fitted(fitted: State) -> State:
    return fitted | {name: step(fitted[name]) for name, step in _STEPS.items() if name in fitted}


def _forest(forest: State) -> State:
    forest = {**forest}
    roots, (features, children, firsts, stops) = forest.pop("roots"), forest.pop("nodes").T
    splits = np.flatnonzero(children)
    first_children = roots[roots.searchsorted(splits, "right") - 1] + children[splits]
    first_sizes = np.zeros_like(stops)
    first_sizes[splits] = (stops - firsts)[first_children]
    cuts = forest["cuts"][splits]
    return forest | {"first_sizes": first_sizes, "features": features[splits], "cuts": cuts}


def _utilities(utilities: State) -> State:
    design, coef = {**utilities["design"]}, utilities["coef"]
    folded = np.einsum("tf,fm->tm", design.pop("projection"), coef[:-1], order="C")
    landmarks = design["landmarks"].T.copy()
    return design | {"landmarks": landmarks, "coef": folded, "intercept": coef[-1]}


_STEPS = {"woods_": _forest, "linear_": _utilities, "quadratic_": _utilities, "kernel_": _utilities}
