from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[3] / "docs" / "appendix" / "notes.md").read_text()
AB, CHOICES, LONG = {"labels": "a,b"}, {"choices": "p,q"}, {"long": "u,i,r"}
ORDER = {"ranking": "o"}
RUNS = {**LONG, "best": "low"}
FAILED = "u,i,r,status\nx,a,1,crash\nx,b,2,ok\n"
COUNTED = "n,o\n" + "".join(f"{n},a>b\n" for n in range(30))
PREFLIB = (
    "# DATA TYPE: soc\n# NUMBER ALTERNATIVES: 2\n# ALTERNATIVE NAME 1: a\n"
    "# ALTERNATIVE NAME 2: b\n3: 1,2\n"
)
CASES = {
    "first-row-is-data": ("a>b\nb>a\n", {}, ""),
    "header-looks-like-ranking": ("a\nb>a\n", {}, "a"),
    "read-as-long-table": ("user,item,rank\nx,a,1\nx,b,2\n", {}, "user item rank"),
    "read-as-choices": ("first,second\na,b\nb,a\n", {}, "first second"),
    "few-cells-hold-orders": ("o\na>b\na\nb\n", {}, "o"),
    "labels-named-like-scores": ("a_score,b_score\n2,1\n", {}, "a_score b_score"),
    "labels-named-like-choices": ("O1,O2\n2,1\n", {"labels": "O*"}, "O1 O2"),
    "numbers-read-as-scores": ("a,b\n1,70\n", {**AB, "best": "low"}, "a b"),
    "repeated-runs-averaged": ("u,i,r\nx,a,1\nx,b,2\nx,b,9\n", RUNS, "u i r"),
    "status-read": (FAILED, RUNS, "status"),
    "failed-runs-last": (FAILED, RUNS, ""),
    "status-unused": (FAILED, {**RUNS, "exclude": "status"}, "status"),
    "zero-read-as-first": ("u,i,r\nx,a,0\nx,b,1\n", LONG, "r"),
    "zero-read-as-score": ("a,b\n0,7\n", {**AB, "best": "high"}, "a b"),
    "zero-read-as-label": ("p,q\n1,0\n2,1\n", CHOICES, "q"),
    "negative-read-as-number": ("a,b\n-1,2\n", {**AB, "best": "low"}, "a b"),
    "empty-choice-markers": ("p,q\na,b\nb,-\n", CHOICES, "q"),
    "marker-read-as-label": ("p,q\nNA,b\nb,a\n", CHOICES, "p"),
    "arrows-read-as-order": ("o\na -> b\n", ORDER, "o"),
    "arrow-read-as-label": ("o\nc>a->b\n", ORDER, "o"),
    "joined-letters-read-as-tie": ("o\na>bc\nab>c\n", ORDER, "o"),
    "joined-letters-read-as-label": ("o\na>b\nab>c\n", ORDER, "o"),
    "list-read-as-label": ("o\na>b\na<b>c\n", ORDER, "o"),
    "similar-spellings": ("p,q\ntea,ale\nale,Tea\n", CHOICES, "p q"),
    "labels-left-out": ("o\na>b\nb>c\n", ORDER, "o"),
    "repeated-lines": ("u,i,r\nx,a,1\nx,b,2\nx,b,2\n", LONG, "u i r"),
    "feature-filled-within-row": ("u,i,r,age\nx,a,1,30\nx,b,2,\n", LONG, "age"),
    "weights-from-file": (PREFLIB, {}, "voters"),
    "numbers-unused": ("n,o\n5,a>b\n", {"features": False}, "n"),
    "feature-numbers-rows": (COUNTED, ORDER, "n"),
    "feature-names-rows": ("id,o\nx,a>b\ny,b>a\n", ORDER, "id"),
    "feature-holds-rankings": ("again,o\na>b,a>b\n", ORDER, "again"),
}


@pytest.mark.parametrize("code", CASES)
def test_a_note_has_its_code_its_columns_and_the_documented_severity(code, read):
    text, options, columns = CASES[code]
    [note] = [note for note in read(text, **options).notes if note.code == code]
    assert note.columns == tuple(columns.split())
    assert f"| `{code}` | {note.severity} |" in PAGE


@pytest.mark.parametrize("cell", ["footer", "header", "is called"])
def test_the_words_in_a_cell_do_not_decide_whether_a_first_ballot_is_kept(cell, read):
    found = read("1,a>b\n" + "2,b>a\n" * 40 + f"{cell},b>a\n")
    assert any(cell in note for note in found.notes)
    assert len(found.Y) == 42
