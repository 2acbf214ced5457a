"""The notes and errors of batches are combined by their data, never by their wording."""

import pickle
from pathlib import Path

import polars as pl
import pytest

import rankwise
from rankwise.reading import limits, opening
from rankwise.reading.messages import AmbiguousColumnsError, Cell, Line, detailed_note
from rankwise.reading.stream.batches import distinct_notes, renumbered, renumbering_errors


@pytest.fixture(autouse=True)
def _in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def ranks(start, stop):
    return [f"={n}" if n % 7 == 0 else str(n) for n in range(start, stop)]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("files", ["?.csv", ["a.csv", "b.csv"], "both.csv"])
def test_the_note_on_ranks_names_the_score_whichever_batch_shows_it(
    files, streamed, request, monkeypatch
):
    if streamed:
        request.getfixturevalue("always_stream")
        monkeypatch.setattr(limits, "CSV_BLOCK_BYTES", 600)
        monkeypatch.setattr(opening, "MAX_WHOLE_BYTES", 0)
    first = pl.DataFrame({"rank": map(str, range(1, 101)), "before": ranks(1, 101)})
    second = pl.DataFrame({"rank": ranks(101, 201), "before": ranks(101, 201)})
    first.write_csv("a.csv")
    second.rename(str.upper).write_csv("b.csv")
    pl.concat([first, second]).write_csv("both.csv")
    notes = rankwise.explain(files, score="rank", columns=["before"]).notes
    assert any(note.code == "read-as-ranks" and "rank" in note.columns for note in notes)


def test_only_places_are_renumbered_and_they_survive_pickling():
    note = detailed_note(
        Line(2), " of line 9 has ", Cell("in row 3", 3), code="c", severity="warning", columns=["x"]
    )
    moved = renumbered(pickle.loads(pickle.dumps(note)), row=lambda n: n + 1000, lines_before=10)
    assert moved == "Line 12 of line 9 has 'in row 3' in row 1,003"
    assert (moved.code, moved.severity, moved.columns) == ("c", "warning", ("x",))


def test_an_error_keeps_its_kind_columns_and_places_through_pickling():
    error = pickle.loads(pickle.dumps(AmbiguousColumnsError("See ", Cell(1, 2), columns=["x"])))
    assert str(error) == "See 1 in row 2"
    with pytest.raises(AmbiguousColumnsError) as raised, renumbering_errors(row=lambda n: n + 5):
        raise error
    assert (str(raised.value), raised.value.columns) == ("See 1 in row 7", ["x"])


def test_a_repeat_has_the_same_code_columns_and_variant():
    notes = [
        detailed_note("One", code="a", columns=["x", "y"]),
        detailed_note("One", code="a", columns=["x"]),
        detailed_note("One", code="b", columns=["x"]),
        detailed_note("One", code="b", columns=["x"], variant=["kg"]),
        detailed_note("Other words", code="a", columns=["y", "x"]),
    ]
    assert list(map(id, distinct_notes(notes))) == list(map(id, notes[:4]))


def test_files_in_different_units_are_not_read_as_one_unit():
    for name, unit in [("a", "kg"), ("b", "lb"), ("c", "kg")]:
        weights = [f"{n} {unit}" for n in range(30)]
        pl.DataFrame({"score": range(30), "weight": weights}).write_csv(f"{name}.csv")
    notes = rankwise.explain("*.csv", score="score").notes
    assert [note.code for note in notes if note.code.startswith(("unit", "mixed"))] == [
        "mixed-units"
    ]


@pytest.mark.parametrize("word", ["header", "is called", "other"])
def test_the_words_in_a_cell_do_not_decide_whether_a_first_ballot_is_kept(word):
    Path("t.csv").write_text(f"a>b>c,x\nb>a>c,{word}\nc>a>b,{word.upper()}\na>c>b,y\n")
    assert word in rankwise.read_table("t.csv").notes[0]
    assert len(rankwise.read_rankings("t.csv").Y) == 4


def test_a_name_inside_another_note_does_not_remove_that_note():
    Path("t.csv").write_text("a,,\"'column_2'\",\"'column_2'\"\n1,,2,3\n4,,5,6\n")
    assert [note.columns for note in rankwise.read_table("t.csv").notes] == [("'column_2'_2",)]
