"""A fitted estimator around a ranker as plain data: its own few values, and the ranker's."""

import math
from typing import Any

from rankwise.core.errors import InputError
from rankwise.storage.rankers import pack_ranker, unpack_ranker

# Each class by its module, with the fitted attributes that it adds to its ranker's.
_STATE = {
    ("rankwise.rankers.conformal", "ConformalRanker"): ("n_calibration_", "reach_"),
    ("rankwise.rankers.multilabel", "MultiLabelClassifier"): ("label_names_",),
}


def is_wrapper(model: Any) -> bool:
    """Whether `model` is of exactly one of those classes. Asking does not import scikit-learn."""
    return (type(model).__module__, type(model).__name__) in _STATE


def pack_wrapper(model: Any) -> dict[str, Any]:
    """The data from which `unpack_wrapper` rebuilds `model`."""
    name = type(model).__name__
    if not hasattr(model, "ranker_"):
        raise InputError(f"This {name} is not fitted yet. Call fit before saving it.")
    parameters = model.get_params(deep=False)
    return {
        "class": name,
        "default_ranker": parameters.pop("ranker") is None,
        "parameters": parameters,
        "ranker": pack_ranker(model.ranker_),
        "state": {key: getattr(model, key) for key in _STATE[type(model).__module__, name]},
    }


def unpack_wrapper(content: dict[str, Any]) -> Any:
    """Rebuild a wrapper. Content that does not hold together raises a ValueError."""
    from sklearn.base import clone

    from rankwise.rankers.conformal import ConformalRanker
    from rankwise.rankers.multilabel import MultiLabelClassifier

    ranker, parameters = unpack_ranker(content["ranker"]), content["parameters"]
    state = content["state"]
    model: ConformalRanker | MultiLabelClassifier
    if content["class"] == "ConformalRanker":
        model = ConformalRanker(ranker if parameters["prefit"] else clone(ranker), **parameters)
        model.n_calibration_, model.reach_ = int(state["n_calibration_"]), float(state["reach_"])
        if math.isnan(model.reach_):
            raise ValueError("its reach is not a number")
    elif content["class"] == "MultiLabelClassifier":
        model = MultiLabelClassifier(None if content["default_ranker"] else clone(ranker))
        model.label_names_ = names = list(state["label_names_"])
        if len(names) + 1 != len(ranker.label_names_) or not all(isinstance(n, str) for n in names):
            raise ValueError("its labels are not valid")
    else:
        raise InputError(
            f"The file holds a {content['class']!r}, which this version does not know. "
            "Upgrade with: pip install --upgrade rankwise"
        )
    model.ranker_ = ranker
    return model
