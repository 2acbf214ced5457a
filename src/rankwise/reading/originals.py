"""The user's own spelling of a table, which SQL for that table has to use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Originals:
    """What reading changed. Each mapping is by the name that a column has after reading."""

    names: Mapping[str, str] = field(default_factory=dict)  # Only those that were tidied.
    # The columns that were stored as text: their cells, and row by row the values that they gave.
    texts: Mapping[str, tuple[pl.Series, pl.Series]] = field(default_factory=dict)
    is_text_file: bool = False  # Then a database chooses the types when it loads the file.
    is_partial: bool = False  # Whether `texts` has only some of the rows.

    @classmethod
    def of(
        cls,
        names: Mapping[str, str],
        stored: pl.DataFrame,
        typed: pl.DataFrame,
        *,
        is_text_file: bool = False,
    ) -> "Originals":
        """No data is copied or compared yet."""
        kept = set(typed.columns) if stored.height == typed.height else set()
        texts = {
            name: (stored[name], typed[name])
            for name, dtype in zip(stored.columns, stored.dtypes, strict=True)
            if isinstance(dtype, pl.String | pl.Categorical | pl.Enum) and name in kept
        }
        return cls(names, texts, is_text_file)

    def completed(self, joined: "Originals") -> "Originals":
        """Those of a first batch, with those that typing the `joined` batches gave."""
        texts = {**joined.texts, **self.texts}
        return Originals(self.names, texts, self.is_text_file, is_partial=bool(self.texts))


def tidied(labels: Iterable[object]) -> dict[str, str]:
    """The labels that `tidy_names` strips or brackets, by their new names."""
    found: dict[str, str] = {}
    for label in map(str, labels):
        if label.strip():
            found.setdefault(unreserved(label.strip()), label)
    return {name: label for name, label in found.items() if name != label}


def unreserved(name: str) -> str:
    """polars reads `*` and `^...$` as patterns, so such a name is put in brackets."""
    return f"({name})" if name == "*" or (name[:1] == "^" and name[-1] == "$") else name
