"""The measures and their targets. Usage: python -m benchmarks.leaderboard [MEASURE ...]"""

from collections.abc import Iterator

from benchmarks.harness import Row, call, main

OURS, PEER = "benchmarks.leaderboard.ours", "benchmarks.leaderboard.peer"
MILLION = 1_000_000


def against_evalica() -> Iterator[Row]:
    [ours] = call(f"{OURS}.seconds", sizes=[[MILLION, 130]])
    other = call(f"{PEER}.seconds", peer="evalica", n_votes=MILLION, n_labels=130)
    measure = "A million votes on 130 labels, with intervals, against one fit by evalica"
    yield Row(measure, ours, other, at_least=3)


def growth() -> Iterator[Row]:
    seconds = call(f"{OURS}.seconds", sizes=[[MILLION, 130], [MILLION // 10, 130]])
    yield Row("A million votes, against 100,000", *seconds, at_most=10)
    seconds = call(f"{OURS}.seconds", sizes=[[MILLION, 2000], [MILLION, 130]], repeats=1)
    yield Row("A million votes on 2,000 labels, against 130", *seconds)


def memory() -> Iterator[Row]:
    peaks = (call(f"{OURS}.array_megabytes", n_votes=MILLION, n_labels=m) for m in (130, 13))
    yield Row("Arrays for a million votes on 130 labels, against 13", *peaks, at_most=2, unit="MB")


MEASURES = {"evalica": against_evalica, "growth": growth, "memory": memory}

if __name__ == "__main__":
    main(MEASURES, packages=["rankwise", "numpy", "polars", "scipy"])
