"""What every result can do: give its notes, become plain data, and become a page.

A subclass gives the content. Notes leave with a result only through `_shared_notes`.

Rankers import this module and need neither polars nor rich, so the methods import those.
"""

import os
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.notes import Note, note_records
from rankwise.core.writing import write_whole
from rankwise.report.origin import Origin

if TYPE_CHECKING:
    from rankwise.report.views.aggregation import Listing

FORMAT_VERSION = 1  # Of `to_dict`.

# The most rows in each list of a report, by default. The commands' help quotes them.
EXPLANATION_ROWS, COMPARISON_ROWS = 1_000, 100

PagePath = str | os.PathLike[str] | None


class Result:
    """A subclass has `notes`, `_data`, `_view` and `_page`. For `save`, it also has a state."""

    _is_loaded = False  # What a saved file holds has left already, so `to_dict` gives all of it.
    _prints_warnings: ClassVar[bool] = False  # Whether they follow the table, in `print`.
    _origin = Origin()  # See `records_origin`.

    if TYPE_CHECKING:

        @property
        def notes(self) -> Sequence[Note]: ...

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, which is valid JSON.

        "notes" holds the notes' sentences, without any cell that they quote. "note_records" gives
        the `text`, `code`, `severity` and `columns` of each.
        """
        return self._with_notes(self._data())

    def to_html(self, path: PagePath = None) -> str:
        """Return the report, one page that works offline, and write it to `path` if given."""
        return self._write_page(path)

    def _data(self) -> dict[str, Any]:
        """The result's own part of `to_dict`."""
        raise NotImplementedError

    def _page(self, *options: Any, **named: Any) -> str:
        """The report. Each of its options has a default."""
        raise NotImplementedError

    def _view(self, screen: Any) -> Any:
        """What rich shows on a screen with these `ConsoleOptions`."""
        raise NotImplementedError

    def _shared_view(self, screen: Any) -> Any:
        """The view without any row of the data, for a notebook, which keeps all that it shows."""
        return self._view(screen)

    def __rich_console__(self, console: Any, screen: Any) -> Iterator[Any]:
        from rankwise.report.terminal import warning_lines

        yield self._view(screen)
        if self._prints_warnings:
            yield from warning_lines(self.notes)

    def __str__(self) -> str:
        from rankwise.report.terminal import to_text

        return to_text(lambda screen: self)

    def _repr_html_(self) -> str:
        from rankwise.report.notebook import summary

        return summary(self._shared_view, self._shared_notes())

    def _record(self, origin: Origin) -> None:
        object.__setattr__(self, "_origin", origin)  # A result may be frozen.

    def _with_notes(self, data: dict[str, Any]) -> dict[str, Any]:
        notes = self.notes if self._is_loaded else self._shared_notes()
        on_notes = {"notes": list(map(str, notes)), "note_records": note_records(notes)}
        return {"format_version": FORMAT_VERSION, **data, **on_notes}

    def _shared_notes(self) -> Sequence[Note]:
        from rankwise.rules.privacy import shared_notes

        return tuple(shared_notes(self.notes))

    def _write_page(self, path: PagePath, **options: Any) -> str:
        from rankwise.report.page import with_origin

        page = with_origin(self._page(**options), self._origin)
        if path is not None:
            write_whole(path, page.encode())
        return page


class FrameResult(Result):
    """A result that holds polars frames. For `load`, it has `_rebuilt`."""

    if not TYPE_CHECKING:  # A type checker would take this to allow any attribute.

        def __getattribute__(self, name: str) -> Any:
            """Every use of a result starts here, so none can hang in a forked process."""
            if not name.startswith("__"):
                check_polars_works()
            return super().__getattribute__(name)

    @classmethod
    def _rebuilt(cls, state: dict[str, Any]) -> Self:
        """The inverse of `_to_state`."""
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        check_polars_works()
        return cls._rebuilt(state)

    def __repr__(self) -> str:
        return str(self)


class ListedResult(Result):
    """A result that is one order of labels. A subclass has `_listing`, for its view and page."""

    _prints_warnings = True

    def _listing(self) -> "Listing":
        raise NotImplementedError

    def _view(self, screen: Any) -> Any:
        return self._listing().to_terminal()

    def _page(self) -> str:
        return self._listing().to_page(self._shared_notes())


def check_rows(rows: Any, default: int, option: str = "rows") -> int:
    """The number of rows that a report may list. True stands for the default."""
    if not isinstance(rows, Integral) or rows < 0:
        raise InputError(f"`{option}={rows!r}` is out of range: give a whole number from 0.")
    return default if rows is True else min(int(rows), 2**31)
