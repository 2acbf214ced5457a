from pathlib import Path

import pytest


def write(name, spell):
    rows = [f"{spell(i - i % 2)},{i}" for i in range(100)]
    Path(name).write_text("\n".join(["share,score", *rows]))


SPELLINGS = {"shares.csv": lambda i: i / 100, "percent.csv": lambda i: f"{i}%"}


@pytest.mark.parametrize("new", SPELLINGS)
@pytest.mark.parametrize("old", SPELLINGS)
def test_a_column_on_the_other_percent_scale_gets_one_note(run, old, new):
    for name, spell in SPELLINGS.items():
        write(name, spell)
    run("explain", old, "--score", "score", "--save", "saved")
    done = run("apply", "saved", new)
    assert (done.status, done.err.count("rescale")) == (0, old != new)


@pytest.mark.parametrize("name", ["o.csv.gz", "o.csv"])
def test_csv_under_another_name_is_written_with_a_note(run, name):
    write("t.csv", str)
    run("explain", "t.csv", "--score", "score", "--save", "saved")
    done = run("apply", "saved", "t.csv", "--out", name)
    assert Path(name).read_text().startswith("share,score,")
    assert (done.status, "is plain CSV" in done.err) == (0, name != "o.csv")
