"""Read lists of ballots with counts, such as `A > B * 5` or `5: A > B`.

This includes the Condorcet Election Format, with its comments, tags and `#/` parameters. Other
formats of ballots are refused by name, so that none is read as a table.
"""

import re
from dataclasses import dataclass

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import shown
from rankwise.reading.cells.text import stripped
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.csv import read_delimited
from rankwise.reading.limits import check_labels
from rankwise.reading.table import Table

_PARAMETER = re.compile(r"^[ \t]*#/([^:\n]*):(.*)", re.MULTILINE)
_N = r"([0-9]{1,15}(?:\.[0-9]+)?)"

_HEAD_BYTES = 64_000
_COMMENTS = rb"\s*+(?:#[^\n]*+\n\s*+)*+"
_LINE_END = rb"[ \t]*+(?:#[^\n]*+)?\n" + _COMMENTS
_ABIF_START = _COMMENTS + rb"(?:[{@][^\n]*+\n" + _COMMENTS + rb")*+"
_AS_TABLE = "Export a table with a row for each ballot and a column for each choice"
_AS_LINES = "Write each ballot with the candidates' names, as in '5: Ada > Ben = Cy'"
# The start of such a file, its name, and the way out.
_OTHER_FORMATS = (
    (
        _COMMENTS + rb"\d+[ \t]+\d+" + _LINE_END + rb"(?:(?:-\d+[ \t]*+)++" + _LINE_END + rb")?"
        rb"(?:(?:\([^)\n]*+\)[ \t]*+)?[\d.]++(?:[ \t]++(?!0\s)[-\d=]++)*+[ \t]++0" + _LINE_END
        + rb")++(?:0\s|[^\n]*+\Z)",
        "a BLT ballot file",
        _AS_LINES,
    ),
    (
        _COMMENTS + rb"\d+[ \t]*\n[01],[^\n]*+\n(?:\d+,[^\n]*+\n)+?\d+, ?\d+, ?\d+[ \t]*\n\d+,",
        "in PrefLib's old layout, from before 2022",
        "Download it again from PrefLib, whose files now start with '#' lines",
    ),
    (
        _ABIF_START + rb"(?:=[ \t]*\w+[ \t]*:[ \t]*\[|\[[^\]\n]++\][ \t]*:[ \t]*\w+[ \t]*\n"
        rb"|(?:\d+[ \t]*:[^\n]*+\n" + _COMMENTS + rb")*?"
        rb"\d+[ \t]*:[ \t]*(?:\[[^\]\n]++\]|[^\W\d]\w*/\d+)(?:/\d+)?[ \t]*[>=,][ \t]*[\[\w])"
        rb"|" + _COMMENTS + rb"(?:[{@][^\n]*+\n" + _COMMENTS + rb")++\d+[ \t]*:[ \t]*\w",
        "an ABIF ballot file",
        _AS_LINES,
    ),
    (
        rb'(?s)\s*+\{(?=.*?"@type"\s*:\s*"CVR\.)|\s*+<.{0,2000}?<?(?:\w+:)?CastVoteRecordReport\b',
        "a cast-vote record in NIST's common data format",
        _AS_TABLE,
    ),
    (
        rb'(?s)\s*+\{(?=.{0,500}?"Sessions"\s*:\s*\[)(?=.*?"TabulatorId")',
        "a cast-vote record in Dominion's JSON format",
        _AS_TABLE,
    ),
    (
        rb'(?:[^\n]*+\n){3}"?CvrNumber"?,"?TabulatorNum\b',
        "a cast-vote record in Dominion's CSV format, with a column for each candidate and rank",
        _AS_TABLE,
    ),
    (rb"\s*+(?:<\?xml[^>]*+>\s*+)?<Cvr\b", "a cast-vote record in Hart's XML format", _AS_TABLE),
    (rb"\s*+(?:<\?xml[^>]*+>\s*+)?<EML\b", "in the Election Markup Language (EML)", _AS_TABLE),
    (
        rb"\s*+(?:\d+: +[^\n>,]++,[^\n>]++\n){2}",
        "a list of counted ballots with commas and no PrefLib header",
        _AS_LINES,
    ),
    (rb"META[ \t]*\nkey;value\b", "a Pabulib file", "Save its VOTES section as a table"),
    (rb"(?:[^\n]*+\n){0,60}?(?:V: [-\d]{2,}[ \t][^\n]*+\n){2}", "a Debian tally sheet", _AS_LINES),
)  # fmt: skip


