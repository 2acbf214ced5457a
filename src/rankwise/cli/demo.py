"""Explain a real ranked table, which ships inside scikit-learn."""

from argparse import ArgumentParser, Namespace

import rankwise
from rankwise.cli.explain import show_table
from rankwise.cli.output import say_notes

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


def add_flags(parser: ArgumentParser) -> None:
    """The demo has none."""


def run(args: Namespace) -> None:
    import polars as pl
    from sklearn.datasets import load_diabetes

    features, progression = load_diabetes(return_X_y=True, scaled=False)
    patients = pl.DataFrame(features, _DIABETES_COLUMNS).with_columns(progression=progression)
    ex = rankwise.explain(patients, score="progression", top=0.1, progress=True)
    print(
        "Diabetes patients (Efron et al., 2004), and how far the disease went in a year.\n",
        flush=True,
    )
    show_table(ex)
    say_notes(ex.notes)
