"""`rankwise demo`."""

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


def demo() -> None:
    """Explain a real ranked table, which ships inside scikit-learn."""
    import polars as pl
    from sklearn.datasets import load_diabetes

    print("442 diabetes patients (Efron et al., 2004), and how far the disease went in a year.\n")
    features, progression = load_diabetes(return_X_y=True, scaled=False)
    patients = pl.DataFrame(features, _DIABETES_COLUMNS).with_columns(progression=progression)
    ex = rankwise.explain(patients, score="progression", top=0.1, progress=True)
    show_table(ex)
    say_notes(ex.notes)
