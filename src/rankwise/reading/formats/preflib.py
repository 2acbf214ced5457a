"""Read PrefLib's soc, soi, toc and toi files. The line `13: 1,{4,3},2` is 13 equal ballots."""

import re

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, shown
from rankwise.reading.file_options import FileOptions
from rankwise.reading.layout.names import tidy_names
from rankwise.reading.limits import MAX_RANKING_CELLS, check_cells, check_labels
from rankwise.reading.messages import detailed_note
from rankwise.reading.table import Table

MAX_VOTERS = 10**15  # On one line. Up to here, a float holds every whole number.

_FIELD = re.compile(r"#\s*([^:]*):(.*)")
_NAME = re.compile(r"ALTERNATIVE NAME ([0-9]{1,18})")
_TIER = r"(?:[0-9]{1,18}|\{ *[0-9]{1,18}(?: *, *[0-9]{1,18})*+ *\})"
_BALLOT = re.compile(rf"([0-9]{{1,99}}) *: *((?:{_TIER}(?: *, *{_TIER})*+)?)[ ,]*")
_FEWER = "Keep the alternatives and the orders that matter."


def read_preflib(data: bytes, _: FileOptions) -> Table:
    """Make a row for each order, with its number of voters and a position for each alternative."""
    text = data.decode(errors="replace").replace("\t", " ").replace("\xa0", " ")
    lines = [line.strip() for line in text.split("\n")]
    header = {
        " ".join(field[1].upper().split()): field[2].strip()
        for field in map(_FIELD.fullmatch, lines)
        if field
    }
    kind = header.get("DATA TYPE", "").lower() or "toi"
    if kind not in ("soc", "soi", "toc", "toi"):
        raise InputError(
            f"It is PrefLib data of the type {shown([kind])}. Give orders: soc, soi, toc or toi."
        )
    names = _alternatives(header)
    ballots = [(at, line) for at, line in enumerate(lines, 1) if line and line[0] != "#"]
    check_cells(len(ballots), len(names), MAX_RANKING_CELLS, _FEWER)

    columns = {number: j for j, number in enumerate(names)}
    positions = np.full((len(ballots), len(names)), np.nan)
    voters = []
    for row, (at, line) in zip(positions, ballots, strict=True):
        count, places = _read_ballot(line, at, columns)
        if kind.endswith("c") and len(places) < len(names):
            raise InputError(
                f"Line {at:,} ranks {len(places):,} of {len(names):,} alternatives, but the type "
                f"{kind} ranks them all. Complete the line, or make the type {kind[:2]}i."
            )
        row[list(places)] = list(places.values())
        voters.append(count)

    notes = _total_notes(header, sum(voters))
    labels = tidy_names(names.values(), notes)
    weight = tidy_names([*labels, "voters"], [])[-1]
    frame = pl.from_numpy(positions, labels, orient="row").fill_nan(None)
    frame = frame.insert_column(0, pl.Series(weight, voters, pl.Int64))
    return Table(frame, tuple(notes), labels=tuple(labels), weight=weight, weights_are_counts=True)


def _alternatives(header: dict[str, str]) -> dict[int, str]:
    """Each alternative's name by its number. One with no name is called by its number."""
    names = {int(key[1]): header[key[0]] for key in map(_NAME.fullmatch, header) if key}
    stated = header.get("NUMBER ALTERNATIVES", str(len(names)))
    if not re.fullmatch("[0-9]{1,99}", stated) or int(stated) < 2:
        raise InputError(
            "Its header needs a line such as '# NUMBER ALTERNATIVES: 4', of 2 or more."
        )
    check_labels(int(stated), _FEWER)
    numbers = sorted(names) if len(names) == int(stated) else range(1, int(stated) + 1)
    if extra := names.keys() - numbers:
        raise InputError(
            f"Its header names alternative {min(extra):,}, but says that there are {stated}. "
            "Correct NUMBER ALTERNATIVES."
        )
    return {number: names.get(number) or str(number) for number in numbers}


def _read_ballot(line: str, at: int, columns: dict[int, int]) -> tuple[int, dict[int, int]]:
    """Return the number of voters, and the position in each ranked column. Ties go 1, 2, 2, 4."""
    ballot = _BALLOT.fullmatch(line)
    if ballot is None:
        raise InputError(
            f"Line {at:,} is {shown([line])}. Write the voters and their order, as in "
            "'13: 1,{4,3},2'."
        )
    if int(ballot[1]) > MAX_VOTERS:
        raise InputError(f"Line {at:,} counts more voters than the limit of {MAX_VOTERS:,}.")
    places: dict[int, int] = {}
    for tier in re.findall(r"\{.*?\}|[0-9]+", ballot[2]):
        position = len(places) + 1
        for number in map(int, tier.strip("{}").split(",")):
            if number not in columns:
                raise InputError(f"Line {at:,} ranks alternative {number}, which the header lacks.")
            if columns[number] in places:
                raise InputError(f"Line {at:,} repeats alternative {number}. List it once.")
            places[columns[number]] = position
    return int(ballot[1]), places


def _total_notes(header: dict[str, str], total: int) -> list[Note]:
    stated = header.get("NUMBER VOTERS")
    if not stated or stated == str(total):
        return []
    text = (
        f"The lines count {counted(total, 'voter')}, but the header says {shown([stated])}. "
        "The file may be cut short."
    )
    return [
        detailed_note(
            text, code="voter-count-differs", severity="warning", variant=[stated, str(total)]
        )
    ]
