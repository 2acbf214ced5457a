"""Derive from scikit-learn's `BaseEstimator` without importing scikit-learn first.

That import takes longer than all else that loads a model and predicts a row, and neither needs it.
So `SklearnBase` starts on a stand-in, and moves to `BaseEstimator` the moment that anyone imports
that class. Code that has scikit-learn at hand therefore sees only ordinary estimators, and the use
of an inherited attribute, such as `get_params`, imports it.
"""

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING, Any

_MODULE = "sklearn.base"


class _Inherited:
    """An attribute that an estimator has once it derives from `BaseEstimator`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Any:
        _derive_from(import_module(_MODULE))
        return getattr(owner if instance is None else instance, self.name)


class _StandIn:
    get_params = _Inherited()
    set_params = _Inherited()
    get_metadata_routing = _Inherited()
    set_fit_request = _Inherited()
    set_score_request = _Inherited()
    _repr_html_ = _Inherited()
    _repr_mimebundle_ = _Inherited()
    __dir__ = _Inherited()
    __repr__ = _Inherited()
    __sklearn_clone__ = _Inherited()
    __sklearn_tags__ = _Inherited()

    def __init_subclass__(cls, **options: Any) -> None:
        """A user's own subclass may reach any attribute through `super()`, so it does not wait."""
        super().__init_subclass__(**options)
        if not cls.__module__.startswith("rankwise."):
            _derive_from(import_module(_MODULE))


if TYPE_CHECKING:
    from sklearn.base import BaseEstimator as SklearnBase
else:

    class SklearnBase(_StandIn):
        """scikit-learn's `BaseEstimator`, as soon as anyone could tell the difference."""


class _ImportWatcher:
    """Finds the module of `BaseEstimator` as Python would, and acts when it has been run."""

    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _MODULE else None
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_derive(module: ModuleType) -> None:
                run(module)
                _derive_from(module)

            spec.loader.exec_module = run_and_derive  # type: ignore[method-assign]
        return spec


def _derive_from(module: ModuleType) -> None:
    if SklearnBase.__bases__ == (_StandIn,):
        SklearnBase.__bases__ = (module.BaseEstimator,)
        for cls in _descendants(SklearnBase):
            super(cls, cls).__init_subclass__()  # type: ignore[arg-type] # Adds `set_fit_request`.


def _descendants(cls: type) -> Iterator[type]:
    children: list[type] = cls.__subclasses__()
    for child in children:
        yield child
        yield from _descendants(child)


if "sklearn" in sys.modules:
    _derive_from(import_module(_MODULE))
else:
    sys.meta_path.insert(0, _ImportWatcher())

__all__ = ["SklearnBase"]
