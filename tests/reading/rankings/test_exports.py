"""Rankings as elections, forms, survey tools and benchmarks export them."""

import csv
import io

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import InputError
from rankwise.rankings.matrix import format_orders


def orders(found):
    return format_orders(found.Y, found.labels)


def codes(found):
    return [note.code for note in found.notes]


def warnings(found):
    return [note.code for note in found.notes if note.severity == "warning"]


def as_csv(rows):
    csv.writer(out := io.StringIO(), lineterminator="\n").writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("ballots_cast_votes.csv", {"choices": "choice*", "unlisted": "last"}, "Ben>Ada>Cy"),
        ("ballots_counted.txt", {}, "Ben>Ada>Cy"),
        ("form_grid.csv", {"labels": "Rank*"}, "Park>Hall>Roof"),
        ("form_semicolons.csv", {"ranking": "Rank the drinks"}, "Tea>Coffee>Juice"),
        ("survey_three_headers.csv", {"labels": "Q1*"}, "Price>Speed>Support"),
        ("models_as_rows.csv", {"labels_in": "model", "best": "high"}, "beta>alpha>gamma"),
    ],
)
def test_each_sample_export_gives_its_consensus(data, name, options, expected):
    if not (path := data.parent / "cases" / name).exists():
        pytest.skip("the sample exports are not beside the data sets")
    found = rankwise.read_rankings(path, **options)
    ranking = rankwise.consensus(found.Y, sample_weight=found.weights).ranking
    assert format_orders([ranking], found.labels) == [expected]
    assert not set(warnings(found)) - {"feature-names-rows"}


@pytest.mark.parametrize(
    ("under", "over"),
    [
        ("undervote", "overvote"),
        ("$UNDERVOTE", "$OVERVOTE"),
        ("Under Vote", "Over-Vote"),
        ("skipped", "spoiled"),
        ("(blank)", "Invalid"),
        ("under", "over"),
    ],
)
def test_marks_are_no_candidates_and_a_repeated_name_counts_first(read, under, over):
    rows = ["Jo,Al,Mo", f"Al,{under},{under}", f"{over},Mo,Jo", "Mo,Mo,Al", f"Jo|Mo,{under},Al"]
    found = read("\n".join(["rank1,rank2,rank3", *rows]))
    assert orders(found) == ["Jo>Al>Mo", "Al", "Mo>Jo", "Mo>Al", "Jo=Mo>Al"]
    assert found.Y.row(4) == (3, 1, 1)
    notes = {note.code: note for note in found.notes}
    assert f"{under!r} in 3 cells" in notes["ballot-marks-skipped"]
    assert "(1 row)" in notes["repeated-choices"]
    assert "(1 cell)" in notes["choices-tied"]


def test_words_that_may_be_candidates_are_kept_with_a_note(read):
    found = read("first,second\nSkip,Jo\nJo,Write-in\nJo,Skip\n")
    assert found.labels == ["Jo", "Skip", "Write-in"]
    assert {"marker-read-as-label", "write-ins-read-as-label"} <= set(codes(found))


def test_an_unknown_mark_that_rows_repeat_gets_a_warning(read):
    found = read("first,second,third\nJo,leer,leer\nAl,leer,leer\nJo,Al,leer\n")
    assert warnings(found) == ["marker-read-as-label"]


def test_a_choice_is_a_tie_only_if_its_parts_are_labels(read):
    text = "first,second\nR|S,fish\nfish/rice,R|S\nrice,fish\n"
    assert set(read(text).labels) == {"R|S", "fish", "fish/rice", "rice"}
    assert warnings(read(text)) == ["list-read-as-label"]
    assert orders(read(text, joined="tie"))[1] == "fish=rice>R=S"
    assert "a|b" in read("first,second\na|b,c\na,b\n", joined="label").labels


def test_choices_are_sorted_by_the_number_that_differs(read):
    found = read("Choice 2 of 2,Choice 1 of 2\na,b\nc,a\n", choices="Choice*")
    assert orders(found) == ["b>a", "a>c"]


