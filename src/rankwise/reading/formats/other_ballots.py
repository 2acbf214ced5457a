"""Name the formats of ballots that we know of and do not read, so that none is read as a table."""

import re

from rankwise.core.errors import InputError

_HEAD_BYTES = 64_000
_COMMENTS = rb"\s*+(?:#[^\n]*+\n\s*+)*+"
_LINE_END = rb"[ \t]*+(?:#[^\n]*+)?\n" + _COMMENTS
_ABIF_START = _COMMENTS + rb"(?:[{@][^\n]*+\n" + _COMMENTS + rb")*+"
_AS_TABLE = "Export a table with a row for each ballot and a column for each choice"
_AS_LINES = "Write each ballot with the candidates' names, as in '5: Ada > Ben = Cy'"

# The start of such a file, its name, and the way out.
_FORMATS = (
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


def refuse_other_ballots(data: bytes) -> None:
    """Raise an error that names the format, if the text is in one of these."""
    head = data[:_HEAD_BYTES].removeprefix(b"\xef\xbb\xbf")
    for signature, name, advice in _FORMATS:
        if re.match(signature, head):
            raise InputError(f"It is {name}, which rankwise does not read. {advice}.")
