"""Damage saved files, then load and use them. Only rankwise's own errors may come out.

The tests run a few cases. For many, with every index in a kernel checked:

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python -m tests.storage.fuzz 5000
"""

import copy
import json
import random
import sys
import tempfile
import warnings
import zipfile
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl

import rankwise
from rankwise.storage.archive import Stored, read_archive, write_archive
from tests.storage.released_files import customers

FIXTURES = sorted(Path(__file__).parent.glob("format_*/*.rankwise"))
ROWS = pl.DataFrame(
    {
        "town": ["Ayr", "Hull", None],
        "age": [30, None, 70],
        "maker": ["A", "B", None],
        "built": [date(2001, 1, 1), date(2015, 1, 1), None],
        "load": [1.0, 90.0, None],
        "day": [date(2019, 1, 1), date(2020, 6, 1), None],
        "seen": [datetime(2024, 1, 1, 16, 30), None, datetime(2024, 2, 5)],
        "insured": [True, False, None],
        "size": [0.1, None, 0.9],
        "kind": ["a", "b", None],
        "risk": [0.5, 9.0, 3.0],
        "left": [False, True, None],
    }
)
NUMBERS = [0, 1, -1, 2, 7, 0.5, -0.5, 1e-320, 40_000, 2**31 - 1, 2**63, 10**400, 1e15, 1e308]
NUMBERS += [-1e308, np.inf, -np.inf, np.nan]
TEXTS = ["", "x", "\ud800", "\0", "^.*$", "top", "bottom", "text", "number", "date", "empty"]
TEXTS += ["age", "built", "likelihood", "cosine", "2020-01-01", "2020-01-01 00:00+01:00"]
MEMBERS = np.ndarray, pl.DataFrame
OTHERS = [None, True, False, [], [None], [[]], ["x"], [0.5], (), {}, {"x": 1}, {1: 2}]
OTHERS += [np.zeros(2), np.zeros(0), np.array(1), np.array(["x"])]


def write_newest(path):
    """An explanation with every part that the present format can hold."""
    X, risk = customers(300)
    left = pl.Series(risk > np.median(risk)).scatter(range(0, 300, 7), None)
    options = {"score": "risk", "target": "left", "audit": "town", "top": 60, "max_rules": 8}
    ex = rankwise.explain(X.with_columns(risk=risk, left=left), **options)
    rankwise.save(ex, path, rows=True)
    return path


def places(tree):
    """Each container in `tree`, with each of its keys. A long list gives only its ends."""
    if isinstance(tree, Stored):
        yield from places(tree.content)
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else sorted({0, len(tree) - 1} if tree else ()):
            yield tree, key
            yield from places(tree[key])


def changed_array(array, rng):
    if array.size and array.dtype.kind != "U" and rng.random() < 0.7:
        with np.errstate(all="ignore"):
            value = np.array(rng.choice([x for x in NUMBERS if x != 10**400])).astype(array.dtype)
        array.flat[rng.choice([rng.randrange(array.size), slice(None)])] = value
        return array
    array = np.atleast_1d(array)
    shapes = array[:0], array[:1], array[1:], array[..., :0], array[..., 1:], array.T, array[::-1]
    types = (np.ones_like(array, dtype) for dtype in ("bool", "int8", "float16", "float32", "U3"))
    return rng.choice([*shapes, array[None], np.concatenate([array, array]), *types])


def changed_frame(frame, rng):
    name = rng.choice(frame.columns)
    value = rng.choice([None, -1, 0, 2**62, np.nan, "x"])
    dtype = frame[name].dtype
    first = pl.lit(value if dtype.is_numeric() else None).cast(dtype, strict=False)
    columns = pl.lit(value), pl.when(pl.int_range(pl.len()) > 0).then(name).otherwise(first)
    others = frame[:0], frame[1:], frame[::-1], frame.drop(name), pl.concat([frame, frame])
    return rng.choice([*others, *(frame.with_columns(one.alias(name)) for one in columns)])


