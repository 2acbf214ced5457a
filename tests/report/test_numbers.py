"""Numbers and plurals are written for a reader, on every page and in every printed result."""

import html
import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankwise
from rankwise.core.wording import amount, as_typed, tally
from rankwise.report.page import cell
from tests.report.pages import CUSTOMERS, KINDS, result_of

_UNSEEN = r"<(style|script|pre)\b.*?</\1>|<[^>]+>"
_THRESHOLD = r"([<>≤≥]=? |\[)-?[\d.]+(, -?[\d.]+[)\]])?|-?[\d.]+ (<=?|≤)"  # A rule is exact.
_FAULTS = (
    r"\de[-+]\d+",
    r"\b0\.0*[1-9]\d{4,}|\b[1-9][\d,]*\.\d{4,}",
    r"(?<![\w.,])(nan|inf|None|-0\.?0*)(?![\w.]| of)",
    r"(?<![\w.,/] )(?<![\w.,/])1 (more |other )?(row|rule|label|vote|column|pair|segment)s\b",
    r"\b(one|each|all|any) of (the )?1 ",
)


@pytest.mark.parametrize("kind", KINDS)
def test_no_number_is_raw_and_no_plural_is_wrong(kind):
    result = result_of(kind)
    page = html.unescape(re.sub(_UNSEEN, " ", result.to_html(), flags=re.S))
    text = re.sub(_THRESHOLD, "", " ".join(f"{page} {result}".split()))
    found = re.finditer("|".join(_FAULTS), text)
    assert [text[max(0, one.start() - 40) : one.end() + 20] for one in found][:5] == []


@pytest.mark.parametrize(
    ("write", "number", "text"),
    [
        (amount, 0.732974, "0.733"),
        (amount, 9.60406e-05, "0.000096"),
        (amount, 99.96, "100"),
        (amount, -0.0, "0"),
        (tally, 1417.0, "1,417"),
        (tally, 1417.4999, "1,417.5"),
        (cell, 0.7329741234567, "0.733"),
        (cell, 0.732974, "0.732974"),
        (cell, 0.00005, "0.00005"),
        (cell, 1999, "1999"),
        (cell, 12345.5, "12,345.5"),
        (cell, 0.1 + 0.2, "0.3"),
    ],
)
def test_a_computed_number_is_rounded_and_a_typed_one_is_not(write, number, text):
    assert write(number) == text


def test_scores_that_are_all_near_one_keep_the_digits_in_which_they_differ():
    table = CUSTOMERS.select("region", chance=1 - pl.col("share_of_returns") / 1e3)
    page = rankwise.explain(table, score="chance").to_html()
    cut_off = float(re.search("cut-off of <b>(.*?)</b>", page)[1])
    assert (table["chance"] >= cut_off).sum() in (29, 30)


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300))
def test_a_number_reads_back_as_itself_or_to_three_digits(number):
    assert float(as_typed(number, 17).replace(",", "")) == number
    assert float(amount(number).replace(",", "")) == pytest.approx(number, rel=0.0051)
