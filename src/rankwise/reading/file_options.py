"""The options that tell the reader how a file is written."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

from rankwise.core.errors import InputError

WHITESPACE = "whitespace"  # The `separator` that stands for any run of spaces and tabs.
EVERY_COLUMN = "\0"  # In `FileOptions.text`, this stands for all the names.


@dataclass(frozen=True)
class Sums:
    """The sum of each numeric column in some rows, and the number of values in it."""

    sums: Mapping[str, float] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Block:
    """Where a block of rows stands in its file. By default it is the whole file.

    Attributes:
        earlier: Waits for the earlier blocks and gives their sums, for checking a total.
    """

    is_first: bool = True
    is_last: bool = True
    earlier: Callable[[], Sums] = Sums


@dataclass(frozen=True)
class FileOptions:
    """The options of `read_table`. They are checked when this is made."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    all_rows: bool = False
    _: KW_ONLY  # Those above say how a file is written, and every function that reads one has them.
    text: Sequence[str] = ()
    strict: Sequence[str] = ()
    block: Block = field(default_factory=Block, compare=False)
    stored_percents: Sequence[str] = ()  # The columns in which a sheet's 25% is read as 0.25.

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        given = self.separator
        if given not in (None, WHITESPACE) and not re.fullmatch(
            r"[\x01-\t -!#-~\x1c-\x1f]", str(given)
        ):
            raise InputError(
                f'`separator` must be one character, such as ";", or "whitespace", not {given!r}.'
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f'`decimal` must be "." or ",", not {self.decimal!r}.')
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f'`date_order` must be "dmy" or "mdy", not {self.date_order!r}.')
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(f"`header` must be True or False, not {self.header!r}.")
        if not isinstance(self.all_rows, bool):
            raise InputError(f"`all_rows` must be True or False, not {self.all_rows!r}.")

    @property
    def given(self) -> dict[str, Any]:
        """Those of the options of `scan_table` that were given."""
        values = {name: getattr(self, name) for name in FILE_OPTIONS}
        return {name: one for name, one in values.items() if one is not getattr(FileOptions, name)}

    def refuse_sheet(self) -> None:
        """Raise an error if a sheet was named. Call this for any source that is not a workbook."""
        if self.sheet is not None:
            raise InputError("Only a workbook has sheets, and this is not one. Leave out `sheet`.")


FILE_OPTIONS = tuple(one.name for one in fields(FileOptions) if not one.kw_only)
