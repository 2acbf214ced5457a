import json

import polars as pl
import pytest

import rankwise
from rankwise.cli import run


@pytest.fixture
def shops(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pl.DataFrame({"shop": range(400), "old": range(400), "city": [*"abcd"] * 100})
    table = table.with_columns(new=pl.col("old") + 90.5 * (pl.col("city") == "c"))
    table.write_csv("both.csv")
    for name in ("old", "new"):
        table.select("shop", "city", sales=name).write_csv(f"{name}.csv")


def test_both_forms_give_the_same_moves(shops, capsys):
    assert (
        run(
            [
                "compare",
                "old.csv",
                "new.csv",
                "--id",
                "shop",
                "--score",
                "sales",
                "--out",
                "a.csv",
                "--save-rows",
                "--save",
                "s",
            ]
        )
        == 0
    )
    assert (
        run(
            [
                "compare",
                "both.csv",
                "--id",
                "shop",
                "--before",
                "old",
                "--after",
                "new",
                "--format",
                "json",
            ]
        )
        == 0
    )
    printed = json.loads(capsys.readouterr().out)
    assert printed["moves"] == rankwise.load("s").moves.to_dicts()
    assert pl.read_csv("a.csv")["change"].to_list() == [row["change"] for row in printed["moves"]]
    assert printed["explanation"]["summary"][0]["rule"] == "city = c"


def test_the_summary_names_the_risers(shops, capsys, tmp_path):
    flags = "compare both.csv --id shop --before old --after new --low-first --report r.html"
    assert run(flags.split()) == 0
    printed = capsys.readouterr().out
    assert "What is more common in the fallers" in printed
    assert "the bottom" not in printed
    assert "city = c" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    "flags",
    [
        "both.csv --score old",
        "both.csv --before old",
        "old.csv new.csv both.csv",
        "old.csv new.csv --score sales --out new.csv",
    ],
)
def test_flags_that_do_not_fit_together_are_refused(shops, capsys, flags):
    assert run(["compare", "--id", "shop", *flags.split()]) == 2
    assert capsys.readouterr().err.startswith("Error: ")
