"""A command says so when a file's name promises what its content is not."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("flag", "name", "note"),
    [
        ("--report", "report.html", None),
        ("--report", "report.PDF", "will be a web page"),
        ("--out", "o.csv.GZ", "not compressed"),
    ],
)
def test_a_misleading_name_gets_a_note(run, flag, name, note):
    Path("votes.csv").write_text("tea,ale\n1,2\n1,2\n2,1\n")
    done = run("consensus", "votes.csv", "--labels", "tea,ale", flag, name)
    assert "tea" in Path(name).read_text("utf-8")
    assert note in done.err if note else not done.err
