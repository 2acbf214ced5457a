"""The comparison with a release fails for results, and only lists changes of wording."""

import math

import pytest

from benchmarks.release.compare import Differences

OLD = {"p": [1e-30, math.nan], "rule": "age >= 40", "notes": ["3 rows left."], "printed": "a\nb"}


def compared(new):
    differences = Differences()
    differences.add_case("case", OLD, new)
    return differences


@pytest.mark.parametrize(
    "new",
    [
        OLD | {"p": [2e-30, math.nan]},
        OLD | {"p": [1e-30, None]},
        OLD | {"p": [1e-30]},
        OLD | {"rule": "age >= 41"},
        OLD | {"notes": []},
        {key: value for key, value in OLD.items() if key != "rule"},
        None,
    ],
)
def test_a_result_that_changed_or_is_missing_fails(new):
    assert len(compared(new).results) == 1


def test_new_wording_and_new_keys_are_listed_and_do_not_fail():
    differences = compared(OLD | {"notes": ["Left out 3 rows."], "printed": "a\nc", "more": 1})
    assert differences.results == []
    assert list(differences.wording) == [("3 rows left.", "Left out 3 rows."), ("b", "c")]
    assert "case > more" in differences.report(5)