@pytest.mark.parametrize("header", ["", "vote\n", "# An election\n\n"])
@pytest.mark.parametrize(
    "line",
    [
        *("{o} * {n}", "{o}*{n}", "{o} ^{n}", "{o} x{n}", "{o} ({n})", "{o}: {n}"),
        *("{n}: {o}", "{n}:{o}", "{n} {o}", "{n} * {o}", "{n}x {o}", "{n} voters: {o}"),
    ],
)
def test_a_count_beside_a_ballot_is_its_weight(read, header, line):
    ballots = {"Jo > Al = Mo": 5, "Mo > Jo > Al": 14, "Al": 2}
    found = read(header + "\n".join(line.format(o=o, n=n) for o, n in ballots.items()))
    assert orders(found) == ["Jo>Al=Mo", "Mo>Jo>Al", "Al"]
    assert found.weights.tolist() == [5, 14, 2]
    assert found.X.is_empty()
    assert not warnings(found)


@pytest.mark.parametrize(
    "text",
    [
        "7 Up > Cola\nCola > 7 Up",
        "7 Up > Cola\n7 Up > Tonic",
        "x > x^2\nx^2 > x",
        "Base > Model 3\nBase > Model 4",
        "2*4 > 2*6\n2*6 > 2*4",
        "9:30 > 10:30\n10:30 > 9:30",
    ],
)
def test_a_number_that_belongs_to_a_label_is_no_count(read, text):
    found = read("vote\n" + text)
    assert found.weights is None
    assert orders(found) == text.replace(" > ", ">").split("\n")


def test_numbers_that_may_only_number_the_lines_get_a_warning(read):
    assert warnings(read("1: a>b\n2: b>a\n3: a>b\n")) == ["counts-number-lines"]
    assert "count-read-as-label" in warnings(read("vote\n1. a>b\n2. b>a\n"))


def test_the_condorcet_election_format_follows_its_parameters(read):
    head = "# Ours\n#/Candidates: Jo ; Al ; Mo\n"
    votes = "\nnorth, post || Mo > Jo ^3 * 2 # late\nAl\n/EMPTY/ * 4\n"
    found = read(head + "#/Weight allowed: true\n" + votes)
    assert orders(found) == ["Mo>Jo>Al", "Al>Jo=Mo", ""]
    assert found.weights.tolist() == [6, 1, 4]
    found = read(head + "#/Implicit Ranking: false\n" + votes)
    assert orders(found) == ["Mo>Jo", "Al", ""]
    assert found.weights.tolist() == [2, 1, 4]
    assert warnings(found) == ["ballot-weights-ignored"]


@pytest.mark.parametrize(
    "name", ["Rank them [{}]", "Rank them - {}", "Rank them: {}", "Rank them ({})"]
)
@pytest.mark.parametrize(
    "places",
    [
        ("1", "2", "3"),
        ("1st", "2nd", "3rd"),
        ("First choice", "SECOND CHOICE", "Last choice"),
        ("Rank 1", "Rank 2", "Rank 3"),
        ("Choice #1", "Choice #2", "Choice #3"),
        ("1 (most wanted)", "2", "3 (least wanted)"),
    ],
)
def test_a_grid_names_its_labels_by_the_part_that_differs(read, name, places):
    one, two, three = places
    header = ["who", *map(name.format, ["Red wine", "Red tea", "Red ale [new]"])]
    rows = [header, ["p", two, one, three], ["q", one, "Not ranked", two]]
    assert orders(read(as_csv(rows), labels="Rank*")) == [
        "Red tea>Red wine>Red ale [new]",
        "Red wine>Red ale [new]",
    ]


@pytest.mark.parametrize("labels", [None, "Rank them", "Rank them [*]"])
def test_a_grid_is_found_by_its_question(read, labels):
    found = read("age,Rank them [a],Rank them [b]\n30,2nd,1st\n40,1st,2nd\n", labels=labels)
    assert (orders(found), found.X.columns) == (["b>a", "a>b"], ["age"])


