import io
import re
import zipfile
from datetime import date

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import rankwise
from rankwise import InputError
from rankwise.explanation.inputs import settings
from rankwise.reading import opening
from rankwise.report.workbook import to_xlsx

N = 600


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    plan, age = rng.choice(["gold", "O'B", "basic"], N), rng.integers(0, 100, N) / 10
    risk = np.round(6 * (plan == "O'B") + age + rng.normal(size=N))
    return pl.DataFrame(
        {
            "who": [f"secret-{k}" for k in range(N)],
            "reason": plan,
            "age": pl.Series(np.where(np.arange(N) % 17, age, np.nan), dtype=pl.Float32),
            "town": rng.choice(["Ayr", "Bath"], N),
            "risk": pl.Series(risk).scatter([3, 4], None),
        }
    )


def explained(data, **options):
    return rankwise.explain(data, **{"score": "risk", "id": "who", "top": 0.15} | options)


@pytest.mark.parametrize("group", [None, "town"])
@pytest.mark.parametrize(
    ("end", "bottom"), [("top", None), ("bottom", None), ("bottom", (150, 220))]
)
def test_a_listed_row_has_its_position_and_the_first_rule_that_it_meets(table, end, bottom, group):
    ex = explained(table, group=group, bottom=bottom)
    is_fragile = dict(ex.summary.filter(end=end).select("rule", pl.col("stability") < 0.5).rows())
    listing, rules = ex.to_frame(end), sorted(is_fragile, key=is_fragile.get)
    assert listing.columns[:4] == ["id", "position", "score", "reason"]
    assert set(listing.columns[4:6]) == {"reason (column)", "age"}
    assert listing.columns[6:] == ["fragile", "driver_1", "driver_2", "driver_3"] + [
        "group"
    ] * bool(group)
    assert set(listing["id"]) == set(ex.ends.filter(end=end)["id"])
    assert listing.equals(listing.sort(*["group"] * bool(group), "position", maintain_order=True))
    rows = dict(zip(table["who"], table.iter_rows(named=True), strict=True))
    marks = dict(zip(table["who"], ex.apply(table).iter_rows(named=True), strict=True))
    for listed in listing.iter_rows(named=True):
        row = rows[listed["id"]]
        peers = table.filter(town=row["town"]) if group else table
        assert listed["position"] == (peers["risk"] > row["risk"]).sum() + 1
        assert (listed["score"], listed["reason (column)"]) == (row["risk"], row["reason"])
        assert listed["reason"] == next((rule for rule in rules if marks[row["who"]][rule]), None)
        assert listed["fragile"] == is_fragile.get(listed["reason"])


@pytest.mark.parametrize("group", [None, "town"])
def test_a_streamed_table_lists_the_same_rows(table, monkeypatch, group, cut_of):
    whole = explained(table, group=group, id=None, exclude=["who"])
    monkeypatch.setattr(settings, "MAX_MIDDLE", 200)
    monkeypatch.setattr(opening, "MAX_HELD_CELLS", 0)
    streamed = explained(table.lazy(), group=group, id=None, exclude=["who"])
    assert cut_of(streamed).streamed
    for end in ("top", "bottom"):
        assert streamed.to_frame(end)[:, :3].equals(whole.to_frame(end)[:, :3])
    assert "Download" in streamed.to_html()


@pytest.mark.parametrize("dialect", ["standard", "duckdb"])
def test_the_sql_selects_the_rows_that_the_summary_counted(table, tmp_path, dialect):
    ex = explained(table)
    rankwise.save(ex, tmp_path / "saved")
    for end in ("top", "bottom"):
        meets = ex.apply(table).select(ex.summary.filter(end=end)["rule"].to_list())
        sql = rankwise.load(tmp_path / "saved").to_sql(end, dialect)
        found = duckdb.from_arrow(table.to_arrow()).filter(sql).pl()
        assert found["who"].equals(table["who"].filter(meets.sum_horizontal() > 0))


def test_with_no_summary_there_is_no_reason_and_the_sql_selects_nothing():
    ex = rankwise.explain(pl.DataFrame({"odd": np.arange(200) % 2}))
    assert ex.to_frame().row(0)[:4] == (0, 1, 1, None)
    assert ex.to_sql() == "1 = 0"
    assert ex.apply(pd.DataFrame({"odd": [1]}, index=["a"])).shape == (1, 0)
    with pytest.raises(InputError, match="top or bottom"):
        ex.to_frame("middle")


def test_rows_are_saved_only_if_they_are_asked_for(table, tmp_path):
    ex, path = explained(table), tmp_path / "saved"
    rankwise.save(ex, path, rows=True)
    loaded = rankwise.load(path)
    assert all(loaded.to_frame(end).equals(ex.to_frame(end)) for end in ("top", "bottom"))
    assert loaded.to_html() == ex.to_html()
    for again in (ex, loaded):
        rankwise.save(again, path, rows=False)
        rankwise.save(rankwise.load(path), path)
        assert rankwise.load(path).to_html() == ex.to_html(rows=0)
        with pytest.raises(InputError, match="rows=True"):
            rankwise.load(path).to_frame()
    assert "secret" not in ex.to_html(rows=0)


