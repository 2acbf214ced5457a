import polars as pl
import pytest

import rankwise
from rankwise.reading import opening


@pytest.mark.parametrize(
    ("kind", "column", "n_notes"), [("score", "place", 1), ("rank", "place", 0), ("score", "n", 0)]
)
def test_published_ranks_as_the_score_are_called_upside_down(tmp_path, kind, column, n_notes):
    rows = [f"{i},{i},{i % 3}" for i in range(1, 40)]
    (tmp_path / "t.csv").write_text("\n".join(["place,n,x", *rows, "40-50,1,0"]))
    notes = rankwise.explain(tmp_path / "t.csv", **{kind: column}).notes
    assert [note.code for note in notes].count("ranking-upside-down") == n_notes


@pytest.mark.parametrize("streamed", [False, True])
def test_the_upside_down_warning_also_comes_from_a_glob(tmp_path, monkeypatch, streamed, cut_of):
    if streamed:
        monkeypatch.setattr(opening, "MAX_WHOLE_BYTES", 0)
    places = [[*map(str, range(1, 100))], [*map(str, range(100, 199)), "199-250"]]
    for k, some in enumerate(places):
        rows = [f"{place},{i % 7}" for i, place in enumerate(some)]
        (tmp_path / f"{k}.csv").write_text("\n".join(["place,n", *rows]))
    ex = rankwise.explain(tmp_path / "*.csv", score="place")
    assert (cut_of(ex).streamed is not None) == streamed
    [note] = [note for note in ex.notes if note.code == "ranking-upside-down"]
    assert (note.severity, note.columns) == ("warning", ("place",))


def test_a_column_name_cannot_turn_a_note_into_a_warning():
    name = "too small to tell, the wrong way round"
    frame = pl.DataFrame({name: [f"id{i}" for i in range(400)], "x": [1] * 40 + [0] * 360})
    ex = rankwise.explain(frame)
    assert any(name in note for note in ex.notes)
    assert [note.code for note in ex.notes if note.severity == "warning"] == ["weak-drivers"]
    assert ex.to_html().count('class="warning"') == 1
