"""Every page names its data and its options, and gives away nothing by that."""

import html
import re
from pathlib import Path

import pytest

import rankwise
from rankwise import cli
from tests.report.pages import CUSTOMERS, KINDS, LABELS, X, Y, result_of


def origin(page):
    [line] = re.findall('<p class="origin">(.*?)</p>', page)
    return html.unescape(re.sub("<.*?>", "", line)).removeprefix("Made from ")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("secret").mkdir()
    CUSTOMERS.write_csv("secret/may.csv")
    X.hstack(Y.rename(dict(zip(LABELS, "abcd", strict=True)))).write_csv("secret/tastes.csv")


@pytest.mark.parametrize("kind", KINDS)
def test_every_page_counts_the_rows_of_a_frame(kind):
    assert re.match("a table of [49]00 rows", origin(result_of(kind).to_html()))


def test_the_explanation_of_a_comparison_names_the_call_of_the_comparison():
    change = result_of("comparison")
    assert origin(change.explanation.to_html()) == origin(change.to_html())


def test_a_file_is_named_without_its_folder_and_with_the_options_that_change_the_result():
    file = rankwise.scan_table(Path("secret/may.csv").resolve(), decimal=".")
    ex = rankwise.explain(file, score="risk", exclude={"left", "later"}, alpha=0.05, n_jobs=1)
    given = "may.csv with decimal='.' score='risk' exclude={'later', 'left'}"
    rankwise.save(ex, "saved")
    assert origin(ex.to_html()) == origin(rankwise.load("saved").to_html()) == given


def test_values_for_each_row_are_counted_and_a_model_is_only_named():
    texts = [f"private words {k % 3}" for k in range(400)]
    ranker, groups = rankwise.PairwiseRanker(), CUSTOMERS["customer"].to_list()
    result = rankwise.evaluate(ranker, texts, Y, groups=groups, repeats=1, folds=2, n_jobs=1)
    assert origin(result.to_html()).endswith("400 rows with repeats=1 folds=2 groups=<400 values>")
    ex = rankwise.explain(
        CUSTOMERS.drop("risk", "later"), target="left", model=rankwise.ScorecardClassifier(2)
    )
    assert "model=<ScorecardClassifier> target='left'" in origin(ex.to_html())


@pytest.mark.parametrize(
    ("command", "unnamed"),
    [
        ("explain may.csv --score risk --id customer", "--why 1007-KXQZW --n-jobs 1"),
        ("compare may.csv --id customer --before risk --after later --all-rows", "--n-jobs 2"),
        ("evaluate tastes.csv --labels a,b,c,d --method pairwise --repeats 1", "--n-jobs 1"),
        ("segments tastes.csv --labels a,b,c,d --max-length 1", "--format json"),
        ("leaderboard tastes.csv --no-group --elo 1000 --labels a,b,c,d", "--versus a"),
        ("consensus tastes.csv --labels a,b,c,d --header", "--out order.csv"),
    ],
)
def test_a_command_names_its_flags_and_saves_the_same_bytes_however_it_runs(command, unnamed):
    name, file, *flags = command.split()
    typed = [name, f"secret/{file}", *flags]
    assert cli.run([*typed, "--save", "one", "--report", "page.html", *unnamed.split()]) == 0
    assert cli.run([*typed, "--save", "two"]) == 0
    assert Path("one").read_bytes() == Path("two").read_bytes()
    for page in (Path("page.html").read_text("utf-8"), rankwise.load("one").to_html()):
        assert origin(page) == f"{file} with {' '.join(flags)}"


def test_a_page_advises_flags_only_if_a_command_made_it():
    Path("votes.csv").write_text("winner,loser\n" + "a,b\nb,c\nc,b\n" * 5)
    assert cli.run(["leaderboard", "votes.csv", "--report", "page.html"]) == 0
    assert "<code>--prior" in Path("page.html").read_text("utf-8")
    assert "<code>prior=" in rankwise.leaderboard("votes.csv").to_html()
