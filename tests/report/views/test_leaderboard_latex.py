"""The table is compiled in a plain article, and its text is read back from the PDF."""

import os
import re
import shutil
import subprocess
import unicodedata

import numpy as np
import polars as pl
import pytest

import rankwise


def board_of(labels, **options):
    rng = np.random.default_rng(0)
    scores = rng.gumbel(size=(30, len(labels))) - np.linspace(0, 4, len(labels))
    return rankwise.leaderboard(rankwise.from_scores(scores), labels=labels, **options)


@pytest.fixture
def typeset(tmp_path):
    """Compile with only the packages that the table names. Nothing may stick out of the page."""
    if not (program := os.environ.get("RANKWISE_PDFLATEX") or shutil.which("pdflatex")):
        pytest.skip("found no pdflatex: install it, or name it in RANKWISE_PDFLATEX")

    def typeset(table, preamble=""):
        packages = re.search(r"\\usepackage\{.*?\}", table.splitlines()[0])[0]
        start = rf"\documentclass{{article}}{packages}{preamble}\pagestyle{{empty}}"
        paper = f"{start}\\begin{{document}}\n{table}\\end{{document}}"
        (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
        run = {"cwd": tmp_path, "capture_output": True, "encoding": "utf-8", "errors": "replace"}
        for _ in range(1 + ("longtable" in packages)):  # Its columns settle in a second run.
            done = subprocess.run(
                [program, "-interaction=nonstopmode", "paper"], **run, check=False
            )
            assert done.returncode == 0, done.stdout
        log = (tmp_path / "paper.log").read_text(errors="replace")
        assert not re.findall("(?:Overfull|Missing character|.*Float too large).*", log)
        text = subprocess.run(["pdftotext", "-layout", "paper.pdf", "-"], **run, check=True).stdout
        return unicodedata.normalize("NFKC", text.replace("\u2212", "-"))

    return typeset


def rows_in(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.endswith(" 30")]


@pytest.mark.parametrize("n_labels", [3, 36, 300])
def test_every_label_has_a_row_with_its_figures(typeset, n_labels):
    board = board_of([f"model {i}" for i in range(n_labels)])
    text = typeset(board.to_latex())
    for line, row in zip(rows_in(text), board.table.to_dicts(), strict=True):
        low, high = row["position_low"], row["position_high"]
        places = low if low == high else f"{low} to {high}"
        assert line.startswith(f"{row['position']} {row['label']} {places} ")
        strength, _, margin, _, votes = line.split()[-5:]
        assert float(strength) == pytest.approx(row["strength"], abs=0.005)
        assert float(margin) == pytest.approx(row["strength_high"] - row["strength"], abs=0.005)
        assert votes == "30"
    assert "is a 95% interval for that label" in " ".join(text.split())


def test_names_are_printed_as_they_are(typeset):
    names = ["$x$ 5% R&D #1", "{a} <b> c|d", '"q"', "[1] x", "*y", "a--b---c", r"\input{x} \\"]
    names += ["Zoë Müller", "Éñçš Straße", "β-VAE"]
    changed = {"two\nlines": "two lines", "通义": "[U+901A][U+4E49]", "hi 🙂": "hi [U+1F642]"}
    text = typeset(board_of([*names, *changed]).to_latex())
    assert [name for name in [*names, *changed.values()] if name not in text] == []


def test_every_character_compiles_with_either_font_encoding(typeset):
    codes = [*range(1, 0x250), *range(0x3B0, 0x3CA), *range(0x2010, 0x2030), 0x20AC, 0x1EC5]
    names = [f"{i} " + "".join(map(chr, codes[i : i + 8])) + "x" for i in range(0, len(codes), 8)]
    table = board_of(names).to_latex()
    for preamble in ("", r"\usepackage[T1]{fontenc}"):
        assert len(rows_in(typeset(table, preamble))) == len(names)


def test_long_names_wrap_and_lose_nothing(typeset):
    names = ["a long name " * 8 + "end", "org/Model-3.1-405B-" * 4 + "end", "W" * 90, "x" * 90]
    text = typeset(board_of(names, elo=1000).to_latex())
    assert [text.count(part) for part in ("long", "405B", "W", "x")] == [8, 4, 90, 90]


def test_the_caption_says_what_was_adjusted_and_pinned(typeset):
    rng = np.random.default_rng(0)
    sides = np.array([rng.permutation(["a&b", "c", "d"])[:2] for _ in range(200)])
    votes = {"left": sides[:, 0], "right": sides[:, 1], "cost in $": rng.normal(size=200)}
    votes["winner"] = rng.choice(["left", "right"], 200)
    options = {"adjust": ["cost in $"], "elo": {"a&b": 1000}, "side": True, "confidence": 0.9}
    text = typeset(rankwise.leaderboard(pl.DataFrame(votes), **options).to_latex())
    for words in ("the side, cost in $.", "gap to a&b.", "90% interval", "1000 pinned", "Votes"):
        assert words in " ".join(text.split())


def test_the_widest_table_leaves_room_for_names(typeset):
    rng = np.random.default_rng(0)
    rows = {"task": np.repeat(range(20), 12), "model": [f"Model name {i}" for i in range(12)] * 20}
    rows |= {"score": rng.normal(5e6, 1e6, 240), "time": rng.random(240)}
    options = {"long": ("task", "model", "score"), "best": "high", "adjust": ["time"]}
    text = typeset(rankwise.leaderboard(pl.DataFrame(rows), **options).to_latex())
    assert text.count("Model") == text.count("name") == 12
