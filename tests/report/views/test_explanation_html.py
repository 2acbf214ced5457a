"""What a made-up explanation's page says, read without a browser."""

import re

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise.core.wording import amount
from rankwise.report.page import with_code
from rankwise.report.views.explanation_page import Extras, to_page
from tests.report.conftest import listing
from tests.report.pages import text_of


def sections(page):
    return re.findall('<section id="(.*?)"', page)


def empty(end, **changes):
    end.update(summary=[], together=None, portrait=None, traits=[], n_significant=0, **changes)


def test_the_finding_and_the_warnings_come_before_the_sections(sample):
    page = to_page(*sample())
    lead = text_of(page).split("Summary")[0]
    assert "expect 79% of the top to have one of these plan = top and age >= 40 or plan" in lead
    assert "Expect 27% of such rows to be in the top. On the rows that chose the rules" in lead
    assert "the two figures in bold were 84% and 30%." in lead
    assert "How far to trust this Read the warning above first." in lead
    assert "holds for 80% of the top, 2% of the bottom and 25% of all rows." in lead
    assert "'plan' is almost a copy" in lead
    assert "Skipped" not in lead
    assert " ".join(sections(page)) == (
        "summary differences gains audit portraits profiles histograms outcome scorecard "
        "end-sizes rules notes settings"
    )


def test_without_figures_for_new_rows_only_the_known_ones_are_given(sample):
    content, details = sample()
    for end in ("top", "bottom"):
        content[end]["together"].update(expected_coverage=None, expected_precision=None)
    text = text_of(to_page(content, details))
    assert "That is true of 14% of all rows, and 30% of those are in the top." in text
    assert "On new rows, expect" not in text


def test_a_fragile_rule_is_marked_on_the_first_screen_and_in_the_list(sample):
    content, details = sample()
    (rule := content["top"]["summary"][0]).update(fragile=True)
    rows = listing(["a"]).with_columns(reason=pl.lit(rule["rule"]))
    first, rest = text_of(to_page(content, details, Extras(rows))).split("The rows to act on")
    assert "age >= 40 (fragile) or plan = top and age >= 41 That" in first
    assert "90%plan = top and age >= 40 (fragile)age = 44" in rest


def test_a_summary_rule_is_told_in_words(sample):
    assert (
        "Bottom 2 plan = bottom and age >= 41 2% of the top 35% of the bottom 10% of all rows "
        "35% of the rows that meet it are in the bottom, against 5% overall. "
        "5% of those that meet it have plan = plan, against 25% overall. 95% of resamples"
    ) in text_of(to_page(*sample()))


def test_an_empty_explanation_says_so_and_shows_the_near_misses(sample):
    content, details = sample()
    empty(content["top"], n_rules=0, misses=content["top"]["traits"])
    empty(content["bottom"])
    content.update(outcome=None, scorecard=None, notes=[], gains=None, audit=None, differences=[])
    details.update(profiles=[], histograms=[], end_sizes=[], strongest=[])
    page = to_page(content, details)
    assert "Nothing stands out from chance" in text_of(page)
    assert "Near missof the topof the bottom plan = top90%30%" in text_of(page)
    assert "plan = bottom30%90%" in text_of(page)
    assert "The thresholds admit 1,200 rules, but" in text_of(page)
    assert sections(page) == re.findall('href="#(.*?)"', page) == ["summary", "settings"]


def test_significant_rules_without_a_summary_are_not_called_chance(sample):
    content, details = sample()
    for end in ("top", "bottom"):
        content[end].update(summary=[], together=None)
    text = text_of(to_page(content, details))
    assert "The ends differ" in text
    assert "stands out from chance" not in text


def test_an_end_whose_rules_are_all_fragile_softens_the_heading(sample):
    content, details = sample(n_summary=1)
    content["top"]["summary"][0].update(fragile=True)
    assert "<h1>What may set the top and the bottom apart</h1>" in to_page(content, details)


def test_the_heading_names_only_the_end_that_has_rules(sample):
    content, details = sample()
    empty(content["top"])
    assert "<h1>What sets the bottom apart</h1>" in to_page(content, details)


def test_the_gains_curve_marks_the_cut_and_the_roc_curve_both_ends(sample):
    marks = re.findall(r'class="mark (\w+)" transform="translate\((.*?)\)', to_page(*sample()))
    assert marks == [("top", "14.0,235.2"), ("top", "2.8,235.2"), ("bottom", "260.4,2.8")]


def test_a_numeric_target_gets_a_sentence_and_no_curve(sample):
    content, details = sample()
    content["outcome"].update(positive=None, auc=None, correlation=0.614, roc=[], overall=1234.5)
    content["outcome"].update(top=25_000.2, bottom=0.01234, top_point=None, bottom_point=None)
    text = text_of(to_page(content, details))
    assert "plan averages 25,000 in the top, 0.0123 in the bottom and 1,234 in all rows." in text
    assert "The rank correlation is 0.61" in text
    assert "ROC" not in text


def test_a_value_that_holds_the_word_and_is_not_split(sample):
    content, details = sample()
    content["top"]["summary"][0]["texts"] = ["land = Trinidad and Tobago", "age >= 40"]
    chips = re.findall('"chip">(.*?)<', to_page(content, details))
    assert chips[:2] == ["land = Trinidad and Tobago", "age &gt;= 40"]


def test_control_characters_are_spelled_out(sample):
    page = to_page(*sample("a\x00\x1b\u202eb"))
    assert r"a\x00\x1b\u202eb = top" in page
    assert not re.search("[\x00\x1b\u202e]", page)


def test_the_largest_report_is_small_and_the_same_each_time(sample):
    content, details = sample(n_summary=10, n_strongest=250)
    details["histograms"][0]["bars"] *= 7
    details["histograms"] *= 24
    page = to_page(content, details)
    assert len(page.encode()) < 500_000
    assert page == to_page(content, details)


def test_options_in_a_note_become_code():
    assert with_code("Give `top=<b>` or `--top 5`, not <i>.") == (
        "Give <code>top=&lt;b&gt;</code> or <code>--top 5</code>, not &lt;i&gt;."
    )


@pytest.mark.parametrize(
    ("number", "shown"), [(0, "0"), (45.67, "45.7"), (-12345.6, "-12,346"), (2e-7, "0.0000002")]
)
def test_amounts_keep_three_digits(number, shown):
    assert amount(number) == shown


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"score": "copy"}, "almost a copy of the score"),
        ({"score": "luck", "top": 3}, "too small"),
        ({"score": "luck", "target": "odd"}, "no better than chance"),
        ({"rank": "size", "target": "large", "positive": True}, "wrong way round"),
    ],
)
def test_the_usual_mistakes_are_flagged_above_the_finding(tmp_path, options, warning):
    size = np.arange(200) + 0.5
    luck = np.random.default_rng(0).random(100).repeat(2)
    table = {"size": size, "copy": size * 2, "luck": luck, "odd": size % 2 > 1, "large": size > 99}
    rankwise.explain(pl.DataFrame(table), **options).to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert warning in "".join(re.findall('<p class="warning">.*', page))
