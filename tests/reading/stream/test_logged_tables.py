"""Files inside a table whose log says which of them are current."""

import polars as pl
import pytest

import rankwise


@pytest.mark.parametrize(("log", "kind"), [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")])
@pytest.mark.parametrize(
    "names",
    [["."], ["y=1"], ["*/*.parquet"], ["**/*"], ["y=*"], ["y=1/0.parquet", "y=1/1.parquet"]],
)
def test_every_way_into_the_table_is_refused(log, kind, names, tmp_path):
    (tmp_path / log).mkdir()
    (tmp_path / "y=1").mkdir()
    for part in range(2):
        pl.DataFrame({"a": range(30)}).write_parquet(tmp_path / "y=1" / f"{part}.parquet")
    with pytest.raises(rankwise.InputError, match=f"a {kind} table"):
        rankwise.explain([tmp_path / name for name in names], score="a")