@pytest.mark.parametrize("options", [{}, {"labels": "Rank*"}, {"choices": "Rank*"}])
def test_a_grid_may_have_a_column_for_each_place(read, options):
    text = "Rank them [Second choice],Rank them [First choice]\na,b\nc,a\n"
    assert orders(read(text, **options)) == ["b>a", "a>c"]


@pytest.mark.parametrize("cells", ["5 stars,1 star", "5 - most liked,1 - least liked"])
def test_words_that_may_be_scores_need_a_direction(read, cells):
    with pytest.raises(InputError, match="position or a score"):
        read(f"a,b\n{cells}\n", labels="a,b")
    assert orders(read(f"a,b\n{cells}\n", labels="a,b", best="high")) == ["a>b"]


@pytest.mark.parametrize(
    "names", [["L1", "L2"], ["rank_a", "rank_b"], ["Llama [7B]", "Llama [13B]"], ["y[0]", "y[1]"]]
)
def test_labels_that_are_no_question_keep_their_names(read, names):
    assert read(as_csv([names, [1, 2], [2, 1]]), labels="*").labels == names


@pytest.mark.parametrize(
    ("sign", "end"), [(";", ";"), (";", ""), ("; ", ""), ("|", ""), ("\n", "")]
)
@pytest.mark.parametrize("ranking", ["Rank them", None])
def test_an_option_in_a_list_may_hold_any_sign(read, sign, end, ranking):
    options = ["Cost > 10", "E=mc2, roughly", "{x} * 5"]
    answers = [sign.join(order) + end for order in (options, options[::-1], options)]
    found = read(as_csv([["n", "Rank them"], *enumerate([*answers, ""], 5)]), ranking=ranking)
    np.testing.assert_array_equal(found.Y[options], [[1, 2, 3], [3, 2, 1], [1, 2, 3], [np.nan] * 3])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["hot; sweet;cold;", "cold;hot; sweet;"], ["hot; sweet>cold", "cold>hot; sweet"]),
        (["a;b;", "b;a;c;", "c;"], ["a>b", "b>a>c", "c"]),
        (["a, b", "b, a, c"], ["a>b", "b>a>c"]),
        (["a > 5;b = 2;c", "c;a > 5"], ["a > 5>b = 2>c", "c>a > 5"]),
        (["1. a, 2. b", "1. b, 2. a"], ["a>b", "b>a"]),
        (['["a", "b"]', '["b", "a"]'], ["a>b", "b>a"]),
        (["a>b;", "b>a;"], ["a>b", "b>a"]),
        (["a>{b,c}", "{b,c}>a"], ["a>b=c", "b=c>a"]),
    ],
)
def test_lists_are_read_best_first(cells, expected):
    assert orders(rankwise.read_rankings(pl.DataFrame({"q": cells}), ranking="q")) == expected


def test_lists_that_may_be_no_orders_get_a_warning_or_an_error():
    def read(*cells):
        return rankwise.read_rankings(pl.DataFrame({"q": cells}), ranking="q")

    assert "lists-in-one-order" in warnings(read("a;b", "a;b;c", "b;c"))
    assert warnings(read("2;1;3", "3;1;2")) == ["listed-numbers-read-as-labels"]
    with pytest.raises(InputError, match="holds no order"):
        read("a:2;b:1", "a:1;b:2")
    with pytest.raises(InputError, match="Row 2 of 'q' repeats the label 'b'"):
        read("a;b;", "b;a;b;")


