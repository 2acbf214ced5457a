"""What the caller asks to have explained, as given and then as the table spells it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.explanation.inputs.ranking import Kind
from rankwise.explanation.inputs.roles import Roles, assign_roles
from rankwise.explanation.inputs.settings import Settings
from rankwise.reading.layout.names import find_column


@dataclass(frozen=True)
class Plan:
    kind: Kind
    ranked_by: str | None  # The column, unless it is an array, a model or the order of the rows.
    target: str | None
    positive: Any
    roles: Roles
    settings: Settings


@dataclass(frozen=True)
class Question:
    """The options of `explain` that name columns, or stand in for one."""

    score: Any
    rank: Any
    model: Any
    target: str | None
    positive: Any
    id: str | None
    group: str | None
    columns: Any
    exclude: Any
    categorical: Any

    def __post_init__(self) -> None:
        if self.score is not None and self.rank is not None:
            raise InputError("Give `score` (high is the top) or `rank` (low is the top), not both.")
        if self.model is not None and self.given is not None:
            raise InputError(f"Give `model` or `{self.kind}`, not both: each is a ranking.")
        if self.positive is not None and self.target is None and self.model is None:
            raise InputError(
                "`positive` is a value of the outcome, so name that column in `target`."
            )

    @property
    def given(self) -> Any:
        """The score or the rank."""
        return self.score if self.rank is None else self.rank

    @property
    def kind(self) -> Kind:
        return "position" if self.given is None else "score" if self.rank is None else "rank"

    @property
    def needs_model(self) -> bool:
        return self.given is None and (self.model is not None or self.target is not None)

    def plan(self, names: list[str], settings: Settings) -> Plan:
        """For a table whose columns have these `names`."""
        is_named = np.isscalar(self.given)
        ranked_by = find_column(self.given, names, option=self.kind) if is_named else None
        target = None if self.target is None else find_column(self.target, names, option="target")
        roles = assign_roles(
            names,
            [ranked_by, target],
            id=self.id,
            group=self.group,
            columns=self.columns,
            exclude=self.exclude,
            categorical=self.categorical,
            bins=settings.bins,
        )
        return Plan(self.kind, ranked_by, target, self.positive, roles, settings)
