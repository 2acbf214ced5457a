"""The measures and their targets. Usage: python -m benchmarks.predict [MEASURE ...]"""

from collections.abc import Iterator
from itertools import product

from benchmarks.accuracy import PUBLISHED
from benchmarks.harness import Row, call, main
from benchmarks.predict import consensus, growth, serving
from rankwise.rankers.neighbors.tuning import K_VALUES

FORESTS = "benchmarks.predict.forests"


def ours(function: str, **arguments):
    return call(f"benchmarks.predict.ours.{function}", **arguments)


def peer(function: str, **arguments):
    return call(f"benchmarks.predict.peer.{function}", peer="sklr", **arguments)


def fixed_k() -> Iterator[Row]:
    for name in ("pendigits", "fried"):
        seconds = (tool("fixed_k", name=name) for tool in (ours, peer))
        yield Row(f"Neighbours at k = 10 on {name}, against scikit-lr", *seconds, at_least=1)


def choosing_k() -> Iterator[Row]:
    for name, missing in [("vehicle", 0.0), ("vehicle", 0.5), ("pendigits", 0.0)]:
        given = {"name": name, "missing": missing}
        yield Row(
            f"Choosing k on {name}, {missing:.0%} missing, against scikit-lr in a grid search",
            ours("choosing_k", **given),
            peer("choosing_k", ks=list(K_VALUES), **given),
            at_least=10,
        )


def accuracy() -> Iterator[Row]:
    for name, n_folds in [("vehicle", 10), ("pendigits", 1), ("fried", 1)]:
        given = {"name": name, "n_folds": n_folds}
        error = 1 - ours("default_tau", **given)
        for model in ("mallows", "plackett_luce"):
            other = 1 - peer("tuned_tau", model=model, ks=list(K_VALUES[3:14:2]), **given)
            measure = f"1 - tau on {name}, half missing, against scikit-lr's tuned {model}"
            yield Row(measure, error, other, at_least=1, unit="")


def exact_fit() -> Iterator[Row]:
    yield Row("Five exact fits at 7 labels, against enumeration", *ours("exact_fit"), at_least=100)


def inferences() -> Iterator[Row]:
    for name in ("vowel", "wisconsin"):
        seconds = ours("inferences", name=name)
        yield Row(f"Likelihood against votes on {name}, half missing", *seconds, at_most=50)


def memory() -> Iterator[Row]:
    peaks = (ours("prediction_megabytes", times=times) for times in (10, 1))
    measure = "Memory to predict at ten times fried (100 times the pairs), against fried"
    yield Row(measure, *peaks, at_most=10, unit="MB")


def forest() -> Iterator[Row]:
    for name, missing in product(("pendigits", "fried"), (0.0, 0.5)):
        given = {"name": name, "missing": missing}
        yield Row(
            f"100 trees on {name}, {missing:.0%} missing, against one scikit-lr tree",
            call(f"{FORESTS}.forest", **given),
            call(f"{FORESTS}.peer_tree", peer="sklr", **given),
            at_most=1 if missing else 3,
        )


def blend() -> Iterator[Row]:
    seconds = call(f"{FORESTS}.auto_and_pairwise_forests", names=list(PUBLISHED))
    measure = "Fitting AutoRanker on 16 sets, against a random forest for each pair"
    yield Row(measure, *seconds, at_most=2)


MEASURES = {
    "neighbors": fixed_k,
    "choosing": choosing_k,
    "accuracy": accuracy,
    "consensus": consensus.measure,
    "fit": exact_fit,
    "likelihood": inferences,
    "memory": memory,
    "forest": forest,
    "auto": blend,
    "serving": serving.measure,
    "labels": growth.many_labels,
    "growth": growth.ten_times,
}

if __name__ == "__main__":
    main(MEASURES, packages=["rankwise", "numba", "numpy", "scipy", "scikit-learn"])
