"""docs/limits.md states the limits in the code, and past each the refusal is cheap."""

import json
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest

PAGE = Path(__file__).parent.parent / "docs" / "limits.md"
# The start of each row of the table, with the constants whose values it states. Each is named
# by a folder or module that defines it only once, so that moving it within a folder breaks nothing.
STATED = {
    "Columns to explain": ["reading.MAX_COLUMNS", "explanation.WIDE"],
    "Bins of a column": ["explanation.MAX_BINS"],
    "Edges in `bins`": ["explanation.MAX_EDGES"],
    "Rows of an end": ["explanation.MAX_END"],
    "Cells held": ["reading.MAX_HELD_CELLS"],
    "Folds of an evaluation": ["evaluation.MAX_FOLDS"],
    "Rules with `max_rules=None`": ["explanation.search.MAX_RULES"],
    "Search work": [
        "explanation.MAX_STEPS",
        "explanation.MIN_TESTS",
    ],
    "Rules of a summary": ["explanation.summary.MAX_RULES"],
    "Rows that propose": ["explanation.END_ROWS"],
    "Categories in a summary": ["explanation.RARE"],
    "Columns paired": ["explanation.summary.MAX_PAIRED"],
    "Rows of the middle": ["explanation.MAX_MIDDLE"],
    "Categories in a scorecard": ["scorecard._MAX_CATEGORIES"],
    "Conditions in a scorecard": ["scorecard.MAX_CONDITIONS"],
    "Labels": ["core.MAX_LABELS"],
    "One array": ["core.MAX_BYTES"],
    "Categories of a ranker": [
        "features.MAX_CATEGORIES",
        "features.MAX_DECLARED_CATEGORIES",
    ],
    "A sparse": ["features.MAX_SPARSE_CELLS"],
    "Trees": ["rankers.MAX_TREES"],
    "Proof of a consensus": [
        "rankings.kemeny.branch_and_bound.MAX_LABELS",
        "rankings.MAX_PREFIXES",
        "rankings.kemeny.integer_program.MAX_LABELS",
    ],
    "Search for a predicted": ["rankings.MAX_PREFIXES_TO_PREDICT"],
    "Labels for the likeliest": ["rankings.mallows.exhaustive.MAX_LABELS"],
    "Labels for the likelihood": ["rankings.mallows.likelihood.MAX_LABELS"],
    "Orders of the ties": ["rankings.MAX_TIE_ORDERS"],
    "States of `logpmf`": ["aggregation.MAX_STATES"],
    "Labels in an evaluation": ["evaluation.MAX_LABELS"],
    "Labels for segments": ["subgroups.MAX_LABELS"],
    "Pairs of labels that are tested": ["subgroups.MAX_PAIRS"],
    "Conditions of a segment": ["subgroups.MAX_LENGTH"],
    "Values of a column for segments": ["subgroups.MAX_CATEGORIES"],
    "Rules that are extended": ["subgroups.MIN_BEAM", "subgroups.MAX_BEAM"],
    "Count of one row for segments": ["subgroups.MAX_COUNT"],
    "Labels of `PlackettLuce.fit`": ["rankings.plackett_luce.MAX_LABELS"],
    "Labels with exact standard errors": ["leaderboards.MAX_DENSE"],
    "Labels in a leaderboard report": ["report.MAX_IN_GRID"],
    "Labels that a leaderboard prints": ["report.MAX_SHOWN", "report.MAX_LISTED"],
    "Columns of a table": ["reading.MAX_COLUMNS"],
    "A gzip file": ["reading.MAX_GZIP_BYTES"],
    "An xlsx, xlsb or ods workbook": ["reading.MAX_WORKBOOK_BYTES"],
    "Cells that a sheet": [
        "reading.MAX_SHEET_CELLS",
        "reading.MAX_SPARSE_SHEET_CELLS",
    ],
    "Records times keys": ["reading.MAX_JSON_CELLS"],
    "SVMLight": ["reading.MAX_FEATURE_INDEX", "reading.MAX_SVMLIGHT_CELLS"],
    "Labels in a [ranking file]": ["reading.MAX_LABELS"],
    "Rows times labels": ["reading.MAX_RANKING_CELLS"],
    "Rows of a ranking file": ["reading.MAX_ROWS_WITHOUT_SHARED_LABEL"],
    "Voters on a line": ["reading.MAX_VOTERS"],
    "A saved model": ["storage.MAX_BYTES"],
}

