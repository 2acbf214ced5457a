import polars as pl
import pytest

import rankwise
from rankwise import InputError
from rankwise.reading.cells.applying import apply_reading
from rankwise.reading.cells.numbers import as_numbers, as_ranks


@pytest.mark.parametrize(
    "seconds",
    [
        {"1:27.452": 87.452, "59.871": 59.871, "1:02:03.5": 3723.5, "NA": None},
        {"1:27,452": 87.452, "59,871": 59.871},
        {"1'27.4": 87.4, "+0.5": 0.5, "-0:01.5": -1.5},
        {"59:30": 3570, "1:02:03": 3723},
        {"58": 58, "1:05": 65},
        {"26:00:00": 93_600, "1 day, 0:00:01": 86_401},
        {"1h 02m 03s": 3723, "45s": 45, "2 min 5.5 sec": 125.5, "PT1M27S": 87},
    ],
)
def test_durations_are_read_as_seconds(read_column, seconds):
    values, notes = read_column(list(seconds))
    assert values == list(seconds.values())
    assert "as seconds" in notes


@pytest.mark.parametrize(
    "cells",
    [
        ["09:30", "14:05"],
        ["9:30:01.5", "23:59:59"],
        ["70:30", "50:50"],
        ["5m", "10m"],
        ["1d", "2h"],
    ],
)
def test_times_of_day_ratios_and_lengths_stay_text(read_column, cells):
    assert read_column(cells)[0] == cells


@pytest.mark.parametrize("convert", [as_numbers, as_ranks])
def test_a_score_or_rank_may_be_any_time(convert):
    assert convert(pl.Series(["2:03:59", "19:05"])).to_list() == [7439, 1145]
    with pytest.raises(InputError, match="'DNF' in row 3"):
        convert(pl.Series(["1:27.4", "59.1", "DNF"]))
    with pytest.raises(InputError, match="hours and minutes, or minutes and seconds"):
        convert(pl.Series(["09:30", "10:15:20"]))


def test_new_cells_of_a_column_of_durations_are_durations_too(read):
    reading = read("lap\n1:27.4\n59.1\n")._readings["lap"]
    assert apply_reading(pl.Series(["1:30", "58"]), reading, []).to_list() == [90, 58]


def test_the_shortest_times_come_first(tmp_path):
    laps = "soft,59.871\nhard,1:31.009\nsoft,1:02.003\nhard,2:00.100\n"
    (path := tmp_path / "laps.csv").write_text("tyre,lap\n" + laps * 10)
    result = rankwise.explain(path, rank="lap", top=20)
    assert result.rules.filter(end="top")["rule"].to_list() == ["tyre = soft"]
