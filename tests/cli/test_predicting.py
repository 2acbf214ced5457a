"""fit, predict, evaluate and the demo."""

import csv
import io
import json
from pathlib import Path

import pytest

import rankwise
from rankwise.cli.ranking_flags import METHODS

FIT = ("fit", "train.csv", "--id", "id", "--out", "model.rw")
BY_ORDER = ("--ranking", "order", "--exclude", "La,Lb,Lc")
BY_POSITIONS = ("--labels", "L*", "--exclude", "order")
EVALUATE = ("evaluate", "train.csv", "--id", "id", *BY_ORDER, "--n-jobs", 1, "--folds", 3)


@pytest.fixture(autouse=True)
def files(run):
    """Short rows rank a>b>c, and long ones c>b>a."""
    rows = [
        f"{i:03},{i / 10 - 2:.2f},{['07', 'x', ''][i % 3]},"
        + ("a>b>c,1,2,3" if i < 20 else "c>b>a,3,2,1")
        for i in range(40)
    ]
    Path("train.csv").write_text("\n".join(["id,length,kind,order,La,Lb,Lc", *rows]))
    Path("new.csv").write_text("Kind,note,length,id\n07,=1+1,-1.50,007\n07,NA,1.80,008\n")


@pytest.mark.parametrize("method", [*(m for m in METHODS if m != "scores"), "Neighbours"])
def test_each_method_predicts_and_the_input_stays_as_it_was_spelled(run, method):
    assert run(*FIT, *BY_ORDER, "--method", method).status == 0
    lines = run("predict", "model.rw", "new.csv").out.splitlines()
    assert [line.rsplit(",", 2)[0] for line in lines] == [
        "Kind,note,length,id,predicted_order,predicted_a,predicted_b,predicted_c",
        "07,'=1+1,-1.50,007,a>b>c,1,2,3",
        "07,NA,1.80,008,c>b>a,3,2,1",
    ]


def test_a_pattern_finds_the_labels_and_flags_reach_the_ranker(run):
    done = run(*FIT, *BY_POSITIONS, "--n-neighbors", 3, "--weights", "uniform")
    assert "3 labels: 'La', 'Lb', 'Lc'\n2 features: 'length', 'kind'" in done.out
    ranker = rankwise.load("model.rw")
    assert (ranker.n_neighbors, ranker.weights) == (3, "uniform")


def test_the_tiers_and_the_reliability_are_the_rankers(run):
    run(*FIT, *BY_ORDER, "--method", "pairwise")
    Path("new.csv").write_text("kind,length\nx,-2\nx,-0.05\n")
    rows = json.loads(run("predict", "model.rw", "new.csv", "--format", "json").out)["rows"]
    promised = rankwise.load("model.rw").predict_reliability(rankwise.read_table("new.csv").frame)
    assert [row["predicted_reliability"] for row in rows] == pytest.approx(promised, abs=0.001)
    assert [row["predicted_tiers"] for row in rows] == ["a>b>c", "a=b=c"]
    assert "=" not in run("predict", "model.rw", "new.csv", "--confidence", "50%").out


def test_it_warns_where_the_likeliest_label_is_not_the_one_to_choose(run):
    rows = [f"{k % 7},{600 if k % 5 == 0 else 1},2" for k in range(200)]
    Path("times.csv").write_text("\n".join(["size,risky,safe", *rows]))
    run("fit", "times.csv", "--scores", "risky,safe", "--best", "low", "--out", "model.rw")
    done = run("predict", "model.rw", "times.csv", "--shortlist", 0.9)
    row = next(csv.DictReader(done.out.splitlines()))
    assert (row["predicted_order"], row["predicted_best"]) == ("safe>risky", "risky")
    assert "In 200 rows, the label most likely to be best is not the first" in done.err


def test_a_shortlist_adds_three_columns_after_the_others(run):
    run(*FIT, *BY_ORDER, "--method", "pairwise")
    Path("new.csv").write_text("kind,length\nx,1.8\nx,0.05\n")
    flags = ("predict", "model.rw", "new.csv")
    plain, longer = run(*flags).out.splitlines(), run(*flags, "--shortlist", "90%").out.splitlines()
    assert [line.rsplit(",", 3)[0] for line in longer] == plain
    sure, unsure = csv.DictReader(longer)
    chances = rankwise.load("model.rw").predict_best({"kind": "x", "length": 1.8})
    assert (sure["predicted_best"], sure["predicted_shortlist"]) == ("c", "c")
    assert float(sure["predicted_best_probability"]) == round(chances.max(), 3)
    assert unsure["predicted_shortlist"].startswith(unsure["predicted_best"] + ">")


def test_fit_holds_out_the_groups_and_does_not_learn_from_their_column(run):
    assert run(*FIT, *BY_ORDER, "--method", "neighbors", "--group", "kind").status == 0
    ranker = rankwise.load("model.rw")
    assert ranker.groups_.tolist() == [row % 3 for row in range(40)]
    assert list(ranker.feature_names_in_) == ["length"]


def test_far_rows_get_one_note_and_no_reliability(run):
    run(*FIT, *BY_ORDER, "--method", "pairwise")
    Path("new.csv").write_text("kind,length\nx,-2\nx,9000\n")
    done = run("predict", "model.rw", "new.csv", "--format", "json")
    near, far = (row["predicted_reliability"] for row in json.loads(done.out)["rows"])
    assert (done.status, near > 0.8, far) == (0, True, 0)
    assert done.err.count("1 of 2 rows") == done.err.count("'length'") == 1


