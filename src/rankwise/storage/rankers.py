"""A fitted ranker as plain data: its class's name, its parameters and its fitted attributes."""

import math
from dataclasses import asdict, is_dataclass
from importlib import import_module
from types import NoneType
from typing import Any, get_args

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.shapes import check_shape, fits, number
from rankwise.features.encoder import MAX_CATEGORIES, Column, Encoder, Kind
from rankwise.rankers.auto import LEARNERS
from rankwise.rankings.mallows.marginal import UNKNOWN, to_tiers
from rankwise.storage.parts import PARTS, check_arrays

# Kernels do not check bounds, so a loaded array must have its type and shape. A letter stands for
# the same size wherever it occurs: m labels, d encoded features, n rows, p pairs with a model.
_UTILITIES = {"coef_": ("float64", "md"), "intercept_": ("float64", "m"), "linked_": ("bool", "mm")}
_PAIRS = {"compared_": ("bool", "mm"), "coef_": ("float64", "pd"), "intercept_": ("float64", "p")}
_NEIGHBORS = {
    "offset_": ("float64", "d"),
    "scale_": ("float64", "d"),
    "prior_": ("float64", "mm"),
    "train_": ("float64", "nd"),
    "tiers_": ("int16", "nm"),
    "row_weights_": ("float64", "n"),
}

_OUT_OF_BAG = {"oob_pairwise_": ("float64", "nmm"), "oob_prediction_": ("int64", "nm")}

# The only classes that a file can name, each with its module and its arrays.
RANKERS: dict[str, tuple[str, dict[str, tuple[str, str]]]] = {
    "AutoRanker": (
        "rankwise.rankers.auto",
        {"slopes_": ("float64", "l"), "linked_": ("bool", "mm")},
    ),
    "ForestRanker": ("rankwise.rankers.forest", {}),
    "ConstraintRanker": ("rankwise.rankers.constraint", _UTILITIES),
    "LogLinearRanker": ("rankwise.rankers.loglinear", _UTILITIES),
    "MallowsNeighborsRanker": ("rankwise.rankers.neighbors", _NEIGHBORS),
    "PairwiseRanker": ("rankwise.rankers.pairwise", _PAIRS),
}
_COLUMN = {"name": str, "kind": str, "has_gaps": bool, "fill": number, "categories": tuple}
_ELSEWHERE = "Save it with joblib, or with skops."


def pack_ranker(ranker: Any) -> dict[str, Any]:
    """The data from which `unpack_ranker` rebuilds `ranker`."""
    name = type(ranker).__name__
    if name not in RANKERS or type(ranker).__module__ != RANKERS[name][0]:
        raise InputError(f"A {name} is not one of rankwise's own rankers. {_ELSEWHERE}")
    parameters = ranker.get_params(deep=False)
    for option, value in parameters.items():
        if callable(value) or hasattr(value, "fit") or isinstance(value, np.random.RandomState):
            raise InputError(
                f"This {name} cannot be saved, as its `{option}` is an object of your own, and a "
                f"saved model holds only plain data. {_ELSEWHERE}"
            )
    state = {key: value for key, value in sorted(vars(ranker).items()) if _is_fitted(key)}
    if "encoder_" not in state:
        raise InputError(f"This {name} is not fitted yet. Call fit before saving it.")
    encoder = state.pop("encoder_")
    return {
        "class": name,
        "parameters": parameters,
        "encoder": {"columns": list(map(asdict, encoder.columns)), "named": encoder.named},
        "state": {k: asdict(v) if is_dataclass(v) else v for k, v in state.items()},  # type: ignore[arg-type]
    }


def unpack_ranker(content: dict[str, Any]) -> Any:
    """Rebuild a ranker. Content that does not hold together raises a ValueError."""
    name = content["class"]
    if name not in RANKERS:
        raise InputError(
            f"The file holds a {name!r}, which this version does not know. "
            "Upgrade with: pip install --upgrade rankwise"
        )
    module, arrays = RANKERS[name]
    check_shape(content["encoder"], {"columns": [_COLUMN], "named": bool})
    check_shape(content["state"], {"label_names_": [str], "n_features_in_": int})
    check_shape(content["parameters"], {"estimator?": NoneType, "metric?": str})
    columns = tuple(Column(**column) for column in content["encoder"]["columns"])
    encoder, state = Encoder(columns, content["encoder"]["named"]), content["state"]
    _check_names(encoder, state)
    sizes = {"m": len(state["label_names_"]), "d": encoder.width, "l": len(LEARNERS)}
    if "compared_" in arrays:
        sizes["p"] = int(np.triu(state["compared_"]).sum())
    if content["parameters"].get("oob_score"):
        arrays, state["oob_score_"] = _OUT_OF_BAG, float(state["oob_score_"])
    check_arrays(state, arrays, sizes)
    state |= {key: rebuild(state[key], sizes) for key, rebuild in PARTS.get(name, {}).items()}
    if name == "MallowsNeighborsRanker":
        _check_neighbors(state)
    ranker = getattr(import_module(module), name)(**content["parameters"])
    vars(ranker).update(state, encoder_=encoder)
    return ranker


def _is_fitted(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


def _check_names(encoder: Encoder, state: dict[str, Any]) -> None:
    if len(state["label_names_"]) < 2 or not all(map(_is_fitted, state)):
        raise ValueError("a name is not valid")
    if not encoder.width or not state["n_features_in_"] == len(encoder.names) == len(
        set(encoder.names)
    ):
        raise ValueError("its columns do not add up")
    for column in encoder.columns:
        most = MAX_CATEGORIES if column.kind == "text" else 0
        known = column.kind in get_args(Kind) and not (column.kind == "empty" and column.has_gaps)
        known &= fits(list(column.categories), [str]) and len(column.categories) <= most
        if not known or not math.isfinite(column.fill):
            raise ValueError(f"its column {column.name!r} is not valid")


def _check_neighbors(state: dict[str, Any]) -> None:
    """Kernels use the tiers as indices, and divide by the weights."""
    tiers, weights, k = state["tiers_"], state["row_weights_"], state["n_neighbors_"]
    renumbered = to_tiers(np.where(tiers == UNKNOWN, np.nan, tiers))
    if not len(tiers) or (tiers != renumbered).any() or (weights <= 0).any():
        raise ValueError("its training rankings are not valid")
    if not ((state["prior_"] > 1e-30) & (state["prior_"] <= 1)).all():
        raise ValueError("its prior is not valid")
    known = state["weights_"] in ("uniform", "distance")
    known &= state["inference_"] in ("votes", "likelihood")
    if not known or type(k) is not int or k < 1:
        raise ValueError("its setting is not valid")
