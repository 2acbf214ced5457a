"""Survey the sheets of an ods workbook, where one element may stand for many rows or cells."""

import zipfile
from collections import Counter
from xml.etree.ElementTree import XMLParser

from rankwise.reading.formats.survey import Survey

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
_MOST_COLUMNS = 16_384
_BLOCK_BYTES = 2**20


def survey_ods(archive: zipfile.ZipFile) -> dict[str, Survey]:
    """Scan every sheet, since calamine loads them all when it opens the file."""
    scanner = _Scanner()
    parser = XMLParser(target=scanner)
    with archive.open("content.xml") as file:
        while block := file.read(_BLOCK_BYTES):
            parser.feed(block)
    return scanner.surveys


class _Scanner:
    def __init__(self) -> None:
        self.surveys: dict[str, Survey] = {}
        self._begin_sheet("")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _CELLS:
            self._add_cells(attributes)
        elif tag == f"{_TABLE}table-row":
            self._height = max(1, int(attributes.get(f"{_TABLE}number-rows-repeated", 1)))
            self._row += self._height
            self._column = 0
        elif tag == f"{_TABLE}table":
            self._begin_sheet(attributes.get(f"{_TABLE}name", ""))

    def end(self, tag: str) -> None:
        if tag == f"{_TABLE}table":
            if self._name in self.surveys:
                raise ValueError(f"two sheets are called {self._name!r}")
            self.surveys[self._name] = Survey(
                self._n_rows, self._n_columns, self._n_filled, self._percents, self._has_errors
            )

    def _begin_sheet(self, name: str) -> None:
        self._name = name
        self._row: int = 0
        self._column = self._n_rows = self._n_columns = self._n_filled = 0
        self._height = 1
        self._percents: Counter[int] = Counter()
        self._has_errors = False

    def _add_cells(self, attributes: dict[str, str]) -> None:
        start = self._column
        self._column += max(1, int(attributes.get(f"{_TABLE}number-columns-repeated", 1)))
        if not any(name.startswith(_OFFICE) or name == f"{_TABLE}formula" for name in attributes):
            return
        self._n_rows, self._n_columns = self._row, max(self._n_columns, self._column)
        self._n_filled += self._height * (self._column - start)
        self._has_errors |= attributes.get(f"{_CALC}value-type") == "error"
        if attributes.get(f"{_OFFICE}value-type") == "percentage":
            for column in range(start, min(self._column, _MOST_COLUMNS)):
                self._percents[column] += self._height
