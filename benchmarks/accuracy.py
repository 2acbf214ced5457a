"""AutoRanker against the published figures, by 10-fold cross-validation.

Each finished fold is kept in .accuracy_cache, so a stopped run resumes, and several runs on
different sets can share the work. A change to the rankers' code discards them.
"""

import json
from argparse import ArgumentParser

import numpy as np

import rankwise
from benchmarks.harness import ROOT, code_digest, finish, judge, table
from benchmarks.predict.data import load
from rankwise.core.writing import write_whole

# The best of six methods on each set: Gkrinias, diploma thesis, NTUA 2023, tables 6.3 and 6.4.
PUBLISHED = {
    **{"authorship": 0.940, "bodyfat": 0.283, "calhousing": 0.491, "cpu-small": 0.518},
    **{"elevators": 0.803, "fried": 0.995, "glass": 0.906, "housing": 0.833, "iris": 0.968},
    **{"pendigits": 0.976, "segment": 0.977, "stock": 0.924, "vehicle": 0.886, "vowel": 0.908},
    **{"wine": 0.956, "wisconsin": 0.619},
}
# The best of the four methods in Cheng and Hüllermeier's Table 2, at each of these rates.
RATES = (0.0, 0.3, 0.7)
TABLE_2 = {
    "iris": (0.885, 0.871, 0.740),
    "wine": (0.942, 0.944, 0.864),
    "glass": (0.882, 0.851, 0.807),
    "vehicle": (0.863, 0.845, 0.791),
    "dtt": (0.181, 0.172, 0.156),
    "cold": (0.234, 0.213, 0.192),
}
MEAN_TARGETS = 0.821, 0.777  # Over all of PUBLISHED: with every label, and with 60% missing.
CACHE = ROOT / ".accuracy_cache"


def fold_taus(name: str, missing: float, n_jobs: int | None) -> np.ndarray:
    """The tau of each of ten folds. A set under 1,000 rows gets five repeats."""
    path = CACHE / code_digest("features", "rankings", "rankers")[:12] / f"{name}-{missing}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    X, Y = load(name)
    taus = json.loads(path.read_text()) if path.exists() else []
    for k in range(len(taus), 50 if len(X) < 1_000 else 10):
        rng = np.random.default_rng([2026, k // 10])
        is_test = rng.permutation(len(X)) % 10 == k % 10
        seen = rankwise.delete_labels(Y, missing, int(rng.integers(2**31)))
        ranker = rankwise.AutoRanker(n_jobs=n_jobs).fit(X[~is_test], seen[~is_test])
        taus.append(ranker.score(X[is_test], Y[is_test]))
        write_whole(path, json.dumps(taus).encode())
    return np.array(taus)


def against_published(names: list[str], n_jobs: int | None) -> str:
    rows, means = [], []
    for name in names:
        taus, sparse = fold_taus(name, 0.0, n_jobs), fold_taus(name, 0.6, n_jobs)
        error = taus.std(ddof=1) / np.sqrt(len(taus))
        met = taus.mean() >= PUBLISHED[name] - max(0.005, error)
        means.append([PUBLISHED[name], taus.mean(), sparse.mean()])
        ours = _marked(f"{taus.mean():.3f} ± {error:.3f}", f"{name}: the published tau", met)
        rows.append([name, f"{PUBLISHED[name]:.3f}", ours, f"{sparse.mean():.3f}"])
    published, *taus = np.mean(means, axis=0)
    is_light = set(names) != set(PUBLISHED)
    ours = [
        _marked(f"{tau:.4f}", f"a mean tau of {least}", is_light or tau >= least)
        for tau, least in zip(taus, MEAN_TARGETS, strict=True)
    ]
    rows.append([f"Mean of {len(names)}", f"{published:.4f}", *ours])
    return table(["Set", "Published", "AutoRanker", "60% missing"], rows)


def against_table_2(names: list[str], n_jobs: int | None) -> str:
    def cell(name: str, rate: float, best: float) -> str:
        ours = fold_taus(name, rate, n_jobs).mean()
        target = f"{name}, {rate:.0%} missing: the best of Table 2"
        return _marked(f"{ours:.3f} ({best:.3f})", target, round(ours, 3) >= best)

    rows = [[name, *map(cell, [name] * 3, RATES, TABLE_2[name])] for name in names]
    return table(["Set", *(f"{rate:.0%} missing" for rate in RATES)], rows)


def _marked(text: str, target: str, met: bool) -> str:
    return text if judge(target, met) else f"**{text}** ▼"


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    every = list(PUBLISHED | TABLE_2)
    parser.add_argument("sets", nargs="*", metavar="SET", help="only these")
    parser.add_argument("--n-jobs", type=int)
    options = parser.parse_args()
    if unknown := set(options.sets) - set(every):
        parser.error(f"no set is named {unknown.pop()}. Choose from {', '.join(every)}.")
    for figures, compare in [(PUBLISHED, against_published), (TABLE_2, against_table_2)]:
        if names := [name for name in options.sets or every if name in figures]:
            print(compare(names, options.n_jobs), end="\n\n", flush=True)
    finish()


if __name__ == "__main__":
    main()
