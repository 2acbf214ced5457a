import zipfile
from datetime import date, timedelta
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
    rankwise.save(ex, tmp_path / "ex.zip")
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


def test_no_row_is_saved(tmp_path):
    rankwise.save(explained(), tmp_path / "ex.zip")
    with zipfile.ZipFile(tmp_path / "ex.zip") as archive:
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