@dataclass(frozen=True)
class _Spelling:
    """One way to write a count at an end of a ballot."""

    pattern: str
    clear: str | None = None  # Matches where a label is very unlikely to be written so.
    is_optional: bool = True  # Whether a ballot that counts once may go without it.


_WEIGHTS = (_Spelling(rf"\s*\^\s*{_N}$", clear=r"\s\^"),)
_COUNTS = (
    _Spelling(rf"\s*[*\u00d7]\s*{_N}$", clear=r"[\s\pL][*\u00d7]"),
    _Spelling(rf"^{_N}\s*(?:[:*\u00d7]|[xX]\s)", clear=r"[:*\u00d7][\s\pL]"),
    _Spelling(rf"\s[xX]\s*{_N}$"),
    _Spelling(rf"^{_N}\s+(?:(?i:votes?|voters?|ballots?)\b\s*:?)?", is_optional=False),
    _Spelling(rf"\s*\({_N}(?i: votes?| voters?| ballots?)?\)$", is_optional=False),
    _Spelling(rf"(?:\s*:\s*|\s+){_N}$", is_optional=False),
)


def read_ballots(data: bytes, options: FileOptions) -> Table:
    """The columns `ballot` and `count`. Text that has no counts after all is read as delimited."""
    text = data.decode(errors="replace")
    parameters = {" ".join(k.lower().split()): v.strip() for k, v in _PARAMETER.findall(text)}
    lines = pl.Series("ballot", text.split("\n"))
    comment = "#.*" if parameters else r"^\s*#.*|\s#(?:\s.*|$)"
    lines = stripped(lines.str.replace(comment, "").str.replace(r"^.*\|\|", "")).drop_nulls()
    lines = lines.str.strip_chars_end("; ")

    notes: list[Note] = []
    is_weighted = not parameters or _is_true(parameters, "weight allowed", default=False)
    ballots, counts = split_counts(lines, notes, is_weighted=is_weighted)
    if (counts is None or options.header) and not parameters:
        return read_delimited(data, options)
    ballots = ballots.set(ballots.str.contains(r"^/EMPTY(_RANKING)?/$"), None)
    names = (name.strip() for name in parameters.get("candidates", "").split(";"))
    labels = tuple(dict.fromkeys(filter(None, names)))
    check_labels(len(labels), "Keep the candidates that matter.")
    is_implicit = parameters and _is_true(parameters, "implicit ranking", default=True)
    return Table(
        pl.DataFrame([ballots] if counts is None else [ballots, counts]),
        tuple(notes),
        labels=labels,
        ranking="ballot",
        weight=None if counts is None else "count",
        weights_are_counts=counts is not None,
        unlisted="last" if is_implicit else None,
    )


def _is_true(parameters: dict[str, str], name: str, *, default: bool) -> bool:
    value = parameters.get(name, str(default)).lower()
    if value not in ("true", "false"):
        raise InputError(f"Its parameter {name!r} is {shown([value])}. Write true or false.")
    return value == "true"