# The caps are far above what a refusal needs, and far below what the work itself would.
CAPPED = r"""
import gzip, json, pathlib, resource, signal, sys, traceback, zipfile
resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (240, 240))
import numpy as np, polars as pl, rankwise as rw

def Y(n_rows, n_labels):
    return np.tile(np.arange(n_labels, dtype=float), (n_rows, 1))

def X(n_rows, n_columns=1):
    return np.random.default_rng(0).random((n_rows, n_columns))

def near_copies():
    rng = np.random.default_rng(1)
    base = np.linspace(1, -1, 4000) + rng.normal(size=4000) > 0
    return pl.DataFrame(base[:, None] ^ (X(4000, 80) < 0.002))

ANYTHING = {"top": 0.5, "min_coverage": 0, "min_leverage": 0}

def categories(n):
    return pl.select(c=pl.format("v{}", pl.int_range(2 * n) // 2))

def file(lines):
    pathlib.Path("file").write_text("\n".join(lines))
    return "file"

def preflib(n_labels, n_rows):
    names = [f"# ALTERNATIVE NAME {j}: a{j}" for j in range(1, min(n_labels, 20_000) + 1)]
    head = ["# DATA TYPE: soi", f"# NUMBER ALTERNATIVES: {n_labels}"]
    return file(head + names + ["1: 1,2"] * n_rows)

def gzip_bomb():
    pathlib.Path("file.gz").write_bytes(gzip.compress(b"1\n" * 2**24) * 300)
    return "file.gz"

def stray_cell():
    import openpyxl
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save("file.xlsx")
    return "file.xlsx"

def bomb(path, member, size):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, "{}")
        archive.getinfo(member).file_size = size
    return path

def outcome(code):
    try:
        eval(code)
    except (Exception, KeyboardInterrupt):
        return traceback.format_exc()
    return "no error"
"""
REFUSALS = {
    "rw.explain(pl.DataFrame(X(99, 2)), bins=10**9)": "from 2 to 1,000",
    "rw.explain(pl.DataFrame(X(99, 2)), bins={'column_0': range(10**12)})": "500,000 edges",
    "rw.explain(pl.DataFrame(X(99, 100_000)))": "their pairs alone",
    "rw.explain(categories(100_000), max_rules=None, **ANYTHING)": "their pairs alone",
    "rw.explain(categories(300_000), max_length=1, **ANYTHING)": "300,000 conditions",
    "rw.evaluate(rw.LogLinearRanker(), X(99), Y(99, 3), repeats=10**9)": "limit is 1,000,000",
    "rw.evaluate(rw.LogLinearRanker(), X(10**5), Y(10**5, 3), folds=10**5)": "fewer `repeats`",
    "rw.explain(near_copies(), max_rules=None, max_length=None)": "20,000,000 rules",
    "rw.explain(near_copies(), max_length=None)": "work limit",
    "rw.consensus(Y(2, 100_000))": "limit of 32,768",
    "rw.consensus(Y(2000, 1000)[:, None])": "fewer problems",
    "rw.Mallows.fit(Y(2, 100_000))": "limit of 32,768",
    "rw.Mallows(range(100_000), -1).logpmf(Y(1, 100_000))": "limit of 32,768",
    "rw.Mallows(range(100_000), -1).pairwise()": "limit of 32,768",
    "rw.Mallows(range(10), -1).sample(10**9)": "Draw fewer",
    "rw.Mallows.fit(np.where(X(99, 25) < 0.5, np.nan, X(99, 25)[::-1]))": "limited to 24 labels",
    "rw.Mallows.fit([[1] * 8 + [2, np.nan]])": "5,040 ways",
    "rw.Mallows(range(99), -1).logpmf([1, np.nan, np.nan] * 33)": "4,194,304 states",
    "rw.from_orders([[i] for i in range(50_000)], range(50_000))": "share their labels",
    "rw.LogLinearRanker().fit(X(2), Y(2, 100_000))": "limit of 32,768",
    "rw.ConstraintRanker().fit(X(1000), Y(1000, 1000))": "499,500,000 pairs",
    "rw.ConstraintRanker().fit(X(1000), Y(1000, 5000))": "5,000 labels in 1,000 rows",
    "rw.PairwiseRanker().fit(X(2, 5000), Y(2, 1000))": "on 5,000 features",
    "rw.AutoRanker().fit(X(1000), Y(1000, 2000))": "choose a linear ranker",
    "rw.ForestRanker().fit(X(20_000), Y(20_000, 300))": "oob_score=False",
    "rw.ForestRanker(10**9).fit(X(9), Y(9, 3))": "at most 1,000,000",
    "rw.ForestRanker(10**6).fit(X(9000), Y(9000, 3))": "fewer rows or trees",
    "rw.MallowsNeighborsRanker().fit(X(1000), Y(1000, 2000))": "set `n_neighbors`",
    "rw.LogLinearRanker().fit(X(2), Y(2, 99)).predict_pairwise(X(10**6))": "fewer rows at a time",
    "rw.PairwiseRanker().fit(pl.DataFrame({f'c{j}': [f'v{i}' for i in range(64)] for j in "
    "range(200)})[np.arange(90_000) % 64], Y(90_000, 2))": "12,800 categories",
    "rw.read_table(file(['a,' * 10**6, '1,' * 10**6]))": "100,000 columns",
    "rw.read_table(gzip_bomb())": "2,000,000,000 bytes",
    "rw.read_table(bomb('file.xlsx', 'xl/workbook.xml', 5 << 30))": "limit for a workbook",
    "rw.read_table(stray_cell())": "1,048,576 rows by 16,384 columns",
    "rw.read_table(file(json.dumps({i: 1}) for i in range(50_000)))": "200,000,000 cells",
    "rw.read_table(file(['1 qid:1 4000000000:1']))": "limit is 99,000",
    "rw.read_table(file(['1 qid:1 90000:1'] * 50_000))": "500,000,000 cells",
    "rw.read_rankings(preflib(10**9, 1))": "limit is 10,000.",
    "rw.read_rankings(preflib(10_000, 100_000))": "is 100,000,000",
    "rw.load(bomb('model', 'rankwise.json', 5 << 30))": "would unpack to",
}


