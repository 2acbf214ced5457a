import pickle
import zipfile
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import InputError
from rankwise.storage.archive import read_archive, write_archive

VERSION_1 = Path(__file__).parent / "format_1" / "explanation.rankwise"


def machines():
    k = np.arange(600)
    frame = pl.DataFrame(
        {
            "serial": [f"secret-{i}" for i in k],
            "maker": np.array(["A", "B", "C"])[k % 3],
            "built": [date(2000, 1, 1) + timedelta(int(i) * 37 % 600 * 12) for i in k],
            "load": np.where(k % 11 == 0, np.nan, k * 53 % 100),
        }
    )
    risky = (frame["maker"] == "B") & (frame["built"] < date(2005, 1, 1))
    return frame.with_columns(
        risk=risky.to_numpy() * 2 + k * 71 % 599 / 599, failed=risky.to_numpy() ^ (k % 13 == 0)
    )


def explained():
    return rankwise.explain(machines(), score="risk", target="failed", id="serial")


def test_a_loaded_explanation_says_all_that_the_saved_one_did(tmp_path):
    ex = explained()
    rankwise.save(ex, tmp_path / "ex.zip", rows=True)
    loaded = rankwise.load(tmp_path / "ex.zip")
    assert ex.summary.height
    assert (loaded.to_dict(), str(loaded), loaded.to_html()) == (
        ex.to_dict(),
        str(ex),
        ex.to_html(),
    )
    for name in ("rules", "summary", "histograms"):
        assert getattr(loaded, name).equals(getattr(ex, name))
    assert loaded.apply(machines()).equals(ex.apply(machines()))
    record = machines().row(1, named=True)
    assert loaded.why(record) == ex.why(record)


def test_no_row_is_saved_in_a_file_to_share(tmp_path):
    rankwise.save(explained(), tmp_path / "ex.zip", rows=False)
    with zipfile.ZipFile(tmp_path / "ex.zip") as archive:
        assert not any(b"PAR1" in archive.read(name) for name in archive.namelist())  # Parquet.
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())
    loaded = rankwise.load(tmp_path / "ex.zip")
    assert loaded.ends is None
    with pytest.raises(InputError, match="holds no rows"):
        loaded.why("secret-1")


def test_format_version_1_opens_whole():
    ex, frame = rankwise.load(VERSION_1), machines()
    marks = ex.apply(frame).to_series(0)
    assert marks.name == ex.summary["rule"][0] == "maker = B and built < 2005-01-01"
    assert marks.equals(frame["risk"] >= 2)
    assert (ex.n_rows, ex.n_top, ex.auc > 0.6) == (600, 30, True)
    assert ex.rules.height == len(ex.to_dict()["rules"]) > 0
    assert "maker" in ex.histograms["column"]
    assert "maker = B" in str(ex)
    assert "maker = B" in ex.to_html()


@pytest.mark.parametrize("column", [2, 3, 4])
def test_rules_that_point_outside_their_conditions_are_damage(tmp_path, column):
    kind, content, version = read_archive(VERSION_1)
    content["rules"][0, column] = 10_000
    write_archive(tmp_path / "bad.zip", kind, content, version)
    with pytest.raises(InputError, match="damaged"):
        rankwise.load(tmp_path / "bad.zip")


def fields(notes):
    return [(str(note), note.code, note.severity, note.columns) for note in notes]


def test_notes_keep_their_fields_when_saved_or_pickled(tmp_path):
    ex = rankwise.explain(machines().with_columns(copy=pl.col("risk") * 2), score="risk")
    assert ("score-copied", "warning", ("copy",)) in [one[1:] for one in fields(ex.notes)]
    rankwise.save(ex, tmp_path / "ex.zip")
    for copy in (rankwise.load(tmp_path / "ex.zip"), pickle.loads(pickle.dumps(ex))):
        assert fields(copy.notes) == fields(ex.notes)


@pytest.mark.parametrize(
    "values",
    [
        [datetime(2024, 1, 1), datetime(2024, 2, 1)],
        [datetime(2024, 1, 1, 9, 30), datetime(2024, 2, 1)],
        [date(2024, 1, 1), date(2024, 2, 1)],
        pl.Series(["2024-01-01 00:00:00", "never"], dtype=pl.Categorical),
    ],
)
def test_a_rule_on_dates_prints_the_same_after_loading(tmp_path, values):
    frame = pl.DataFrame({"seen": pl.Series(values).gather([0] * 40 + [1] * 360)})
    ex = rankwise.explain(frame, top=40)
    rankwise.save(ex, tmp_path / "ex.zip")
    loaded, record = rankwise.load(tmp_path / "ex.zip"), {"seen": None}
    assert ex.rules["rule"][0].startswith("seen = 2024")
    assert loaded.rules.equals(ex.rules)
    assert (str(loaded), loaded.to_dict()) == (str(ex), ex.to_dict())
    assert str(loaded.why(record)) == str(ex.why(record))
    assert loaded.apply(frame).equals(ex.apply(frame))


def test_format_version_1_gives_sql_and_the_new_report():
    ex = rankwise.load(VERSION_1)
    assert "`built` < '2005-01-01" in ex.to_sql(dialect="spark")
    assert "Copy the SQL" in ex.to_html()
    assert "resamples still find it significant" in ex.to_html()
    assert "resamples choose it again" in explained().to_html()
    with pytest.raises(InputError, match=r"holds no rows.*rows=True"):
        ex.to_frame()
