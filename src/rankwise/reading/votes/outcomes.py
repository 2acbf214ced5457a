"""Who won each vote. A whole column holds the rows' own labels, or one code of a short table.

A column is held as its few distinct cells and a code for each row, so text is handled only once.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.cells.text import is_text
from rankwise.reading.rankings.labels import as_labels

_SAMPLE = 10_000
_N_SLOTS = 2**18

RIGHT, TIE, LEFT, SKIP, _UNKNOWN = range(5)  # The first three are twice the left label's share.
_MEANINGS = {"left": LEFT, "tie": TIE, "right": RIGHT, "skip": SKIP}
# Words in the names of the two columns that mark the first side, and the second.
_HOME = "home host h hg fthg hthg/away visitor visiting road guest ag ftag htag"
_OWN, _WHITE, _DIGITS, _LETTERS, _HANDS = "/opponent opp", "white/black", "/2", "a/b", "left/right"
# The cells for "first side wins/tie/second side wins", the marks that say which column is the
# first side, and its place if none does. With None, the code then cannot be read.
_CODES = (
    ("left l//right r", [_HANDS], LEFT),
    ("a a>b b<a/a=b b=a a~b/b b>a a<b", [_LETTERS], LEFT),
    ("first >//second <", ["first/second"], LEFT),
    ("x//y", ["x/y"], LEFT),
    ("1/1.5/2", [_DIGITS], LEFT),
    ("1/x/2", [_DIGITS, _HOME], LEFT),
    ("1-0/0-0/0-1", [_WHITE], LEFT),
    ("1-0/0-0/0-1", [_WHITE, _HOME], LEFT),  # Some sports give the home side's score first.
    ("home host h/d t x/away visitor visitors road guest a v", [_HOME], None),
    ("white w/d/black b", [_WHITE], None),
    ("0/0.5/1", ["0/"], None),
)
_NOUN = r"(?:model|response|answer|output|assistant|system|option|item|player|team|side)"
_SIDE = rf"^(?:winner)?{_NOUN}?(.+?){_NOUN}?(?:wins?|won|(?:is)?better|vote)?$"
_TIE = (
    r"(?:(?:winner)?tie[ds]?|draw[ns]?|equal|even|(?:aboutthe)?same|neither|none|=+|indifferent"
    r"|no(?:winner|preference|difference)|(?:tie)?(?:both|equally)(?:are)?(?:bad|good)?)(?:vote)?"
)
_UNPLAYED = (
    r"[-*?]*|n/?a|nan|null|tb[ad]|postponed|ppd?|cancell?ed|abandoned|(?:not|un)played|noresult"
)
_MAY_BE_LOW = re.compile(
    r"(rank|pos|position|place|(run)?time|sec|second|ms|latency|duration|error|fault|loss|cost"
    r"|price|stroke|r?mse|mae|wer|perplexity|ppl)s?"
)
_CHOICES = {"preference", "preferred", "label", "choice", "chosen"}  # Their 0 may be the first.
_LOSSES = {"loser", "losers", "losing", "lost", "loss", "loses", "worse", "worst", "rejected"}


@dataclass(frozen=True)
class Coded:
    """Row `r` of the column `name` holds `cells[codes[r]]`. Two codes may have the same text."""

    name: str
    cells: list[str]
    codes: Integers

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """An empty cell becomes ""."""
        text = column if is_text(column.dtype) else as_labels(column)
        if text.has_nulls():
            text = text.cast(pl.String).fill_null("")
        distinct, codes = _code_text(text) if text.dtype == pl.String else _code_categories(text)
        return cls(column.name, as_labels(distinct).fill_null("").to_list(), codes)

    def check_filled(self, advice: str, rows: Mask | bool = True) -> None:
        if "" in self.cells and (empty := (self.looked_up({"": 0}) == 0) & rows).any():
            raise InputError(f"{self.name!r} is empty in row {empty.argmax() + 1:,}. {advice}")

    def looked_up(self, numbers: dict[str, int], absent: int = -1, dtype: type = np.int64) -> Any:
        """The number of each row's cell."""
        return np.array([numbers.get(cell, absent) for cell in self.cells], dtype).take(self.codes)

    def at(self, row: int) -> str:
        return self.cells[self.codes[row]]  # type: ignore[no-any-return]