def split_counts(
    ballots: pl.Series, notes: list[Note], *, is_weighted: bool = True
) -> tuple[pl.Series, pl.Series | None]:
    """Return the ballots without their counts, and the counts if there are any.

    A weight, as in `A > B ^2 * 5`, multiplies the count if `is_weighted`.
    """
    if not ballots.str.contains(r"^[0-9][0-9.]*[\s:*\u00d7xX]|[\s:*^\u00d7xX(][0-9]").any():
        return ballots, None
    written = ballots
    ballots, counts = _split(ballots, _COUNTS)
    ballots, weights = _split(ballots, _WEIGHTS)
    if counts is None and weights is not None:  # The weight may have been written last.
        ballots, counts = _split(ballots, _COUNTS)
    if counts is not None or weights is not None:
        _check_counts(written, ballots)
    if counts is not None and len(counts) > 2 and counts[0] == 1 and (counts.diff() == 1).all():
        text = (
            "The ballots' counts run 1, 2, 3 and so on, so they may only number the lines. "
            "If they do, remove them."
        )
        notes.append(Note(text, "counts-number-lines", severity="warning"))
    if weights is not None and is_weighted:
        counts = weights if counts is None else counts * weights
    elif weights is not None:
        text = "Weights such as ^2 are ignored. To use them, write '#/Weight Allowed: true'."
        notes.append(Note(text, "ballot-weights-ignored", severity="warning"))
    return ballots, None if counts is None else counts.alias("count")


def _check_counts(written: pl.Series, ballots: pl.Series) -> None:
    """Refuse a count that is left in a ballot, or whose point may group thousands."""
    thousands = written.str.contains(r"^[1-9]\d*\.\d{3}\b|\b[1-9]\d*\.\d{3}\)?$")
    is_left = ballots.str.contains(r"\s[*^][^>=]*$|^[-+.,\d]+:\s")
    if len(bad := written.filter(is_left | (thousands & (written != ballots)))):
        raise InputError(
            f"The count of the ballot {bad[0]!r:.60} is not clear. Write a number of 0 or more "
            "with no thousands separator, as in 'a > b * 1200'."
        )


def _split(
    ballots: pl.Series, spellings: tuple[_Spelling, ...]
) -> tuple[pl.Series, pl.Series | None]:
    """Remove the numbers in each spelling that the ballots show to be no part of a label."""
    proved = [spelling for spelling in spellings if _is_count(ballots, spelling)]
    if not proved:
        return ballots, None
    counts = pl.repeat(None, len(ballots), dtype=pl.String, eager=True)
    for spelling in proved:
        is_done = counts.is_not_null()
        counts = counts.fill_null(ballots.str.extract(spelling.pattern))
        ballots = ballots.zip_with(is_done, ballots.str.replace(spelling.pattern, ""))
    return stripped(ballots), counts.cast(pl.Float64).fill_null(1)


def _is_count(ballots: pl.Series, spelling: _Spelling) -> bool:
    """Whether only a ballot's end has such a number, and the label beside it also stands alone."""
    ballots = ballots.drop_nulls()
    has_number = ballots.str.contains(spelling.pattern)
    if not (has_number.any() if spelling.is_optional else has_number.all()):
        return False
    parts = ballots.str.extract_all(r"[^>=\u2192\u227b]+")
    at_start = spelling.pattern.startswith("^")
    inner = (parts.list.slice(1) if at_start else parts.list.reverse().list.slice(1)).explode()
    inner = inner.drop_nulls().str.strip_chars()
    if inner.str.contains(spelling.pattern).any():
        return False
    ends = parts.filter(has_number).list.get(0 if at_start else -1, null_on_oob=True)
    ends = ends.str.strip_chars().unique()
    if spelling.clear and ends.str.contains(spelling.clear).any():
        return True
    bare = ends.str.replace(spelling.pattern, "").str.strip_chars()
    others = inner.str.replace(r"^[0-9]+\s*[:*]|\s*[*^].*", "").str.strip_chars()
    has_two_counts = at_start and bare.is_duplicated().any()
    return has_two_counts or bool(bare.is_in(others.unique().to_list()).any())


def refuse_other_ballots(data: bytes) -> None:
    """Raise an error that names the format, if the text is in one of these."""
    head = data[:_HEAD_BYTES].removeprefix(b"\xef\xbb\xbf")
    for signature, name, advice in _OTHER_FORMATS:
        if re.match(signature, head):
            raise InputError(f"It is {name}, which rankwise does not read. {advice}.")
