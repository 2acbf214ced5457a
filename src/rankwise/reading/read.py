"""`read_table`: pass a path or a frame to the reader that suits it."""

import os
from collections.abc import Sequence

from rankwise.core.forks import check_polars_works
from rankwise.reading.formats.content import Content, as_folder, load, reading
from rankwise.reading.formats.detection import read_bytes
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.hints import Hints
from rankwise.reading.table import Table


def read_table(
    source: object,
    *,
    text: Sequence[str] = (),
    strict: Sequence[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    all_rows: bool = False,
) -> Table:
    r"""Read a file or a data frame into typed columns.

    A file's format is recognised by its content. It may be delimited text, a workbook, Parquet,
    JSON Lines, SVMLight, ARFF or PrefLib, and it may be gzipped.

    Args:
        source: The path of a file or of a folder of Parquet parts, "-" for standard input, a
            frame that narwhals takes, or a `Table`, which is returned as it is.
        text: The columns whose spelling must be kept, such as identifiers.
        strict: The columns in which a typo must not become a missing number, such as the score.
            If one of them has a typo, it stays text.
        encoding: The encoding of a text file. UTF-8, UTF-16 and Windows-1252 are detected.
        separator: The character between fields. Comma, semicolon, tab and bar are detected.
            "whitespace" stands for any run of spaces and tabs.
        decimal: "." or ",", for a file that does not show what `1,234` means.
        date_order: "dmy" or "mdy", for a file that does not show what `01/02/2024` means.
        sheet: The name of a workbook's sheet, or its number from 1, if several hold a table.
        header: Whether delimited text or a sheet has a row of column names. Without one, the
            columns are called "column_1", "column_2" and so on.
        all_rows: True keeps the rows under the header that would be skipped as totals, units,
            repeated headers or footnotes. With `header=True`, no title is skipped either.

    Returns:
        A `Table`, with the polars `frame` and the `notes` on how it was read.

    Raises:
        InputError: If the source cannot be read, or can be read in two ways.

    Examples:
        >>> import pathlib, rankwise
        >>> _ = pathlib.Path("sales.csv").write_text("Sales\n\nshop;sales\nAsh;1.200,5\nElm;900\n")
        >>> table = rankwise.read_table("sales.csv")
        >>> table.frame.rows()
        [('Ash', 1200.5), ('Elm', 900.0)]
        >>> [note.code for note in table.notes]
        ['title-skipped']
    """
    check_polars_works()
    if isinstance(source, Table):
        return source
    text, strict = ([names] if isinstance(names, str) else names for names in (text, strict))
    hints = Hints(text, strict, encoding, separator, decimal, date_order, sheet, header, all_rows)
    return read_hinted(source, hints)


def read_hinted(source: object, hints: Hints) -> Table:
    """Do what `read_table` does, with the options given as `Hints`."""
    if not isinstance(source, str | os.PathLike | Content):
        hints.refuse_sheet()
        return read_frame(source, hints.text, hints)
    if not isinstance(source, Content) and (folder := as_folder(source)):
        from rankwise.reading.formats.parquet import read_folder

        return read_folder(folder, hints)
    content = source if isinstance(source, Content) else load(source)
    with reading(content.name):
        return read_bytes(content.data, hints)
