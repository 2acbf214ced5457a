"""Explain a ranked table, predict rankings and make a leaderboard, with no file of your own."""

from argparse import Namespace
from pathlib import Path

import rankwise
from rankwise.cli.flags import Command
from rankwise.cli.messages import advising_for, print_notes
from rankwise.cli.output import check_outputs, write_output, write_view
from rankwise.cli.parser import build_parser

HELP_ORDER = 70

_DIABETES_COLUMNS = [
    "age",
    "sex",
    "body mass index",
    "blood pressure",
    "total cholesterol",
    "LDL",
    "HDL",
    "cholesterol / HDL",
    "log triglycerides",
    "blood sugar",
]


def add_flags(parser: Command) -> None:
    about = "where to write the report; default rankwise-demo.html"
    parser.add_argument("--report", type=Path, default=Path("rankwise-demo.html"), help=about)


def run(args: Namespace) -> None:
    check_outputs(args)
    _explain_diabetes(args.report)
    _predict_wine()
    _rank_from_votes()
    _say(f"\nThe patients' report is in {args.report}: open it in a browser.")


def _say(text: str) -> None:
    write_output(f"{text}\n", None)


def _explain_diabetes(report: Path) -> None:
    import polars as pl
    from sklearn.datasets import load_diabetes

    features, progression = load_diabetes(return_X_y=True, scaled=False)
    patients = pl.DataFrame(features, _DIABETES_COLUMNS).with_columns(progression=progression)
    ex = rankwise.explain(patients, score="progression", top=0.1, progress=True)
    _say(
        "1. Explain a ranked list (rankwise explain)\n"
        "Diabetes patients (Efron et al., 2004), and how far the disease went in a year.\n"
    )
    write_view(ex._view)
    print_notes(ex.notes)
    command = build_parser().parse_args(["explain", "-"]).parser  # The report advises its flags.
    with advising_for(command):
        ex.to_html(report)


def _predict_wine() -> None:
    import polars as pl
    from sklearn.datasets import load_wine

    data = load_wine()
    X = pl.DataFrame(data.data, [name.replace("_", " ") for name in data.feature_names])
    X = X.rename({"od280/od315 of diluted wines": "OD280/OD315"})
    cultivars = ["Barolo", "Grignolino", "Barbera"]
    Y = pl.DataFrame(rankwise.from_naive_bayes(data.data, data.target), cultivars)
    is_new = pl.int_range(pl.len()) % 5 == 0
    ranker = rankwise.PairwiseRanker().fit(X.filter(~is_new), Y.filter(~is_new))
    new = X.filter(is_new)
    chances, listed = ranker.predict_best(new), ranker.predict_shortlist(new, confidence=0.9)

    _say(
        "\n2. Predict a ranking for each row (rankwise fit, rankwise predict)\n"
        "Wines (Forina et al.), each with three cultivars as naive Bayes ranks them.\n\n"
        f"Kendall's tau on {len(new)} wines that were held out: "
        f"{ranker.score(new, Y.filter(is_new)):.2f} (1 is the true order)"
    )
    by_sureness = chances.max(axis=1).argsort().tolist()
    for title, row in (
        ("A typical wine", by_sureness[len(new) // 2]),
        ("The hardest wine", by_sureness[0]),
    ):
        order = (-chances[row]).argsort()
        best, shortlist = cultivars[order[0]], [cultivars[j] for j in order if listed[row, j]]
        reasons = ranker.why(new[row], label=best).select("feature", "value").rows()
        _say(
            f"\n{title}: {best} first, with probability {min(chances[row].max(), 0.99):.0%}\n"
            f"  90% shortlist: {', '.join(shortlist)}\n"
            f"  Because: {', '.join(f'{name} = {value}' for name, value in reasons)}"
        )


def _rank_from_votes() -> None:
    import numpy as np
    import polars as pl

    names = np.array(["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel"])
    strengths, n_votes = np.array([1.0, 0.9, 0.2, 0.0, -0.1, -1.0]), 900
    rng = np.random.default_rng(0)
    left, right = rng.random((n_votes, len(names))).argsort(axis=1).T[:2]
    left_wins = rng.logistic(size=n_votes) < strengths[left] - strengths[right]
    winners = np.where(left_wins, left, right)
    votes = pl.DataFrame({"left": names[left], "right": names[right], "winner": names[winners]})
    _say(
        "\n3. Make a leaderboard from votes (rankwise leaderboard)\n"
        "Simulated votes between six made-up chatbots, whose true order is alphabetical.\n"
    )
    write_view(rankwise.leaderboard(votes, pairs=("left", "right", "winner"))._view)
