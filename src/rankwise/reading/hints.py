"""The options that tell the reader how a file is written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rankwise.core.errors import InputError


@dataclass(frozen=True)
class Hints:
    """The options of `read_table`. They are checked when this is made."""

    text: Sequence[str] = ()
    strict: Sequence[str] = ()
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    all_rows: bool = False

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        given = self.separator
        if given is not None and not re.fullmatch(r"[\x01-\t -!#-~\x1c-\x1f]", str(given)):
            raise InputError(f'`separator` must be one character, such as ";", not {given!r}.')
        if self.decimal not in (None, ".", ","):
            raise InputError(f'`decimal` must be "." or ",", not {self.decimal!r}.')
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f'`date_order` must be "dmy" or "mdy", not {self.date_order!r}.')
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(f"`header` must be True or False, not {self.header!r}.")
        if not isinstance(self.all_rows, bool):
            raise InputError(f"`all_rows` must be True or False, not {self.all_rows!r}.")

    def refuse_sheet(self) -> None:
        """Raise an error if a sheet was named. Call this for any source that is not a workbook."""
        if self.sheet is not None:
            raise InputError("Only a workbook has sheets, and this is not one. Leave out `sheet`.")