def words_of(name: str) -> set[str]:
    """'home', 'team' and '1' for 'HomeTeam_1'."""
    spaced = re.sub(f"(?<=[a-z])(?=[A-Z])|(?i:(?={_NOUN}))", " ", name)
    return set(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def _names_the_loser(name: str) -> bool:
    return bool(words_of(name) & _LOSSES) and not words_of(name) & {"win", "won", "winner"}


def _side_named(name: str, sides: Sequence[str]) -> int | None:
    """The side whose column shares more words with `name`, as 'home' does with 'home_win'."""
    left, right = (len(words_of(name) & words_of(side)) for side in sides)
    return None if left == right else LEFT if left > right else RIGHT


def by_cells(
    column: Coded, sides: Sequence[Coded], holds: str | None, given: Any, notes: list[Note]
) -> tuple[Integers, dict[int, str]]:
    """Each row's outcome, and the cells that stand for each. `holds` is the option `winner`."""
    keys, names = {cell: _key(cell) for cell in column.cells}, [side.name for side in sides]
    plain = {cell: SKIP for cell, key in keys.items() if re.fullmatch(_UNPLAYED, key)}
    if given is None:
        plain |= {cell: TIE for cell, key in keys.items() if re.fullmatch(_TIE, key)}
        code = _code({c: key for c, key in keys.items() if c not in plain}, column.name, names)
        if not code:  # Only these two words may stand among labels.
            hands = {cell: key for cell, key in keys.items() if key in ("left", "right")}
            plain |= _code(hands, column.name, names)
        words = plain | code
    else:
        words = plain = plain | _given(given, keys)
    outcomes, is_code = column.looked_up(words, _UNKNOWN, np.int8), len(words) == len(keys)
    may_be_labels = holds != "side" and not (is_code and given is not None)
    if may_be_labels and (by_name := _by_name(column, sides, plain, holds == "label")) is not None:
        unknown = by_name == _UNKNOWN
        # A column of sides names a row's own label only by chance.
        if not is_code or holds or unknown.mean() < 0.1:
            if unknown.any():
                raise _not_understood(column, sides, unknown, are_labels=True)
            if is_code and not holds and (by_name != outcomes).any():
                text = f'{column.name!r} is read as labels. For sides, give `winner="side"`.'
                notes.append(Note(text, "winner-read-as-label", severity="warning"))
            return by_name, {}
    if not is_code:
        raise _not_understood(column, sides, outcomes != SKIP, are_labels=False)
    return outcomes, {k: listed(sorted(c for c in words if words[c] == k)) for k in range(3)}


def by_columns(columns: Sequence[pl.Series], best: str | None) -> Integers:
    """The outcomes of a winner and a loser, or of two labels and a number for each."""
    sides, names = ([column.name for column in part] for part in (columns[:2], columns[2:]))
    if not names:
        is_reversed = _names_the_loser(sides[0]) or words_of(sides[1]) == {"winner"}
        return np.full(len(columns[0]), RIGHT if is_reversed else LEFT, np.int8)
    check_sides(names, sides, "Name it third in `pairs`.")
    words = words_of(names[0])
    if best is None and any(map(_MAY_BE_LOW.fullmatch, words)) and "goals" not in words:
        raise InputError(f'Say which {names[0]!r} wins, with `best="low"` or `best="high"`.')
    left, right = (as_numbers(column).cast(pl.Float64).to_numpy() for column in columns[2:])
    if (half := np.isnan(left) != np.isnan(right)).any():
        raise InputError(
            f"Row {half.argmax() + 1:,} has a number in only one of {names[0]!r} and {names[1]!r}. "
            "Give both, or neither to leave the row out."
        )
    signs = (left > right).astype(np.int64) - (left < right)
    return np.where(np.isnan(left), SKIP, TIE + (-signs if best == "low" else signs))


def check_sides(names: Sequence[str], sides: Sequence[str], advice: str) -> None:
    """Refuse a column for each side, if their names show that they are the other way round."""
    homes = {_first(pair, [_HOME], None) for pair in (sides, names)}
    if [_side_named(name, sides) for name in names] == [RIGHT, LEFT] or homes == {LEFT, RIGHT}:
        raise InputError(f"{names[1]!r} seems to belong to {sides[0]!r}. {advice}")


def _key(cell: str) -> str:
    """One spelling for 'A >> B' and '[[a>b]]', for '1,0' and '1', or for '½:½' and '1/2-1/2'."""
    key = re.sub(r"[\s_()\[\]]|(?<=[^\W\d])-(?=\w)|[.!]$", "", cell.casefold().replace(",", "."))
    key = re.sub("[\u2010-\u2015\u2212:]", "-", re.sub(r"½|1/2|^\.5", "0.5", key))
    return re.sub(r"([<>])\1+|(?<=\d)\.0+$|(?<=\.5)0+$", r"\1", key)


def _first(names: Sequence[str], marks: Sequence[str], otherwise: int | None) -> int | None:
    """The place of the first side, by the first of the `marks` that tells the columns apart."""
    for mark in marks:
        first, second = (set(words.split()) for words in mark.split("/"))
        left, right = (bool(own & first) - bool(own & second) for own in map(words_of, names))
        if left != right:
            return LEFT if left > right else RIGHT
    return otherwise


def _code(keys: dict[str, str], column: str, names: Sequence[str]) -> dict[str, int]:
    """The meaning of each cell, if some codes hold them all and agree. Otherwise it is empty."""
    codes = [(cells, _first(names, marks, place)) for cells, marks, place in _CODES]
    codes.append(("//".join(_key(name).replace("/", "") for name in names), LEFT))
    # Two codes speak of one side. With no 0.5, though, a 1 could as well name the second side.
    whose = _side_named(column, names)
    has_halves = "0.5" in keys.values() and not words_of(column) & _CHOICES
    is_score = whose is not None or has_halves or words_of(column) & {"win", "won"}
    if whose is None:
        is_reversed = _first(names, [_HOME, _DIGITS, _LETTERS, _HANDS], LEFT) == RIGHT
        whose = _first(names, [_OWN, _WHITE], None if is_reversed else LEFT)
    codes.append(("w win won/d t/l loss lose lost", whose))
    codes.append(("1 true yes/0.5/0 false no", whose if is_score else None))
    bare = {key: _bare(key) for key in keys.values()}
    fits = []
    for cells, place in codes:
        if place is not None:
            order = (LEFT, TIE, RIGHT)[:: 1 if (place == LEFT) != _names_the_loser(column) else -1]
            code = {w: k for k, ws in zip(order, cells.split("/"), strict=True) for w in ws.split()}
            if all(key in code or bare[key] in code for key in bare):
                fits.append({c: code[key if key in code else bare[key]] for c, key in keys.items()})
    return fits[0] if fits and all(fit == fits[0] for fit in fits) else {}


def _bare(key: str) -> str:
    """'a' for 'modelawins', '1-0' for the score '3-1', and '0-0' for '0.5-0.5'."""
    if score := re.fullmatch(r"(\d{1,3}(?:\.5)?)-(\d{1,3}(?:\.5)?)", key):
        first, second = map(float, score.groups())
        return f"{first > second:d}-{second > first:d}"
    return re.sub(_SIDE, r"\1", key)


def _given(outcomes: Any, keys: dict[str, str]) -> dict[str, int]:
    """What the option `outcomes` says of each cell, as it is spelled or else in another way."""
    entry = rf"\s*(.*?)\s*=\s*({'|'.join(_MEANINGS)})\s*(?:,|$)"
    if isinstance(outcomes, str) and not re.sub(entry, "", outcomes):
        outcomes = dict(re.findall(entry, outcomes))
    if not isinstance(outcomes, Mapping) or {*map(str, outcomes.values())} - _MEANINGS.keys():
        raise InputError(
            "`outcomes` says whether each value means left, right, tie or skip, as in "
            f"`outcomes='H=left,D=tie,A=right'`. It cannot be {outcomes!r:.80}."
        )
    exact = {"" if value is None else str(value): _MEANINGS[to] for value, to in outcomes.items()}
    known = {_key(value): meaning for value, meaning in exact.items()} | exact
    return {c: known[c if c in known else k] for c, k in keys.items() if c in known or k in known}


def _by_name(
    column: Coded, sides: Sequence[Coded], plain: dict[str, int], is_sure: bool
) -> Integers | None:
    """None if no cell is a label. Unless `is_sure`, a label of one row is no tie in another."""
    index = {label: j for j, label in enumerate({*sides[0].cells, *sides[1].cells} - {""})}
    counts = Counter(keys := list(map(_key, index)))
    loose = {key: j for j, key in enumerate(keys) if counts[key] == 1}
    index |= {c: loose[_key(c)] for c in column.cells if c and c not in index and _key(c) in loose}
    if index.keys().isdisjoint(column.cells) and not is_sure:
        return None
    plain = {cell: k for cell, k in plain.items() if is_sure or k == SKIP or cell not in index}
    named, outcomes = (
        column.looked_up(index, -2, np.int32),
        column.looked_up(plain, _UNKNOWN, np.int8),
    )
    left, right = sides[::-1] if _names_the_loser(column.name) else sides
    for side, wins in ((left, LEFT), (right, RIGHT)):
        outcomes += (named == side.looked_up(index, -1, np.int32)) * (wins - outcomes)
    return np.asarray(outcomes)


def _not_understood(
    column: Coded, sides: Sequence[Coded], rows: Any, are_labels: bool
) -> InputError:
    values = sorted({column.cells[code][:40] for code in np.unique(column.codes[rows])})
    fault, row = f"holds {listed(values, 12)}, which does not tell who won.", int(rows.argmax())
    if are_labels:
        fault = (
            f"has {column.at(row)!r:.60} in row {row + 1:,}, a vote between "
            f"{sides[0].at(row)!r:.60} and {sides[1].at(row)!r:.60}. Correct the cell, or give "
            "`winner` if a label is called like a side or a tie."
        )
    example = ",".join(f"{value}=?" for value in values[:12])
    return InputError(
        f"Column {column.name!r} {fault} To say what each value means, give `outcomes={example!r}`"
        f" with left ({sides[0].name!r} wins), right ({sides[1].name!r} wins), tie or skip for ?."
    )


def _code_text(text: pl.Series) -> tuple[pl.Series, Integers]:
    """Guess each row's cell by its hash among those of a sample, and code the wrong guesses anew.

    That is far quicker than a cast to categories. Cells count as equal if all 64 bits of their
    hashes are. Among 100,000 labels, two share those with a chance of less than one in a billion.
    """
    common = text.gather_every(len(text) // _SAMPLE + 1).unique(maintain_order=True)
    common = common.filter(pl.Series(_hashes(common) & (_N_SLOTS - 1)).is_first_distinct())
    known, hashes = _hashes(common), _hashes(text)
    guesses = np.zeros(_N_SLOTS, np.int64)
    guesses[known & (_N_SLOTS - 1)] = np.arange(len(common))
    codes = guesses.take(hashes & (_N_SLOTS - 1))
    is_wrong = known.take(codes) != hashes
    if not is_wrong.any():
        return common, codes
    rare, places = _code_categories(
        text.filter(is_wrong).cast(pl.Categorical(pl.Categories.random()))
    )
    codes[is_wrong] = len(common) + places
    return pl.concat([common, rare.cast(pl.String)]), codes


def _hashes(text: pl.Series) -> Integers:
    return text.hash().to_numpy().view(np.int64)


def _code_categories(column: pl.Series) -> tuple[pl.Series, Integers]:
    """The categories that occur, and the place of each row's among them."""
    codes = column.to_physical().to_numpy().astype(np.int64)
    examples = np.full(codes.max() + 1, -1)  # For each code, a row that has it.
    examples[codes] = np.arange(len(codes))
    if (examples < 0).any():
        codes, examples = (np.cumsum(examples >= 0) - 1)[codes], examples[examples >= 0]
    return column.gather(examples), codes