def test_a_label_keeps_its_name_beside_the_added_columns(run):
    Path("rows.csv").write_text("x,o\n1,tiers>order\n2,order>tiers\n")
    run("fit", "rows.csv", "--ranking", "o", "--method", "pairwise", "--out", "m")
    header = run("predict", "m", "rows.csv").out.splitlines()[0].replace("predicted_", "")
    assert header == "x,o,order_,order,tiers,tiers_,reliability"


def test_a_conformal_ranker_predicts_and_a_classifier_is_refused(run):
    saved = Path(__file__).parent.parent / "storage" / "format_1"
    Path("new.csv").write_text("town,age\nBath,30\n")
    assert ",milk>ale>tea," in run("predict", saved / "conformal.rankwise", "new.csv").out
    assert "holds no ranker" in run("predict", saved / "multilabel.rankwise", "new.csv").err


def test_earlier_predictions_are_kept(run):
    run(*FIT, *BY_ORDER)
    run("predict", "model.rw", "new.csv", "--out", "once.csv")
    done = run("predict", "model.rw", "once.csv", "--format", "json")
    row = json.loads(done.out)["rows"][0]
    assert (row["id"], row["predicted_c"], row["predicted2_c"]) == ("007", 3, 3)
    assert "predicted2_" in done.err


def test_a_label_cannot_run_as_a_formula(run):
    Path("train.csv").write_text(Path("train.csv").read_text().replace("La,", "@La,"))
    run(*FIT, "--labels", "*L?", "--exclude", "order")
    assert ",'@La>Lb>Lc," in run("predict", "model.rw", "new.csv").out


@pytest.mark.parametrize("target", ["model.rw", "new.csv"])
def test_predict_never_writes_over_what_it_reads(run, target):
    run(*FIT, *BY_ORDER)
    before = Path(target).read_bytes()
    assert run("predict", "model.rw", "new.csv", "--out", target).status == 2
    assert Path(target).read_bytes() == before


def test_a_missing_feature_is_named(run):
    run(*FIT, *BY_ORDER)
    Path("new.csv").write_text("kind,id\nx,1\n")
    done = run("predict", "model.rw", "new.csv")
    assert done.status == 2
    assert "'length'" in done.err


def test_evaluate_gives_the_same_figures_in_each_format(run):
    flags = (*EVALUATE, "--repeats", 1, "--method", "neighbors,pairwise", "--missing", "0,30%")
    data = json.loads(run(*flags, "--format", "json", "--curves", "curves.csv").out)
    rows = list(csv.DictReader(io.StringIO(run(*flags, "--format", "csv").out)))
    assert [(row["ranker"], row["missing"]) for row in rows] == [
        (method, rate) for method in ("neighbors", "pairwise") for rate in ("0.0", "0.3")
    ]
    assert [float(row["mean"]) for row in rows] == [row["mean"] for row in data["summary"]]
    assert f"{data['summary'][1]['mean']:.3f} ±" in run(*flags).out
    assert len(data["scores"]) == 12
    assert Path("curves.csv").read_text().startswith("ranker,missing,share,tau\n")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (FIT, "'order' holds orders, and so may 'La', 'Lb', 'Lc'"),
        ((*FIT, *BY_ORDER, "--method", "pairwize"), "Did you mean 'pairwise'?"),
        ((*FIT, *BY_ORDER, "--method", "pairwise,loglinear"), "rankwise evaluate"),
        ((*FIT, *BY_ORDER, "--method", "pairwise", "--weights", "uniform"), "neighbors only"),
        ((*FIT, *BY_ORDER, "--n-neighbors", 0), "--n-neighbors"),
        ((*FIT, *BY_ORDER, "--random-state", 1.5), "--random-state"),
        ((*FIT, *BY_ORDER, "--exclude", "length,kind"), "no column to learn from"),
        ((*FIT, *BY_ORDER, "--out", "train.csv"), "would write over"),
        (("predict", "train.csv", "new.csv"), "train.csv"),
        (("predict", "model.rw", "new.csv", "--confidence", 80), "--confidence"),
        (("predict", "model.rw", "new.csv", "--shortlist", 90), "--shortlist"),
        ((*FIT, *BY_ORDER, "--random-state", 2**32), "--random-state"),
        ((*EVALUATE, "--missing", 30), "from 0 to 1"),
        ((*EVALUATE, "--group", "kind", "--folds", 5), "3 groups cannot fill 5 folds"),
    ],
)
def test_bad_input_gets_one_message(run, args, message):
    done = run(*args)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 0)
    assert message in done.err


def test_the_demo_does_the_three_jobs_in_80_columns(run):
    out = run("demo").out
    assert out.index("body mass index >=") < out.index("Kendall's tau") < out.index("Alder")
    assert max(map(len, out.splitlines())) <= 80
    assert out.count("with probability") == out.count("shortlist: ") == out.count("Because: ") == 2


def test_the_rankings_cannot_also_be_set_aside(run):
    Path("rows.csv").write_text("x,order\n1,a>b\n2,b>a\n")
    done = run("fit", "rows.csv", "--ranking", "order", "--exclude", "order", "--out", "m")
    assert done.status == 2
    assert "'order' holds the rankings" in done.err
