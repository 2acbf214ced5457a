"""Many consensus problems of 20 voters, against the textbook integer program."""

import sys
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

import rankwise
from benchmarks.harness import Row, call, median_seconds, timed

N_VOTERS = 20
# Labels, problems and the speed-up to reach.
SIZES = [(10, 200, 100), (16, 50, 10), (50, 15, 1)]
# `milp` can take many minutes on one problem. Stopping it only understates our lead.
PEER_SECONDS = 8


def problems(voters: str, n_problems: int, m: int) -> np.ndarray:
    """Uniformly random rankings, or a centre whose positions get noise of deviation m / 3."""
    rng = np.random.default_rng(m)
    keys = rng.normal(size=(n_problems, N_VOTERS, m))
    if voters == "noisy":
        keys = keys * m / 3 + rng.random((n_problems, 1, m)).argsort()
    return keys.argsort().argsort() + 1.0


def triangles(m: int) -> LinearConstraint:
    """0 <= x[i, j] + x[j, k] - x[i, k] <= 1, with one variable for each pair i < j."""
    pair = {labels: index for index, labels in enumerate(combinations(range(m), 2))}
    sides = np.array(
        [[pair[i, j], pair[j, k], pair[i, k]] for i, j, k in combinations(range(m), 3)]
    )
    n = len(sides)
    rows = csr_array((np.tile([1.0, 1.0, -1.0], n), sides.ravel(), 3 * np.arange(n + 1)))
    return LinearConstraint(rows, 0, 1)


def by_milp(Y: np.ndarray, constraint: LinearConstraint) -> int | None:
    """The least distance, or None if time ran out."""
    i, j = np.triu_indices(Y.shape[1], 1)
    agree, disagree = (Y[:, i] < Y[:, j]).sum(axis=0), (Y[:, i] > Y[:, j]).sum(axis=0)
    result = milp(
        disagree - agree,
        constraints=constraint,
        integrality=1,
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0, "time_limit": PEER_SECONDS},
    )
    return round(agree.sum() + result.fun) if result.success else None


def compare(voters: str, n_problems: int, m: int) -> dict:
    """Time both on the same problems. The peer's constraints are built once, and not timed."""
    batch, constraint = problems(voters, n_problems, m), triangles(m)
    by_milp(batch[0, :, :4], triangles(4))
    rankwise.consensus(batch[:, :, :4])
    ours, found = timed(lambda: rankwise.consensus(batch))
    if ours < 1:
        (ours,) = median_seconds(lambda: rankwise.consensus(batch), repeats=5)
    peer, distances = timed(lambda: [by_milp(Y, constraint) for Y in batch])
    agree = all(d is None or d == own for d, own in zip(distances, found.distance, strict=True))
    right = agree and bool(found.optimal.all())
    return {"ours": ours, "peer": peer, "right": right, "stopped": distances.count(None)}


def single_calls() -> list[float]:
    batch = problems("random", 1000, 10)
    return median_seconds(
        lambda: [rankwise.consensus(Y) for Y in batch], lambda: rankwise.consensus(batch)
    )


def measure() -> Iterator[Row]:
    for m, n_problems, at_least in SIZES:
        for voters in ("noisy", "random"):
            name = f"Consensus, {n_problems} problems of {m} labels, {voters} voters"
            run = call(f"{__name__}.compare", voters=voters, n_problems=n_problems, m=m)
            if not run["right"]:
                sys.exit(f"{name}: a distance is unproved, or differs from that of milp.")
            stopped = f" ({run['stopped']} stopped unsolved)" if run["stopped"] else ""
            yield Row(f"{name}, against milp{stopped}", run["ours"], run["peer"], at_least=at_least)
    name = "Consensus, 1,000 problems of 10 labels, a call for each against one batch"
    yield Row(name, *call(f"{__name__}.single_calls"))