def run_capped(code, folder):
    few_threads = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS"), "2")  # Each has buffers.
    command, env = [sys.executable, "-c", CAPPED + code], os.environ | few_threads
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """What each call raises. They share one process, to pay only once for its imports."""
    tests = [one for one in request.session.items if "outcomes" in getattr(one, "fixturenames", ())]
    chosen = [test.callspec.params["code"] for test in tests]
    code = f"for code in {chosen!r}: print(json.dumps([code, outcome(code)]), flush=True)"
    done = run_capped(code, tmp_path_factory.mktemp("limits"))
    return dict(map(json.loads, done.stdout.splitlines()))


def marked(code):
    """These calls take seconds, to make their input or to reach a limit on the work."""
    signs = "near_copies", "categories(", "X(99, 100_000)", "90_000, 2", "gzip_bomb"
    return pytest.param(code, marks=[pytest.mark.slow] * any(sign in code for sign in signs))


@pytest.mark.parametrize("code", list(map(marked, REFUSALS)))
def test_past_a_limit_the_refusal_needs_little_memory_and_time(outcomes, code):
    error = outcomes.get(code, "killed").splitlines()[-1]
    assert error.startswith("rankwise.core.errors.InputError")
    assert REFUSALS[code] in error


@pytest.mark.slow
def test_a_command_that_runs_out_of_memory_says_so(tmp_path):
    code = """
from rankwise import cli
pl.DataFrame(Y(1000, 700) + 1).with_columns(x=X(1000)[:, 0]).write_parquet("rows.parquet")
sys.exit(cli.run("fit rows.parquet --labels column* --method constraint --out model".split()))
"""
    done = run_capped(code, tmp_path)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Out of memory.")


def test_ctrl_c_stops_a_long_mallows_fit_in_mid_search(tmp_path):
    code = """
rankings = np.where(X(20_000, 24) < 0.6, np.nan, X(20_000, 24)[::-1])
rw.Mallows.fit(rankings[:5])  # Compiles.
signal.signal(signal.SIGVTALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_VIRTUAL, 1)
print(outcome("rw.Mallows.fit(rankings)"))
"""
    printed = run_capped(code, tmp_path).stdout
    assert "in fit_locally\n" in printed
    assert "KeyboardInterrupt" in printed


def spelled(name):
    place, _, constant = name.rpartition(".")
    start = import_module(f"rankwise.{place}")
    inside = walk_packages(getattr(start, "__path__", []), f"{start.__name__}.")
    modules = [start, *(import_module(found.name) for found in inside)]
    [value] = {getattr(module, constant) for module in modules if hasattr(module, constant)}
    return f"{value:,}" if value % 2**30 else f"{value >> 30} GiB"


@pytest.mark.parametrize("subject", STATED)
def test_the_table_states_the_value_in_the_code(subject):
    rows = (line.split(" | ") for line in PAGE.read_text().splitlines())
    size = next(row[1] for row in rows if row[0].startswith(f"| {subject}"))
    assert set(map(spelled, STATED[subject])) <= set(re.findall(r"\d(?:,?\d)*(?: GiB)?", size))
