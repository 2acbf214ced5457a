import csv
import io

import polars as pl
import pytest

from rankwise.report.safety import to_csv


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_stay_text_and_negative_numbers_stay_numbers(dtype):
    formulas = ["=1+1", "+A1", "-1+A1", "@SUM(1)", " =1", "\t1", "\uff1d1", "-1 +2"]
    others = ["-1.5", "-1e-3", "-$5.00", "-1 234,5", "-5%", "a=b"]
    frame = pl.DataFrame({"=x": pl.Series(formulas + others, dtype=dtype), "n": -1})
    header, *rows = csv.reader(io.StringIO(to_csv(frame)))
    assert header == ["'=x", "n"]
    assert rows == [[text, "-1"] for text in [f"'{text}" for text in formulas] + others]


def test_durations_are_written_as_text():
    assert to_csv(pl.select(wait=pl.duration(seconds=90))) == "wait\nPT1M30S\n"