CODES = ["ResponseId", "Q1_1", "Q1_2", "Q1_2_TEXT", "Q10"]
TEXTS = [
    "Response ID",
    "Rank - all - Size",
    "Rank - all - Other",
    "Rank - all - Other - Text",
    "Age",
]
IMPORTS = [f'{{"ImportId":"{code}"}}' for code in CODES]
ANSWERS = [["R_a", 2, 1, "hue", 31], ["R_b", 1, 2, "", 45]]


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ([CODES, TEXTS, IMPORTS], "Q1*"),
        ([CODES, TEXTS, IMPORTS], None),
        ([CODES, TEXTS], "Q1*"),
        ([CODES, TEXTS], "Rank*"),
        ([CODES, TEXTS, [], IMPORTS], "Q1*"),
        ([["My survey"], CODES, TEXTS, IMPORTS], "Q1*"),
        ([CODES, ["Response ID", "Size", "Other", "Text", "Age"]], "Q1*"),
        (
            [
                ["Respondent ID", "Rank all", "", "Why", "Age"],
                ["", "Size", "Other", "", "Response"],
            ],
            "Rank*",
        ),
    ],
)
def test_a_survey_header_of_several_rows_names_the_labels(read, header, labels):
    found = read(as_csv(header + ANSWERS), labels=labels)
    assert orders(found) == ["Other>Size", "Size>Other"]
    assert found.X.to_series(-1).to_list() == [31, 45]
    assert "survey-header" in codes(found)


def test_a_first_answer_is_not_taken_for_a_second_header(read):
    found = read("who,Q1_1,Q1_2\nJo,Team - A,Team - B\nAl,Team - B,Team - C\n", choices="Q1*")
    assert found.Y.height == 2


RESULTS = """#,model,maker,maths,code,chat,Average
1,big,Acme,80.0%,**61.0** ,70 ± 2,70.3
2,mid,Acme,60.0%,-,80 ± 1,70.0
3,tiny,Bolt,70.0%,30.0,OOM,50.0
"""


def test_rows_may_be_labels_and_columns_rankings(read):
    found = read(RESULTS, labels_in="Model", best="high")
    assert orders(found) == ["big>tiny>mid", "big>tiny", "mid>big>tiny"]
    assert found.ids.to_list() == ["maths", "code", "chat"]
    assert codes(found).count("summary-column-unused") == 2
    assert not warnings(found)


@pytest.mark.parametrize(("best", "order"), [("low", "b>c>a"), ("high", "c>b>a")])
@pytest.mark.parametrize("word", ["OOM", "Time-out", "T/O", "DNF"])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("m,t\na,{}\nb,1.5\nc,7\n", {"labels_in": "m"}),
        ("a,b,c\n{},1.5,7\n", {"labels": "a,b,c"}),
        ("a,b,c\n{},1.5,7\n", {"scores": "a,b,c"}),
        ("p,m,t\nx,a,{}\nx,b,1.5\nx,c,7\n", {"long": "p,m,t"}),
    ],
)
def test_a_failure_in_place_of_a_score_comes_last(read, text, options, word, best, order):
    assert orders(read(text.format(word), best=best, header=True, **options)) == [order]


def test_the_spread_of_a_result_is_no_ranking(read):
    text = "m,quiz,quiz_stderr,code_mean,code_std,en_de,en_se\nx,9,1,5,1,9,9\ny,8,2,8,2,8,8\n"
    found = read(text, labels_in="m", best="high")
    assert found.ids.to_list() == ["quiz", "code_mean", "en_de", "en_se"]


def test_a_column_that_is_not_proved_a_summary_is_kept_with_a_warning(read):
    text = "model,a,b,overall,loss\nx,1.5,2.5,9,0.1\ny,2.5,3.5,1,0.2\n"
    found = read(text, labels_in="model", best="high")
    assert warnings(found) == ["column-may-be-no-ranking", "column-may-be-reversed"]
    assert orders(read(text, labels_in="model", best="low", exclude="overall,loss")) == ["x>y"] * 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("m,a\nx,7.1\ny,8.2\n", {}, 'Give `best="high"`'),
        ("m,a\nx,1\nx,2\n", {}, "'x' in more than one row"),
        ("m,a\nx,1\ny,2\nz,oops\n", {}, "'oops' in row 3.*`exclude`"),
        ("m,a\nx,p\ny,q\n", {}, "needs a column of numbers"),
        ("m,a\nx,1\ny,2\n", {"weight": "a"}, "`weight` does not apply"),
    ],
)
def test_a_fault_in_a_table_of_labels_is_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, labels_in="m", **options)


