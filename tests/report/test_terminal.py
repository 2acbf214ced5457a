import numpy as np
import polars as pl
import pytest
from rich.console import Console

import rankwise


def words(ex):
    return [" ".join(line.replace("█", "").split()) for line in str(ex).splitlines()]


def test_a_combination_shows_only_if_each_condition_adds_to_it():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.random(4000) < 0.5 for name in "ab"}).with_columns(c=True)
    ex = rankwise.explain(frame, score=(frame["a"] & frame["b"]) + rng.random(4000))
    together = [line for line in words(ex) if " = true and " in line]
    assert together == ["a = true and b = true 100% 0%"]
    assert "a = true and b = true and c = true" in ex.rules["rule"]


def test_both_ends_show_when_one_fills_max_rules(halves):
    ex = rankwise.explain(halves, top=10, max_rules=1)
    assert "x = a 100% 0%" in words(ex)
    assert "x = b 0% 100%" in words(ex)


@pytest.fixture
def halves():
    return pl.DataFrame({"x": ["a"] * 10 + ["b"] * 10})


def test_markup_and_control_characters_stay_text():
    frame = pl.DataFrame({"[red]x": ["\x1b[2J[/b]:smile:"] * 5 + ["b\nc"] * 5})
    lines = words(rankwise.explain(frame))
    assert r"[red]x = \x1b[2J[/b]:smile: 100% 0%" in lines
    assert r"[red]x = b\nc 0% 100%" in lines


def test_a_narrow_terminal_drops_the_bars_and_no_figure(halves):
    console = Console(width=50, color_system=None)
    with console.capture() as capture:
        console.print(rankwise.explain(halves))
    assert "█" not in capture.get()
    assert capture.get().count("100%") == 2
