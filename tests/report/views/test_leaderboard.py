"""A leaderboard's views: its page in a real Chromium, and its text."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from rich.console import Console

import rankwise
from rankwise.core.wording import percent
from tests.report.pages import MARKUP


def board(word="tea", n_labels=8):
    """The last label never wins, so a note names it."""
    Y = rankwise.PlackettLuce([*np.linspace(1, -1, n_labels - 1), -99]).sample(40, 0)
    return rankwise.leaderboard(Y, labels=[f"{word} {j}" for j in range(n_labels)])


def test_a_bar_covers_the_positions_of_its_interval(show):
    found = board()
    page = show(found.to_html())
    expect(page.locator(".board tbody th")).to_have_text(found.labels)
    for row, line in zip(
        found.table.to_dicts(), page.locator(".board tbody tr").all(), strict=True
    ):
        axis, bar, dot = (line.locator(one).bounding_box() for one in ("svg", "rect", "circle"))
        edges = np.array([bar["x"], dot["x"] + dot["width"] / 2, bar["x"] + bar["width"]])
        expected = [row["position_low"] - 1, row["position"] - 0.5, row["position_high"]]
        assert (edges - axis["x"]) / axis["width"] * 8 == pytest.approx(expected, abs=0.02)
        expect(line.locator("td").last).to_have_text("40")


def votes_of(*rows, **options):
    """Each row is a label, another, and the wins of each."""
    both = [one for a, b, won, lost in rows for one in ((a, b, won), (b, a, lost))]
    votes = pl.DataFrame(both, ["winner", "loser", "votes"], orient="row")
    return rankwise.leaderboard(votes, weight="votes", **options)


def judged(names, n=1500, **options):
    """Votes with ties and groups, in which the left side and the longer answer are favoured."""
    rng, m = np.random.default_rng(0), len(names)
    left = rng.integers(m, size=n)
    right, length = (left + rng.integers(1, m, n)) % m, rng.normal(0, 800, n)
    lead = 3 * (right - left) / m + 0.4 + length / 2000 + rng.logistic(size=n)
    votes = {
        "left": np.array(names)[left],
        "right": np.array(names)[right],
        "winner": np.select([lead > 0.4, lead < -0.4], ["left", "right"], "tie"),
        "length": length,
        "prompt": rng.integers(60, size=n),
    }
    return rankwise.leaderboard(pl.DataFrame(votes), adjust=["length"], **options)


def listed(page, group):
    return page.locator(f"#{group} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('button, td')].map(x => x.textContent))"
    )


@pytest.mark.parametrize("make", [board, lambda: judged([f"m{j}" for j in range(8)])])
def test_each_chosen_label_has_the_split_of_its_range_and_the_chances_of_versus(show, make):
    found = make()
    page = show(found.to_html())
    for label, low, high in found.table["label", "position_low", "position_high"].rows():
        page.locator(".board").get_by_role("button", name=label).click()
        groups = {"better": "worse", "level": "unclear", "worse": "better"}
        for group, verdict in groups.items():
            others = found.versus(label).filter(verdict=verdict)["other", "p_win", "p_loss"]
            assert listed(page, group) == [[x, *map(percent, ps)] for x, *ps in others.rows()]
        assert (len(listed(page, "better")) + 1, 8 - len(listed(page, "worse"))) == (low, high)


def test_the_keyboard_finds_a_label_in_any_case_and_without_accents(show):
    page = show(judged(["Łódź Süd", "Lodz", "GPT-4 turbo", "GPT-4", "Straße"], 300).to_html())
    page.get_by_role("searchbox").focus()
    for typed, n_found, label in [
        ("sud LODZ", 1, "Łódź Süd"),
        ("łódź", 2, "Lodz"),
        ("gpt 4", 2, "GPT-4"),
        ("strass", 1, "Straße"),
    ]:
        page.keyboard.type(typed)
        expect(page.locator(".board tbody tr:visible")).to_have_count(n_found)
        page.keyboard.press("Enter")
        expect(page.locator(":focus")).to_have_text(f"{label} against the others")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    page.keyboard.type("(.*\n")
    expect(page.get_by_role("status")).to_have_text("No label matches.")
    page.emulate_media(media="print")
    expect(page.locator(".board tbody tr:visible")).to_have_count(5)


def test_without_a_script_the_grid_has_the_chances_of_the_model_from_row_to_column(show):
    found = board()
    page = show(found.to_html(), java_script_enabled=False)
    expect(page.locator("#chosen")).to_be_hidden()
    cells = page.locator(".wins tbody tr").first.locator("td")
    expect(cells).to_have_text(["", *(percent(p)[:-1] for p in found.pairwise()[0, 1:])])
    expect(cells.last).to_have_attribute("title", "won 40, lost 0, tied 0")
    expect(cells.last).to_have_css("font-weight", "700")


CYCLE = [("a", x, 900, 100) for x in "bcd"] + [(*pair, 90, 10) for pair in ("bc", "cd", "db")]
APART = [("a", "b", 90, 10), ("c", "d", 60, 40)]


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        ([("a", "b", 90, 10)], "a is clearly first"),
        ([("a", "b", 3, 0)], "The votes do not show which label is first"),
        ([("a", "b", 52, 48), ("b", "c", 90, 10)], "a leads, but 1 other label could be first"),
        ([("a", "b", 50, 50), ("b", "c", 90, 10)], "The lead is shared, and 2 labels could be"),
        (APART, "No chain of votes joins all the labels"),
        (CYCLE, "a leads, but one order fits the votes badly"),
    ],
)
def test_the_headline_claims_no_more_than_the_votes_show(rows, headline):
    assert str(votes_of(*rows)).startswith(headline)


def test_labels_that_no_votes_join_get_no_chances(show):
    assert listed(show(votes_of(*APART).to_html()), "level") == [[x, "not linked"] for x in "cd"]


def test_the_grid_shows_the_records_if_one_order_fits_badly(show):
    records = show(votes_of(*CYCLE).to_html()).locator(".wins td small")
    assert sorted(records.all_inner_texts()) == ["10"] * 6 + ["90"] * 6


def test_an_effect_is_told_as_a_share_of_the_points_for_a_step_that_shows_it():
    found = judged(list("abcd"))
    share = percent(1 / (1 + np.exp(-1000 * found.effects["effect"][1])))
    assert f"whose length is higher by 1,000 gets {share} of" in " ".join(str(found).split())


def test_long_names_and_many_figures_fit_80_columns(capsys):
    found = judged([f"{'a long name ' * 5}{j}" for j in range(4)], elo=1000)
    Console(width=80).print(found)
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    assert f"{found.table['elo'][0]:.0f} ±" in lines[4]


def test_markup_in_labels_is_shown_as_text(show):
    page, plain = (show(board(word).to_html()) for word in (MARKUP, "PLAIN"))
    assert page.locator("*").count() == plain.locator("*").count()
    assert page.title() == plain.title()
    expect(page.locator(".board tbody th")).to_have_text(board(MARKUP).labels)
    expect(page.locator("#chosen h2 .name")).to_have_text(board(MARKUP).labels[0])
    expect(page.locator(".warning")).to_contain_text("<img src=x>")


def test_many_long_labels_fit_a_phone(show):
    page = show(board("w" * 60, 40).to_html(), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator(".board tbody td:nth-child(5)").first).to_be_visible()
    page.locator("#wins .card").evaluate("box => (box.scrollIntoView(), box.scrollTo(9999, 9999))")
    for names in (".wins thead th", ".wins tbody th"):
        expect(page.locator(names).last).to_be_in_viewport()


def test_the_views_say_what_the_side_moved(show):
    """The newcomer is always on the left, which wins 80% between equals."""
    rows = [("a", "b", 85, 15), ("b", "a", 75, 25), ("new", "a", 65, 35), ("new", "b", 70, 30)]
    votes = pl.DataFrame(
        [(a, b, side) for a, b, won, lost in rows for side in ["left"] * won + ["right"] * lost],
        ["left", "right", "winner"],
        orient="row",
    )
    found = rankwise.leaderboard(votes, elo={"a": 1000})
    sentence = "new is third, and was first before the side was allowed for."
    assert sentence in str(found)
    assert "1000 pinned" in str(found)
    expect(show(found.to_html()).locator("#effects")).to_contain_text(sentence)


def test_a_long_board_shows_its_head_and_says_so(show):
    names = [f"m{j}" for j in range(1200)]
    votes = pl.DataFrame({"winner": names + ["hub"] * 1200, "loser": ["hub"] * 1200 + names})
    found = rankwise.leaderboard(votes)
    html = found.to_html()
    assert "Only the first 1,000 of 1,201 rows" in str(found)
    assert "only the first 500 of 1,201 labels" in html
    assert found.labels[-1] not in html + str(found)
    assert len(html.encode()) < 2_000_000
    level = show(html).locator("#level")
    expect(level.locator("h3")).to_have_text("Level: 1,200")
    expect(level).to_contain_text("Not listed: 701 beyond the first 500.")


def test_a_long_table_ends_with_its_answer_too():
    board = rankwise.leaderboard([list(range(1, 31))] * 20)
    first, *_, last = str(board).splitlines()
    assert first == last
    assert board._repr_html_().count(first) == 1


def test_a_label_that_is_first_on_one_vote_is_not_called_the_leader():
    votes = [("a", "b")] * 90 + [("b", "a")] * 10 + [("new", "a")]
    board = rankwise.leaderboard(pl.DataFrame(votes, ["winner", "loser"], orient="row"))
    assert str(board).startswith("new comes first on too few votes to tell.")
    assert "`min_votes`" in str(board)