def test_separate_orders_in_an_xarff_cell_become_rows_of_one_group(read):
    text = "@relation r\n@attribute x numeric\n@attribute L RANKING {L1,L2,L3,L4}\n@data\n"
    text += "7,L1>L2|L3>L4\n8,?\n9,'L4>L1'\n"
    found = read(text)
    assert orders(found) == ["L1>L2", "L3>L4", "", "L4>L1"]
    assert (found.X["x"].to_list(), found.groups.to_list()) == ([7, 7, 8, 9], [1, 1, 2, 3])
    with pytest.raises(InputError, match="Drop `unlisted`"):
        read(text, unlisted="last")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('3 1\n-2\n4 1 3 0\n2 3=1 0\n1 0\n0\n"Jo"\n"Al"\n"Mo"\n"Chair"\n', "BLT"),
        ("3\n1,Jo \n2,Al \n3,Mo \n6,6,2\n4,1,2,3\n2,3,{1,2}\n", "PrefLib's old layout"),
        ("# Chair\n=J:[Jo Li]\n=A:[Al Wu]\n4:J>A\n", "ABIF"),
        ("4: Jo/5 > Al/2\n3: Al/5 > Jo/0\n", "ABIF"),
        ('{"title": "Chair"}\n4:Jo>Al\n', "ABIF"),
        ('{"CVR": [{"@type": "CVR.CVR"}], "@type": "CVR.CastVoteRecordReport"}', "NIST"),
        ('<?xml version="1.0"?>\n<CastVoteRecordReport xmlns="x"/>', "NIST"),
        ('{"Version":"5","ElectionId":"x","Sessions":[{"TabulatorId":1}]}', "Dominion's JSON"),
        ("Vote,5.2\n,,Mayor\n,,Jo(1)\nCvrNumber,TabulatorNum,\n1,1,0\n", "Dominion's CSV"),
        ('<?xml version="1.0"?>\n<Cvr><Contests/></Cvr>', "Hart"),
        ("META\nkey;value\nbudget;10\n", "Pabulib"),
        ("Tally sheet\n\nV: 12-\tjo\nV: 213\tal\n", "Debian"),
    ],
)
def test_another_ballot_format_is_refused_by_its_name(read, text, name):
    with pytest.raises(InputError, match=f"{name}.*does not read"):
        read(text)


@pytest.mark.parametrize("text", ["5:a>b\n4:a>c\n", "a>b*5\na>c*4\n", "5 a>b\n4 a>c\n"])
def test_a_count_is_found_beside_a_label_that_never_moves(read, text):
    found = read(text)
    assert (orders(found), found.weights.tolist()) == (["a>b", "a>c"], [5, 4])


@pytest.mark.parametrize("count", ["-2", "five", "1.200"])
def test_a_count_that_is_not_clear_is_an_error(read, count):
    with pytest.raises(InputError, match=r"count of the ballot .* is not clear"):
        read(f"a > b * 4\nb > a * {count}\n")


def test_a_file_may_hold_only_a_column_of_lists(read):
    assert orders(read("Drinks\na;b;c;\nc;a;b;\n", ranking="Drinks")) == ["a>b>c", "c>a>b"]


def test_an_ambiguous_date_matters_only_if_it_is_a_feature(read):
    text = "Start,End,q\n3/1/25 9:00,3/1/25 9:05,a;b;\n3/2/25 9:00,3/2/25 9:05,b;a;\n"
    assert orders(read(text, ranking="q", features=False)) == ["a>b", "b>a"]
    with pytest.raises(InputError, match="date_order"):
        read(text, ranking="q")
