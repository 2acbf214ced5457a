"""Decide what a column of text holds: booleans, numbers, ranks, dates or categories."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells import dates, durations, numbers
from rankwise.reading.cells.applying import parse
from rankwise.reading.cells.numbers import plain_numbers, published_ranks, with_plain_integers
from rankwise.reading.cells.text import MANY, first, normalized, unread, without_markers
from rankwise.reading.file_options import FileOptions
from rankwise.reading.messages import detailed_note
from rankwise.reading.readings import ColumnReading, with_readings

# The share of cells that must be read for the others to count as typos.
_ALMOST_ALL = 0.95
_SAMPLE = 1000
_HAS_DIGIT = r"(?i)\d|^[+-]?inf$"
_QUANTITY = r"^([-\u2212]?\d[\d.,]*)\s([\pL°][\pL/²³]*)$"
_MORE_THAN_CASE = r"[^ -~]|  |^ |[.,; ]$"

_LIST_CODE = r"(?:0|[1-9]\d?)"
_LIST = rf"^{_LIST_CODE}(?:,{_LIST_CODE})*$"


def type_columns(
    frame: pl.DataFrame,
    options: FileOptions,
    notes: list[Note],
    own_marks: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Give a type to each stripped text column, and add to the `notes` what was assumed.

    The columns in `options.text` keep their spelling, and those in `options.strict` stay text if a
    cell would be lost. Both must be exact names. A column that does not show its decimal mark or
    date order takes that of the others. `own_marks` holds decimal marks that are certain for their
    own column, but are no evidence for the others.

    The frame that is returned carries what was decided: see `readings_of`. A reading is tried by
    parsing the cells with it, so their values come with it.
    """
    return _Inference(with_plain_integers(frame), options, notes, own_marks or {}).run()