@pytest.mark.parametrize("group", [None, "town"])
def test_a_loaded_explanation_says_why_for_the_rows_that_it_lists(table, tmp_path, group):
    ex = explained(table, group=group)
    rankwise.save(ex, tmp_path / "saved", rows=True)
    loaded = rankwise.load(tmp_path / "saved")
    for k in (0, -1):
        first, last = ex.to_frame()["id"][k], ex.to_frame("bottom")["id"][0]
        expected = str(ex.why(first, than=last))
        expected = re.sub(r"(number \d+ of) \d+", r"\1 its group", expected) if group else expected
        assert str(loaded.why(first, than=last)) == expected
    with pytest.raises(InputError, match="not among them"):
        loaded.why("nobody")


def test_why_takes_a_frame_of_one_row_as_a_record(table):
    table = table.cast({"age": pl.Float64})  # A dict has no 32-bit floats.
    ex = explained(table)
    for frame in (table, table.to_pandas()):
        assert ex.why(frame[3:4]) == ex.why(table.row(3, named=True))
        with pytest.raises(InputError, match="one row, but this frame has 2"):
            ex.why(frame[3:5])


def test_an_end_past_the_limit_is_saved_without_its_rows(tmp_path):
    ex = rankwise.explain(pl.DataFrame({"odd": np.arange(100_011) % 2}), top=10, bottom="rest")
    rankwise.save(ex, tmp_path / "saved", rows=True)
    loaded = rankwise.load(tmp_path / "saved")
    assert loaded.to_frame().equals(ex.to_frame())
    with pytest.raises(InputError, match=r"100,001 rows.*up to 100,000"):
        loaded.to_frame("bottom")


def test_damaged_rows_are_refused(table):
    state = explained(table)._to_state()
    for listings in ([state["listings"][0][:-9]] * 2, state["listings"][:1]):
        with pytest.raises(ValueError, match=r"rows|zip"):
            rankwise.Explanation._from_state(state | {"listings": listings})


def test_apply_keeps_a_pandas_index(table):
    ex, frame = explained(table), table.to_pandas().set_index(["town", "who"]).iloc[::-2]
    marks, expected = ex.apply(frame), ex.apply(table[::-2])
    assert type(marks) is pd.DataFrame
    assert marks.index.equals(frame.index)
    assert len(frame[marks.any(axis=1)]) == (expected.sum_horizontal() > 0).sum()
    assert marks.to_dict("list") == expected.to_dict(as_series=False)


def test_text_in_a_workbook_stays_text():
    texts = ["=1+1", "{=A1}", "007", "http://a.example", "<r><t>x</t></r>", "@a"]
    values = {"long": 2**60, "day": date(2024, 2, 29), "old": date(1850, 1, 1), "gap": np.nan}
    frame = pl.DataFrame({"=name": texts}).with_columns(**{k: pl.lit(v) for k, v in values.items()})
    content = to_xlsx(frame, "list")
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert [(c.value, c.data_type) for c in sheet["A"]] == [(t, "s") for t in ["=name", *texts]]
    long, day, old, gap = (cell.value for cell in sheet[2][1:])
    assert (long, day.date(), old, gap) == (str(2**60), values["day"], "1850-01-01", None)
    assert b"hyperlink" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert content == to_xlsx(frame, "list")
    with pytest.raises(InputError, match="32,767"):
        to_xlsx(pl.DataFrame({"a": ["x" * 40_000]}), "list")


@pytest.mark.parametrize("name", ["left", "score", "group"])
@pytest.mark.parametrize("group", [None, "town"])
def test_the_list_ends_with_the_target_also_when_streamed_or_loaded(
    table, name, group, tmp_path, always_stream
):
    left = pl.Series(name, ["yes", "no", None] * (N // 3))
    data, options = table.with_columns(left), {"target": name, "group": group}
    ex = explained(data, **options)
    listing = ex.to_frame()
    known = dict(zip(data["who"], left, strict=True))
    assert listing.columns[-1] == ("left" if name == "left" else f"{name} (column)")
    assert listing[:, -1].to_list() == [known[who] for who in listing["id"]]
    assert explained(data.lazy(), **options).to_frame().equals(listing)
    rankwise.save(ex, tmp_path / "ex", rows=True)
    loaded = rankwise.load(tmp_path / "ex")
    assert loaded.to_frame().equals(listing)
    assert loaded.why(listing["id"][0]).place.out_of == (
        None if group else ex.why(listing["id"][0]).place.out_of
    )
