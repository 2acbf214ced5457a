"""All that an explanation or a fitted model gives, as data that JSON can hold.

The names of the keys matter: `compare.py` lists those whose wording may change.
"""

import re
from collections.abc import Callable
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import polars as pl

import rankwise

PREDICTIONS = (
    "predict",
    "predict_pairwise",
    "predict_reliability",
    "predict_tiers",
    "predict_best",
    "predict_shortlist",
    "predict_scores",
    "predict_mallows",
    "predict_interval",
    "predict_proba",
    "predict_points",
    "predict_ranking",
    "decision_function",
)


def plain(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case pl.DataFrame():
            return {"names": value.columns, "columns": {one.name: plain(one) for one in value}}
        case pl.Series():
            return {"type": str(value.dtype), "values": plain(value.to_list())}
        case np.ndarray():
            return {"type": value.dtype.kind, "values": value.tolist()}
        case np.generic():
            return value.item()
        case date() | time() | timedelta():
            return repr(value)
    raise TypeError(f"A {type(value).__name__} cannot be recorded.")


def refusal(function: Callable[..., Any], *arguments: Any, **options: Any) -> dict[str, Any]:
    """The error of a call that is expected to refuse its input."""
    try:
        function(*arguments, **options)
    except rankwise.RankwiseError as error:
        return {"error": type(error).__name__, "message": str(error)}
    return {"error": None}


def sample(n_rows: int, size: int) -> np.ndarray:
    """The numbers of at most `size` rows, in an order that is random but always the same."""
    return np.random.default_rng(0).permutation(n_rows)[:size]


def of_page(page: str) -> dict[str, Any]:
    return {"report": page, "warnings": re.findall(r'class="warning">(.*?)</p>', page, re.S)}


def of_explanation(ex: Any, rows: pl.DataFrame) -> dict[str, Any]:
    """`rows` are given to `apply`, and the first few to `why` as records."""
    as_dict = ex.to_dict()
    whys = [ex.why(record) for record in rows.head(3).to_dicts()]
    if ex.ends is not None:
        whys += [ex.why(ex.ends["id"][row]) for row in (0, -1)]
    return {
        "rules": ex.rules,
        "summary": ex.summary,
        "ends": ex.ends,
        "histograms": ex.histograms,
        "portraits": [ex.portrait("top"), ex.portrait("bottom")],
        "why": [why.to_dict() | {"printed": str(why)} for why in whys],
        "apply": ex.apply(rows),
        "notes_on": ex.notes_on(rows),
        "notes": ex.notes,
        "auc": ex.auc,
        "to_dict": as_dict | {"rules": as_dict["rules"][:200], "n_rules": len(as_dict["rules"])},
        "printed": f"{ex!r}\n{ex}",
        **of_page(ex.to_html()),
    }


def of_model(model: Any, X: Any) -> dict[str, Any]:
    outputs = {name: getattr(model, name)(X) for name in PREDICTIONS if hasattr(model, name)}
    if isinstance(model, rankwise.ScorecardClassifier):
        outputs["card"] = str(model)
    return outputs | {"labels": getattr(model, "label_names_", None)}
