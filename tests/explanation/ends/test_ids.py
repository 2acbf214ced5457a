import polars as pl
import pytest

import rankwise
from rankwise import InputError

N_ROWS = 300
TABLE = pl.DataFrame(
    {
        "model": [f"m{k // 2}" for k in range(N_ROWS)],
        "size": [224, 384] * (N_ROWS // 2),
        "plan": ["basic"] * (N_ROWS - 30) + ["gold"] * 30,
        "risk": range(N_ROWS),
    }
)


@pytest.fixture(params=["held", "streamed"])
def explained(request):
    def explain(table, **options):
        data = table.lazy() if request.param == "streamed" else table
        return rankwise.explain(data, score="risk", top=30, **options)

    return explain


def reloaded(ex, tmp_path):
    rankwise.save(ex, tmp_path / "saved", rows=True)
    return rankwise.load(tmp_path / "saved")


def test_several_columns_name_a_row(explained, tmp_path):
    ex = explained(TABLE, id=["model", "size"])
    assert ex.to_frame()["id"][0] == ex.ends["id"][0] == "m149, 384"
    assert "m149, 384" in ex.to_html()
    for wanted in [("m149", 384), "m149, 384", "m149,384"]:
        assert ex.why(wanted).place.position == 1
        assert reloaded(ex, tmp_path).why(wanted).place.position == 1
    assert ex.why(["m75", 224]).place.position == 150
    with pytest.raises(InputError, match="Did you mean 'm75, 224'"):
        ex.why(("m75", 225))


def test_a_comma_in_a_part_confuses_no_two_ids(explained):
    a, b = (["x"] * (N_ROWS - 2) + last for last in (["p, q", "p"], ["r", "q, r"]))
    ex = explained(TABLE.with_columns(a=pl.Series(a), b=pl.Series(b)), id=["a", "b"])
    assert [ex.why(id).place.position for id in [("p", "q, r"), ("p, q", "r")]] == [1, 2]
    assert ex.why(ex.ends["id"][0]).place.position == 1


@pytest.mark.parametrize("name", ["serial", "id"])
def test_a_list_shows_the_identifier_that_the_table_has(explained, name, tmp_path):
    ex = explained(TABLE.with_row_index(name, 1))
    assert ex.to_frame()[name, "row"].row(0) == ex.ends[name, "row"].row(0) == (300, 299)
    for one in (ex, reloaded(ex, tmp_path)):
        assert str(one.why(299)).startswith(f"Row 299 ({name} 300) is number 1 ")
    assert str(ex.why(150)).startswith(f"Row 150 ({name} 151) is number 150 ")


def test_why_takes_an_identifier_that_is_text(explained, tmp_path):
    ex = explained(TABLE.with_columns(code=pl.format("C-{}", "risk")))
    assert ex.why("C-150").place.position == ex.why(150).place.position == 150
    assert ex.ends["id", "code"].row(0) == ex.to_frame()["row", "code"].row(0) == (299, "C-299")
    assert reloaded(ex, tmp_path).why("C-299").place.position == 1


def test_remarks_and_excluded_columns_do_not_name_the_rows(explained):
    table = TABLE.with_columns(
        code=pl.format("C-{}", "risk"), remark=pl.format("word " * 20 + "{}", "risk")
    )
    ex = explained(table, exclude="code")
    added = ["fragile", "driver_1", "driver_2", "driver_3"]
    assert ex.to_frame().columns == ["row", "position", "score", "reason", "plan", *added]
    assert ex.ends["id"][0] == ex.to_frame()["row"][0] == 299
