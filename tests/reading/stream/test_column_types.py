"""How a table is split never changes how its text is read. The oracle is the table read whole."""

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import InputError
from rankwise.reading import limits, opening

N = 120
# How most cells are written, and how the few are that decide the reading.
SPELLINGS = {
    "thousands": (lambda k: f"{k % 9 + 1}.{k:03}", lambda k: f"{k},5"),
    "points": (lambda k: f"{k % 9 + 1},{k:03}", lambda k: f"{k}.5"),
    "bands": (lambda k: str(k + 1) if k < 60 else f"{k // 20 * 20}-{k // 20 * 20 + 19}", str),
    "day first": (lambda k: f"{k % 12 + 1}/{k // 12 + 1}/2024", lambda k: "13/2/2024"),
    "month first": (lambda k: f"{k % 12 + 1}/{k // 12 + 1}/2024", lambda k: "2/13/2024"),
    "codes": (lambda k: str(k % 4), lambda k: "007"),
    "typos": (str, lambda k: "lots"),
    "units": (lambda k: f"{k} kg", lambda k: "n/a"),
    "other units": (lambda k: f"{k // 40}%", lambda k: "$3"),
    "booleans": (lambda k: str(k > 60), lambda k: "maybe"),
    "durations": (lambda k: f"1:{k % 60:02}.5" if k > 50 else f"{k}.5", lambda k: "1:01:01"),
}


def outcome(data, options):
    try:
        ex = rankwise.explain(data, top=30, **options)
    except InputError:
        return "refused"
    whys = [(why.place, [rule["rule"] for rule in why.met]) for why in map(ex.why, (3, 61))]
    return ex.ends.rows(), ex.rules.rows(), whys


@pytest.mark.parametrize("role", ["attribute", pytest.param("rank", marks=pytest.mark.slow)])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_split_table_is_read_as_the_whole(spelling, role, tmp_path, monkeypatch, always_stream):
    rng = np.random.default_rng([list(SPELLINGS).index(spelling), len(role)])
    usual, rare = SPELLINGS[spelling]
    odd = rng.integers(N, size=2)
    cells = [rare(k) if k in odd else usual(k) for k in range(N)]
    table = pl.DataFrame({"s": range(N), "x": cells, "half": ["a"] * 60 + ["b"] * 60})
    options = {"score": "s"} if role == "attribute" else {"rank": "x"}
    table.write_csv(whole := tmp_path / "whole.csv", separator="\t")
    strict = [] if role == "attribute" else ["x"]
    expected = outcome(rankwise.read_table(whole, strict=strict), options)

    edges = [0, *sorted(rng.choice(range(3, N - 3, 3), size=3, replace=False)), N]
    for k in range(4):
        table[edges[k] : edges[k + 1]].write_csv(tmp_path / f"part-{k}.csv", separator="\t")
        table[edges[k] : edges[k + 1]].write_parquet(tmp_path / f"part-{k}.parquet")
    assert outcome(tmp_path / "part-*.csv", options) == expected
    assert outcome(tmp_path / "part-*.parquet", options) == expected
    monkeypatch.setattr(opening, "MAX_WHOLE_BYTES", 0)
    monkeypatch.setattr(limits, "CSV_BLOCK_BYTES", int(rng.integers(300, 700)))
    assert outcome(whole, options) == expected


def test_one_cell_outside_the_sample_still_decides(tmp_path, monkeypatch, always_stream):
    monkeypatch.setattr(limits, "SAMPLE_CELLS", 20)
    cells = [f"1.{k:03}" if k != 77 else "200,5" for k in range(N)]
    ex = rankwise.explain(pl.LazyFrame({"s": cells, "x": [0, 1] * 60}), score="s", top=2)
    assert ex.ends["score"].to_list() == [1119, 1118, 1000, 200.5]


@pytest.mark.parametrize("typo", ["true", "1,5", "lots"])
def test_a_typo_in_a_later_file_is_missing_as_in_the_whole(typo, tmp_path):
    table = pl.DataFrame({"s": range(N), "x": [typo if k == 110 else f"{k}.5" for k in range(N)]})
    table[:105].write_csv(tmp_path / "part-0.csv", separator="\t")
    table[105:].write_csv(tmp_path / "part-1.csv", separator="\t")
    values = rankwise.read_table(tmp_path / "part-*.csv").frame["x"]
    assert values.to_list() == [None if k == 110 else k + 0.5 for k in range(N)]