def changed(value, rng):
    if rng.random() < 0.7:  # Most often of the same type, which is the harder to notice.
        match value:
            case np.ndarray():
                return changed_array(value, rng)
            case pl.DataFrame():
                return changed_frame(value, rng)
            case list() | tuple():
                return rng.choice([value[:0], value[1:], value[::-1], value + value[:1]])
            case str():
                return rng.choice(TEXTS)
            case int() | float():
                return rng.choice(NUMBERS)
    return copy.deepcopy(rng.choice(rng.choice([NUMBERS, TEXTS, OTHERS])))


def change_content(fixture, path, rng):
    """A valid archive, in which a few values are changed or missing."""
    kind, content, version = read_archive(fixture)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        found = list(places(content))
        arrays = [(tree, key) for tree, key in found if isinstance(tree[key], MEMBERS)]
        tree, key = rng.choice(arrays if arrays and rng.random() < 0.25 else found)
        if rng.random() < 0.1:
            del tree[key]
        else:
            tree[key] = changed(tree[key], rng)
    write_archive(path, kind, content, version)


def change_member(fixture, path, rng):
    """A zip with valid checksums, in which the JSON, a frame or an array's header is garbled."""
    with zipfile.ZipFile(fixture) as old, zipfile.ZipFile(path, "w") as new:
        victim = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, garbled(old.read(name), rng) if name == victim else old.read(name))


def change_bytes(fixture, path, rng):
    path.write_bytes(garbled(fixture.read_bytes(), rng))


def garbled(content, rng):
    at = rng.randrange(rng.choice([min(80, len(content)), len(content)]))
    if rng.random() < 0.2:
        return content[:at]
    byte = rng.choice([content[at] ^ 1 << rng.randrange(8), rng.choice(b"09-,('\n\xff")])
    return content[:at] + bytes([byte]) + content[at + 1 :]


def uses(model, path):
    """Every way to use what was loaded, as a function with its arguments."""
    yield from ((repr, model), (str, model), (rankwise.save, model, path))
    if isinstance(model, rankwise.Explanation):
        for name in (
            "summary",
            "rules",
            "histograms",
            "notes",
            "auc",
            "differences",
            "audit",
            "proxies",
        ):
            yield getattr, model, name
        yield (lambda: (json.dumps(model.to_dict()), model.portrait(), model.to_html().encode()),)
        yield from ((model.apply, ROWS), (model.check, ROWS), (model.to_frame,))
        yield (lambda: (model.gains(), model.to_html(value=9, cost=2)),)
        yield (lambda: model.to_frame(n=3, open=True),)
        yield (lambda: str(model.why(ROWS.row(1, named=True))),)
    if isinstance(model, rankwise.Comparison):
        yield from ((model.to_html,), (model.to_dict,))
    for name in dir(type(model)):
        if name.startswith(("predict", "decision_function")) and hasattr(model, name):
            yield getattr(model, name), ROWS


def survives(fixture, seed, path):
    """Whether the damaged file loads. Any error but our own is raised."""
    rng = random.Random(seed)
    with warnings.catch_warnings(action="ignore"):  # A coefficient of 1e308 overflows.
        rng.choice([change_bytes, change_member, *[change_content] * 6])(fixture, path, rng)
        try:
            model = rankwise.load(path)
        except rankwise.InputError:
            return False
        for function, *arguments in uses(model, path):
            try:
                function(*arguments)
            except rankwise.InputError:
                continue
    return True


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for fixture in [write_newest(Path(folder, "newest")), *FIXTURES]:
            seeds = range(int(sys.argv[1]))
            loaded = sum(survives(fixture, seed, Path(folder, "model")) for seed in seeds)
            name = f"{fixture.parent.name}/{fixture.name}"
            print(f"{name}: {loaded:,} of {len(seeds):,} damaged files load and work")
