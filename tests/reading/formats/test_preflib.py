import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankwise
from rankwise import InputError
from tests.reading.piping import read_piped as read

HEAD = "# DATA TYPE: toi\n# NUMBER ALTERNATIVES: 3\n"
NAMED = HEAD + "".join(f"# ALTERNATIVE NAME {n}: {x}\n" for n, x in enumerate("abc", 1))


@st.composite
def ballots(draw):
    """Some labels in tiers."""
    tiers = []
    for label in draw(st.lists(st.integers(1, 5), unique=True)):
        tiers += [[]] if not tiers or draw(st.booleans()) else []
        tiers[-1].append(label)
    return tiers


@given(
    st.lists(st.tuples(st.integers(0, 10**9), ballots()), min_size=1), st.sampled_from(["", " "])
)
def test_what_is_written_is_read_back(rows, gap):
    def written(tier):
        return str(tier[0]) if len(tier) == 1 else "{" + f",{gap}".join(map(str, tier)) + "}"

    lines = [f"{count}:{gap}" + f",{gap}".join(map(written, tiers)) for count, tiers in rows]
    table = read("\n".join(["# NUMBER ALTERNATIVES: 5", *lines]))
    expected = rankwise.from_orders([tiers for _, tiers in rows], range(1, 6))
    np.testing.assert_array_equal(table.frame[list(table.labels)].to_numpy(), expected)
    assert table.frame[table.weight].to_list() == [count for count, _ in rows]


def test_any_text_can_name_an_alternative():
    names = ["a > b = {c}: d", "voters", "voters", ""]
    header = "".join(f"# ALTERNATIVE NAME {n}: {name}\n" for n, name in enumerate(names, 1))
    table = read(header + "2: 4,1\n")
    assert table.labels == ("a > b = {c}: d", "voters", "voters_2", "4")
    assert table.frame.row(0) == (2, 2, None, None, 1)
    assert table.weight not in table.labels


def test_alternatives_may_be_numbered_from_zero():
    table = read("# ALTERNATIVE NAME 0: a\n# ALTERNATIVE NAME 1: b\n1: 1,0\n")
    assert table.frame.row(0, named=True) == {"voters": 1, "a": 2, "b": 1}


def test_a_file_that_is_cut_short_is_noted():
    assert (
        "count 3 voters, but the header says '9'"
        in read("# NUMBER VOTERS: 9\n" + NAMED + "3: 1\n").notes[0]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMED + "1: 1,4", "Line 6 ranks alternative 4"),
        (NAMED + "1: 1,{2,1}", "repeats alternative 1"),
        (NAMED + "1: 1,{2,3", "Line 6 is '1: 1,{2,3'"),
        (NAMED + "-1: 1,2", "Line 6 is"),
        (NAMED + f"{10**30}: 1,2", "more voters than the limit"),
        (NAMED.replace("toi", "soc") + "1: 1,2", "ranks 2 of 3"),
        (NAMED.replace("toi", "cat"), "type 'cat'"),
        (NAMED.replace(": 3", ": 2"), "names alternative 3"),
        (HEAD.replace("3", "1000000000"), "1,000,000,000 labels"),
        (HEAD.replace("3", "10000") + "1: 1\n" * 10_001, "100,010,000 cells"),
        ("# DATA TYPE: soc\n1: 1,2", "NUMBER ALTERNATIVES"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_signature_tells_preflib_from_a_table_with_comments():
    with pytest.raises(InputError, match="NUMBER ALTERNATIVES"):
        read("# FILE NAME: 00004-00000101.soc\n# TI")
    assert read("# TITLE: x\n" + NAMED).labels == ("a", "b", "c")
    assert read("# FILE NAME: votes.csv\n# DATA TYPE: social\na,b\n1,2\n").frame.rows() == [(1, 2)]


PIECES = [
    *NAMED.splitlines(keepends=True),
    *"0123:,{} \n#\t٣*",
    "9" * 30,
    "# NUMBER VOTERS:",
    "1: ",
]


@given(
    st.sampled_from(["# DATA TYPE: toi\n", HEAD, NAMED]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2)),
)
def test_only_our_own_error_comes_out(head, pieces):
    with contextlib.suppress(InputError):
        table = read(head + "".join(pieces))
        assert set(table.frame.columns) == {table.weight, *table.labels}
