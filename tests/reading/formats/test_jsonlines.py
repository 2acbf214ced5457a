import json

import pytest

from rankwise import InputError
from rankwise.reading import limits


def lines(*records):
    return "\n".join(map(json.dumps, records))


def test_json_gives_what_the_csv_gives(read):
    records = [
        {"id": "007", "n": 1, "x": 1.234, "ok": True, "day": "2024-01-31"},
        {"id": "8", "n": 2**60 + 1, "x": "n/a", "ok": False, "day": None},
    ]
    clean = read(f"id,n,x,ok,day\n007,1,1.234,true,2024-01-31\n8,{2**60 + 1},n/a,false,\n")
    for text in (lines(*records), json.dumps(records, indent=2)):
        table = read(text)
        assert (table.frame.rows(), table.notes) == (clean.frame.rows(), clean.notes)


def test_a_key_may_appear_late(read):
    frame = read(lines(*[{"a": 1}] * 5000, {"b": "x", "a": 2.5})).frame
    assert (frame.row(0), frame.row(-1)) == ((1, None), (2.5, "x"))


def test_a_true_number_is_never_read_with_the_decimal_mark_of_text(read):
    table = read(lines({"a": 1.234, "b": 1.234, "c": "1,5"}, {"a": 2, "b": "2,5", "c": "1.234"}))
    assert table.frame.rows() == [(1.234, 1.234, 1.5), (2, 2.5, 1234)]


def test_objects_are_flattened_and_lists_are_text(read):
    table = read(lines({"a": {"b": 1, "c": {"d": "x"}}, "e": [1, "é"]}, {"a": None}))
    assert table.frame.to_dicts()[0] == {"a.b": 1, "a.c.d": "x", "e": '[1, "é"]'}
    assert table.notes == ("The lists in 'e' are kept as text.",)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"a": 1,}', "Line 3 is not valid JSON"),
        ("[1]", "Line 3 is not a JSON object"),
        ('{"a": 1, "a": 2}', "Line 3 .* 'a' twice"),
        ('{"a.b": 1, "a": {"b": 2}}', "'a.b' twice"),
        ('{"a": "\\ud800"}', "not Unicode"),
        ('{"\\ud800": 1}', "not Unicode"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_refused_with_its_cause(read, line, cause):
    with pytest.raises(InputError, match=cause):
        read('{"a": 1}\n\n' + line)


def test_rows_that_share_no_keys_are_refused_before_they_are_filled_in(read):
    assert limits.MAX_JSON_CELLS < 15_000**2
    with pytest.raises(InputError, match="15,000 rows by 15,000 columns"):
        read(lines(*({f"k{i}": 1} for i in range(15_000))))


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    ("document", "advice"),
    [
        ({"data": [{"a": 1}, {"a": 2}]}, "the array under 'data'"),
        ({"a": [1, 2], "b": [3, 4]}, "holds columns"),
        ({"a": {"0": 1, "1": 2}}, "holds columns"),
    ],
)
def test_one_object_around_a_table_is_refused_with_the_way_out(read, document, advice, indent):
    with pytest.raises(InputError, match=advice):
        read(json.dumps(document, indent=indent))


def test_one_row_on_one_line_is_a_table(read):
    assert read(lines({"a": 1, "b": [2]})).frame.rows() == [(1, "[2]")]