class _Inference:
    """The typing of one frame. Each step adds to the `typed` columns, `readings` and `notes`."""

    def __init__(
        self,
        frame: pl.DataFrame,
        options: FileOptions,
        notes: list[Note],
        own_marks: Mapping[str, str],
    ) -> None:
        self.frame, self.options, self.notes, self.own_marks = frame, options, notes, own_marks
        self.keep, self.strict = set(options.text), set(options.strict)
        texts = [
            n for n, dtype in frame.schema.items() if dtype == pl.String and n not in self.keep
        ]
        quick = {name: plain_numbers(frame[name], options.decimal) for name in texts}
        self.plain = {name: values for name, values in quick.items() if values is not None}
        self.distinct = {n: frame[n].unique().drop_nulls() for n in quick if n not in self.plain}
        self.cells = {n: without_markers(frame[n], values) for n, values in self.distinct.items()}
        self.typed = list(self.plain.values())
        self.units: dict[str, str] = {}
        self.readings: dict[str, ColumnReading] = {}

    def run(self) -> pl.DataFrame:
        dated, timed, numeric = self._sort_by_kind()
        numeric = self._type_numbers(numeric)
        self._type_durations(timed)
        self._type_dates(dated)
        self._type_words([name for name in self.cells if name not in dated + timed + numeric])
        self.notes += _marker_notes(self.frame, self.cells | self.plain, self.typed)
        frame = self.frame.with_columns(self.typed) if self.typed else self.frame
        self.notes += dates.serial_notes(frame, self.keep)
        for name in (name for name, dtype in frame.schema.items() if dtype == pl.String):
            self.readings[name] = ColumnReading("text", decimal=self.own_marks.get(name))
        return with_readings(frame, self.readings)

    def _sort_by_kind(self) -> tuple[list[str], list[str], list[str]]:
        """The columns that seem to hold dates, durations and numbers. Units are taken off."""
        cells = self.cells
        samples = {name: _sample(column) for name, column in cells.items()}
        # A column that has few digits holds categories or booleans, so the checks can skip it.
        digits = [name for name in cells if _mostly(samples[name].str.contains(_HAS_DIGIT))]
        for name in [name for name in digits if samples[name].str.contains(_QUANTITY).all()]:
            cells[name] = _without_unit(cells[name], self.units, self.notes)
            samples[name] = _sample(cells[name])
        dated = [name for name in digits if _mostly(dates.look_like_dates(samples[name]))]
        timed = [n for n in digits if n not in dated and _are_durations(cells[n], samples[n])]
        numeric = [n for n in digits if n not in dated + timed and _may_be_numbers(samples[n])]
        return dated, timed, numeric

    def _type_numbers(self, names: list[str]) -> list[str]:
        """Return the `names` without those that hold lists, such as `1,3`."""
        frame, options, own, cells = self.frame, self.options, self.own_marks, self.cells
        marks = {
            n: options.decimal or numbers.decimal_mark(cells[n]) for n in names if n not in own
        }
        dtypes = frame.dtypes + [one.dtype for name, one in self.plain.items() if name not in own]
        has_floats = pl.Float64 in dtypes
        lists = _find_lists(cells, marks, has_floats or "." in marks.values(), options, self.notes)
        names = [name for name in names if name not in lists]
        known = {mark for name, mark in marks.items() if mark and name not in lists}
        known |= {"."} if has_floats else set()
        file_mark = options.decimal or _agreed(known)
        self.readings |= _plain_readings(
            frame.schema | {name: one.dtype for name, one in self.plain.items()}, file_mark
        )
        usual = None if options.separator == ";" else "."
        for name in names:
            mark = own.get(name) or marks[name] or numbers.settle_mark(cells[name], known, usual)
            self._type_number(name, mark, file_mark)
        if ranked := [n for n in names if n in self.readings and self.readings[n].kind == "rank"]:
            ranked.sort(key=lambda name: name not in self.strict)  # So that the score is named.
            text = "Read as ranks, where a tie or a band counts as its first number"
            self.notes.append(Note(f"{text}: {listed(ranked)}.", "read-as-ranks", columns=ranked))
        return names

    def _type_number(self, name: str, mark: str, file_mark: str | None) -> None:
        cells = self.cells[name]
        if numbers.are_codes(cells):
            self.notes += _code_notes(cells)
            return
        values = parse(cells, ColumnReading(decimal=mark))
        is_shown = name not in self.own_marks and cells.str.contains("[.,]").any()
        reading = ColumnReading(decimal=mark if is_shown else file_mark, unit=self.units.get(name))
        if unread(cells, values).any() and (ranks := published_ranks(cells)) is not None:
            self._accept(ranks, replace(reading, kind="rank"))
            return
        if not values.count() and (other := numbers.decimal_mark(cells)):
            text = f'Column {name!r} is kept as text. It would be numbers with `decimal="{other}"`.'
            self.notes.append(Note(text, "other-decimal-mark", severity="warning", columns=[name]))
        read = cells.filter(values.is_not_null())
        if numbers.mixes_units(read):
            self.notes.append(_mixed_units_note(name))
        elif name in self.strict and _has_few_typos(cells, values):
            return
        elif self._accept(values, reading) and (signed := read.str.contains(numbers.UNIT)).any():
            example, value = read.filter(signed).head(1), values.drop_nulls().filter(signed)[0]
            sign = example.str.extract(numbers.UNIT, 0)[0]
            self.readings[name] = replace(self.readings[name], unit=sign)
            text = f"Column {name!r} is read without its unit: {example[0]!r} is {value}."
            self.notes.append(Note(text, "unit-dropped", columns=[name]))

    def _type_durations(self, names: list[str]) -> None:
        reading = ColumnReading("duration")
        for name in names:
            values = parse(self.cells[name], reading)
            if name in self.strict and unread(self.cells[name], values).any():
                continue
            if self._accept(values, reading):
                self.notes.append(duration_note(name))

    def _type_dates(self, names: list[str]) -> None:
        orders = {n: self.options.date_order or dates.proved_order(self.cells[n]) for n in names}
        known = set(filter(None, orders.values()))
        some = slice(None, None, len(self.frame) // _SAMPLE + 1)
        for name in names:
            cells = self.cells[name]
            reading = ColumnReading("date", date_order=orders[name] or _agreed(known))
            if reading.date_order is None:
                dates.refuse_open_order(cells)
            if self._accept(values := parse(cells, reading), reading):
                if values.dtype == pl.Datetime and dates.have_zones(cells):
                    self.notes += [zone_note(name), *dates.mixed_zone_notes(cells)]
                self.notes += dates.century_notes(cells[some], values[some])

    def _type_words(self, names: list[str]) -> None:
        for name in names:
            if _are_booleans(self.cells[name]):
                self.typed.append(parse(self.cells[name], ColumnReading("boolean")))
                continue
            values = self.distinct[name]
            if not (composed := normalized(values)).equals(values):
                self.typed.append(normalized(self.frame[name]))
                values = composed.unique()
            self.notes += spelling_notes(values)

    def _accept(self, values: pl.Series, reading: ColumnReading) -> bool:
        """Keep the values and their reading, unless too many cells gave no value."""
        name = values.name
        typos = unread(self.cells[name], values)
        if has_typos := typos.any():
            are_few = _has_few_typos(self.cells[name], values)
            if values.count() >= typos.sum():
                self.notes.append(_typos_note(self.frame[name], typos, reading, are_few))
            if not are_few:
                return False
        self.typed.append(values)
        self.readings[name] = replace(reading, has_typos=has_typos)
        return True


def _agreed(choices: set[str]) -> str | None:
    """The decimal mark or date order of a file, if the columns that show one agree."""
    return next(iter(choices)) if len(choices) == 1 else None


def _plain_readings(
    dtypes: Mapping[str, pl.DataType], mark: str | None
) -> dict[str, ColumnReading]:
    """The readings of columns of plain numbers. Whole numbers take the `mark` of their file."""
    whole, pointed = ColumnReading(decimal=mark), ColumnReading(decimal=mark or ".")
    return {
        name: pointed if dtype.is_float() else whole
        for name, dtype in dtypes.items()
        if dtype.is_numeric()
    }


def spelling_notes(values: pl.Series) -> list[Note]:
    """Return a note if distinct `values` differ only in case, width, spaces or a last dot."""
    if values.dtype != pl.String:
        return []
    is_plain = not values.str.contains(_MORE_THAN_CASE).any()
    if is_plain and not all(values.str.contains(case).any() for case in ("[a-z]", "[A-Z]")):
        return []  # As in most columns of identifiers, which are long.
    keys = values.str.to_lowercase() if is_plain else _without_small_differences(values)
    if keys.n_unique() == len(keys):
        return []
    similar = keys.filter(keys.is_duplicated())
    text = (
        f"Column {values.name!r} has values that differ only in letter case or spaces, in the "
        "width of letters or in a final full stop, such as "
        f"{listed(sorted(values.filter(keys == similar.min())))}. They are kept apart."
    )
    return [Note(text, "similar-categories", columns=[values.name])]


def _without_small_differences(values: pl.Series) -> pl.Series:
    keys = normalized(values, "NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return keys.str.strip_chars(" \u200b\ufeff").str.replace(r"([^.,; ])[.,;\u3002 ]+$", "${1}")


def zone_note(name: str) -> Note:
    """The note for times whose time zone was dropped."""
    text = f"The times in {name!r} are read as local times, without their time zone."
    return Note(text, "time-zone-dropped", columns=[name])


def duration_note(name: str) -> Note:
    """The note for durations that became numbers."""
    text = f"The durations in {name!r} are read as seconds."
    return Note(text, "durations-as-seconds", columns=[name])


def _marker_notes(
    frame: pl.DataFrame, cells: dict[str, pl.Series], typed: list[pl.Series]
) -> list[Note]:
    """Return one note for all markers that became missing. `NA` is unambiguous and is left out."""
    found = {
        name: set(frame[name].filter(cells[name].is_null()).unique()) - {None, "NA"}
        for name in (column.name for column in typed if column.dtype != pl.String)
    }
    names = [name for name in frame.columns if found.get(name)]
    markers = sorted(set().union(*found.values()))
    if not names:
        return []
    text = f"Cells with {listed(markers)} count as missing in {listed(names)}."
    return [detailed_note(text, code="missing-markers", columns=names, variant=markers)]


def _without_unit(cells: pl.Series, dropped: dict[str, str], notes: list[Note]) -> pl.Series:
    """Remove the unit from quantities such as `12 kg`, if there are many and all share it.

    The unit is added to `dropped`, under the name of the column.
    """
    if cells.n_unique() <= MANY:
        return cells
    units = cells.drop_nulls().str.extract(_QUANTITY, 2).unique()
    if len(units) > 1:
        notes.append(_mixed_units_note(cells.name))
        return cells
    text = f"Column {cells.name!r} is read without its unit, {units[0]!r}."
    notes.append(detailed_note(text, code="unit-dropped", columns=[cells.name], variant=units))
    dropped[cells.name] = units[0]
    return cells.str.extract(_QUANTITY)


def _mixed_units_note(name: str) -> Note:
    text = f"Column {name!r} is kept as text, since its numbers are in mixed units."
    return Note(text, "mixed-units", columns=[name])


def _code_notes(cells: pl.Series) -> list[Note]:
    text = (
        f"Column {cells.name!r} is kept as text: it has leading zeros or very long numbers, "
        "as codes do."
    )
    is_worth_saying = cells.n_unique() > MANY
    return [Note(text, "codes-kept-as-text", columns=[cells.name])] if is_worth_saying else []


def _has_few_typos(cells: pl.Series, values: pl.Series) -> bool:
    """Whether some cells gave no value, but so few that they can count as missing."""
    return _ALMOST_ALL <= values.count() / cells.count() < 1 and values.n_unique() > MANY


def _typos_note(column: pl.Series, typos: pl.Series, reading: ColumnReading, are_few: bool) -> Note:
    name, kind, how_many = column.name, f"{reading.kind}s", counted(int(typos.sum()), "cell")
    if are_few:
        start = f"Column {name!r} is read as {kind}. Anything else in it ({how_many}"
        code, end = "unreadable-cells", ") counts as missing."
    else:
        start = f"Column {name!r} is mostly {kind}, but is kept as text because of {how_many}"
        code, end = "kept-as-text", "."
    message = (f"{start}, starting with ", first(column, typos), end)
    return detailed_note(*message, code=code, severity="warning", columns=[name])


def _are_booleans(cells: pl.Series) -> bool:
    some_then_all = (cells.head(_SAMPLE), cells)
    return cells.count() > 0 and all(
        c.str.contains("(?i)^(true|false)$").all() for c in some_then_all
    )


def _are_durations(cells: pl.Series, sample: pl.Series) -> bool:
    has_digits = _mostly(sample.str.contains(r"^(?:[-+\u2212]|PT?)?[0-9]"))
    return has_digits and durations.are_durations(cells)


def _may_be_numbers(sample: pl.Series) -> bool:
    return _mostly(sample.str.contains(r"(?i)^[^\pL]*\d([^\pL]|e[+-]?\d)*$|^[+-]?inf$"))


def _sample(cells: pl.Series) -> pl.Series:
    filled = cells.drop_nulls()
    return filled.gather_every(len(filled) // _SAMPLE + 1)


def _mostly(flags: pl.Series) -> bool:
    return 2 * int(flags.sum()) >= len(flags) > 0


def _find_lists(
    columns: Mapping[str, pl.Series],
    marks: Mapping[str, str | None],
    has_points: bool,
    options: FileOptions,
    notes: list[Note],
) -> list[str]:
    """Name the columns that hold lists, and warn of those that may.

    `marks` has the decimal mark that each column seems to use, and `has_points` says whether the
    file uses decimal points.
    """
    codes = {name: parts for name in marks if (parts := _list_parts(columns[name])) is not None}
    has_commas = any(mark == "," for name, mark in marks.items() if name not in codes)
    lists = []
    for name, parts in codes.items():
        is_distinct = (parts.list.n_unique() == parts.list.len()).all()
        example = ",".join(map(str, parts[0]))
        if is_distinct and (parts.list.len() > 2).any():
            lists.append(name)
            text = f"Column {name!r} is kept as text, since it holds lists such as {example!r}."
            notes.append(Note(text, "number-lists", columns=[name]))
        elif options.decimal == "," or (has_commas and not options.decimal):
            continue
        elif has_points and (is_distinct or options.separator != ";"):
            lists.append(name)
            text = (
                f"Column {name!r} is kept as text: the file uses decimal points, so {example!r} is "
                'taken for a list. It would be a number with `decimal=","`.'
            )
            notes.append(Note(text, "other-decimal-mark", severity="warning", columns=[name]))
        elif is_distinct and not options.decimal and _may_be_ticked(parts, options):
            text = (
                f"Column {name!r} is read as numbers with a decimal comma, but {example!r} may be "
                'a list. To keep it as text, give `decimal="."`.'
            )
            notes.append(Note(text, "possible-number-lists", severity="warning", columns=[name]))
    return lists


def _list_parts(cells: pl.Series) -> pl.Series | None:
    """The codes in each distinct cell with a comma, or None unless every cell could be a list."""
    if not cells.head(100).str.contains(_LIST).all() or not cells.str.contains(_LIST).all():
        return None
    lists = cells.filter(cells.str.contains(",", literal=True)).unique(maintain_order=True)
    return lists.str.split(",").cast(pl.List(pl.Int8)) if len(lists) else None


def _may_be_ticked(parts: pl.Series, options: FileOptions) -> bool:
    """Whether the codes rise, as forms write them. Halves between semicolons are numbers."""
    if options.separator == ";" and (parts.list.last() == 5).all():
        return False
    return (parts.list.first() < parts.list.last()).all()
