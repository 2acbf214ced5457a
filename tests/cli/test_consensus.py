import json
from pathlib import Path

import pytest


@pytest.fixture
def consensus(run):
    def consensus(text, *flags):
        Path("votes.csv").write_text(text)
        done = run("consensus", "votes.csv", "--format", "json", *flags)
        if done.status == 0:
            done.data = json.loads(done.out)
            done.order = "".join(step["label"] for step in done.data["ranking"])
        return done

    return consensus


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n2,3,1\n2,3,1\n1,2,3\n",
        "vote\nc>a>b\nc > a > b\na>b>c\n",
        "voter,vote\nAnn,c>a>b\nBo,c>a>b\nCy,a>b>c\n",
    ],
)
def test_an_unambiguous_file_needs_no_flag(consensus, text):
    done = consensus(text)
    assert (done.order, done.data["distance"], done.data["optimal"]) == ("cab", 2, True)
    assert [step["before_next"] for step in done.data["ranking"]] == [2 / 3, 1, None]
    assert done.err == ""


def test_the_table_says_that_it_is_optimal_and_csv_follows_the_suffix(run):
    Path("votes.csv").write_text("vote\nb>a\n")
    assert "This order is optimal" in run("consensus", "votes.csv").out
    run("consensus", "votes.csv", "--out", "order.csv")
    assert Path("order.csv").read_text().splitlines()[1:] == ["1,b,1.0,true", "2,a,,true"]


def test_weights_count_and_an_unused_count_is_noted(consensus):
    text = "n,vote\n1,a>b\n1,a>b\n5,b>a\n"
    assert consensus(text, "--weight", "N").order == "ba"
    assert consensus(text).order == "ab"
    assert "--weight" in consensus(text).err


def test_the_user_says_where_unlisted_labels_go(consensus):
    text = "vote\na>b\na>b\nc>a>b\n"
    assert consensus(text).order == "cab"
    assert "--unlisted last" in consensus(text).err
    assert consensus(text, "--unlisted", "unknown").err == ""
    assert consensus(text, "--unlisted", "last").order == "abc"


def test_a_missing_marker_is_no_label_unless_an_order_names_it(consensus):
    assert consensus("vote\na>b\nNA\n").order == "ab"
    assert consensus("vote\nEU>NA\nNA\nNA\n", "--unlisted", "last").order == "NAEU"


def test_labels_that_differ_only_in_case_are_noted(consensus):
    assert "differ only in letter case" in consensus("vote\na>b\nA>b\n").err


def test_joined_letters_are_noted_as_a_possible_tie(consensus):
    assert "means 'b=c'" in consensus("vote\na>b>c\na>bc\n").err


def test_a_zero_is_never_a_silent_first_place(consensus):
    assert "--zero unlisted" in consensus("a,b,c\n0,2,1\n").err
    text = "a,b,c\n0,2,1\n0,0,1\n"
    assert consensus(text).status == 2
    assert consensus(text, "--zero", "first").order[0] == "a"
    assert consensus(text, "--zero", "unlisted", "--unlisted", "last").order == "cba"


def test_scores_need_a_direction(consensus):
    text = "a,b\n0.3,7.2\n0.1,9\n"
    assert "--best high" in consensus(text, "--labels", "a,b").err
    done = consensus(text, "--labels", "a,b", "--best", "low")
    assert done.order == "ab"
    assert "lowest comes first" in done.err


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("id,a,b\n101,1,2\n102,2,1\n", [], "'id' cannot be read as positions"),
        ("x,y\na>b,b>a\n", [], "each hold orders"),
        ("vote\na>b\na>b>a\n", [], "Row 2 repeats the label 'a'"),
        ("vote\nx\ny\n", ["--ranking", "vote"], "holds no order"),
        ("a,b\n1,1\n", [], "one label before another"),
        ("a,b\n", [], "no rows"),
        ("a,b\n1,2\n2,x\n", ["--labels", "a,b"], "'x' in row 2"),
        ("a,b\n1,2\n", ["--labels", "a"], "two or more"),
        ("a,b\n1,2\n", ["--labels", "L*"], "The columns are 'a', 'b'"),
        ("n,vote\n1,a>b\n-1,b>a\n", ["--weight", "n"], "row 2"),
    ],
)
def test_bad_input_gets_one_message(consensus, text, flags, message):
    done = consensus(text, *flags)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 0)
    assert message in done.err


def test_a_column_that_numbers_a_few_rows_is_not_taken_for_a_label(consensus):
    text = "judge,a,b,c\n1,1,2,3\n2,2,1,3\n3,1,3,2\n"
    assert "'judge' may be a label" in consensus(text).err
    assert consensus(text, "--labels", "a,b,c").order == "abc"
    assert consensus("a,b,c\n1,2,3\n2,1,3\n3,1,2\n").order == "bac"


@pytest.mark.parametrize("order", ["b<a", "a, b", "a~b"])
def test_an_order_in_another_notation_is_noted(consensus, order):
    assert f"{order!r} is read as one label" in consensus(f'n,vote\n1,a>b\n1,"{order}"\n').err


def test_a_label_may_look_like_a_pattern(consensus):
    assert consensus("vote\n^a$>*>b\n*>b\n").order == "^a$*b"


def test_labels_in_reads_each_other_column_as_a_ranking(run, tmp_path):
    (tmp_path / "results.csv").write_text("model,a,b,c\nx,7.5,5,9\ny,8.5,6,4\nz,1.5,2,3\n")
    assert "--best high" in run("consensus", "results.csv", "--labels-in", "model").err
    done = run(
        "consensus", "results.csv", "--labels-in", "model", "--best", "high", "--format", "csv"
    )
    assert [line.split(",")[1] for line in done.out.splitlines()[1:]] == ["y", "x", "z"]
