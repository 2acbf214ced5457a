import pytest

from rankwise.explanation.content.warnings import upside_down
from rankwise.explanation.inputs.ranking import read_ranking
from rankwise.reading.read import read_table


@pytest.mark.parametrize(
    ("kind", "column", "n_notes"), [("score", "place", 1), ("rank", "place", 0), ("score", "n", 0)]
)
def test_published_ranks_as_the_score_are_called_upside_down(tmp_path, kind, column, n_notes):
    rows = [f"{i},{i}" for i in range(1, 40)]
    (tmp_path / "t.csv").write_text("\n".join(["place,n", *rows, "40-50,1"]))
    table = read_table(tmp_path / "t.csv", strict=[column])
    assert len(upside_down(read_ranking(table.frame, kind, column, None), table.notes)) == n_notes
