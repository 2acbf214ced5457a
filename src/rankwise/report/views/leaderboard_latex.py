"""A leaderboard as a table for LaTeX, in which users' text stays text."""

import re
import unicodedata
from typing import Any

from rankwise.core.wording import exact_percent
from rankwise.report.safety import printable
from rankwise.report.views.leaderboard import allowed_for, figures_of, heading, position_range

_LINES_ON_A_PAGE = 36
_LINE_WIDTH = 36  # In em of the table's font: a little less than in a plain article.
_LETTER_WIDTH = 0.55
_DIGIT_WIDTH = 0.53

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_NAMED = (
    r"\textbackslash ~textasciitilde ^textasciicircum <textless >textgreater |textbar "
    "`textasciigrave ßss æae ÆAE œoe ŒOE øo ØO łl ŁL \u0131i ¡textexclamdown ¿textquestiondown "
    "\u2013textendash —textemdash \u2018textquoteleft \u2019textquoteright “textquotedblleft "
    "”textquotedblright …dots °textdegree ±textpm \u00d7texttimes ·textperiodcentered µtextmu "
    "²texttwosuperior ³textthreesuperior £pounds €texteuro ©copyright ®textregistered "
    "™texttrademark †dag"
)
# The default font encoding lacks these, and T1 needs no package.
_IN_T1 = "ðdh ÐDH þth ÞTH đdj ĐDJ"
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "$_%&#{}"},
    **{one[0]: f"\\{one[1:]}{{}}" for one in _NAMED.split()},
    **{one[0]: rf"\UseTextSymbol{{T1}}{{\{one[1:]}}}" for one in _IN_T1.split()},
    **{chr(code): f"$\\{name}$" for code, name in enumerate(_GREEK.split(), 0x3B1) if name != "-"},
    '"': r"\texttt{\char34}",
}
_ACCENTS = {
    **dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307", "`'^~=u.", strict=True)),
    **dict(zip("\u0308\u030a\u030b\u030c\u0323\u0327", '"rHvdc', strict=True)),
    "\u0326": "textcommabelow",
    "\u0328": r"UseTextAccent{T1}{\k}",
}
_OTHER_CHARACTERS = r"""% Characters that pdflatex cannot set are printed as their codes.
% If your engine and font can set them, put this in the preamble:
% \newcommand{\rankwisechar}[2]{#2}
\providecommand{\rankwisechar}[2]{[U+#1]}"""


def to_latex(board: dict[str, Any]) -> str:
    """A float, or a long table if one page is too short. Names wrap if the line is too short."""
    table = board["table"]
    header, numbers = _numbers(board)
    widths = [
        max(map(len, [*title.split("\n"), *cells]))
        for title, *cells in zip(header, *numbers, strict=True)
    ]
    taken = sum(_DIGIT_WIDTH * width + 0.8 for width in widths)
    room = max(int((_LINE_WIDTH - taken) / _LETTER_WIDTH), 4)  # In letters.
    names = [_as_text(row["label"], room) for row in table]
    n_lines = sum(-(-len(_as_printed(row["label"])) // room) for row in table)
    column = "l"
    if n_lines > len(table):
        column = rf"p{{\dimexpr\linewidth-{taken:.1f}em}}"
        names = [rf"\raggedright\hangindent1em {name}" for name in names]

    titles = [re.sub("(.+)\n(.+)", r"\\shortstack[r]{\1\\\\\\strut \2}", one) for one in header]
    head = [r"\toprule", _row(titles, "Label"), r"\midrule"]
    body = [
        _row([*map(_as_number, cells)], name) for cells, name in zip(numbers, names, strict=True)
    ]
    columns = f"{{@{{}}r{column}{'r' * (len(header) - 1)}@{{}}}}"
    caption = rf"\caption[Leaderboard]{{{_caption(board)}}}\label{{tab:leaderboard}}"
    style = r"\small\setlength{\tabcolsep}{0.4em}"
    if n_lines <= _LINES_ON_A_PAGE:
        needs = r"% Needs \usepackage{booktabs}."
        lines = [r"\begin{table*}", r"\centering", caption, r"\smallskip" + style]
        lines += [r"\begin{tabular}" + columns, *head, *body, r"\bottomrule", r"\end{tabular}"]
        lines += [r"\end{table*}"]
    else:
        needs = r"% Needs \usepackage{booktabs,longtable}, and \onecolumn if the paper has two."
        lines = [r"\begingroup" + style, r"\begin{longtable}" + columns, caption + r" \\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot", *body]
        lines += [r"\end{longtable}", r"\endgroup"]
    has_others = any(r"\rankwisechar" in line for line in lines)
    return "\n".join([needs, *[_OTHER_CHARACTERS] * has_others, *lines, ""])


def _numbers(board: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The titles and the cells of all columns but the names. A ~ stands for a digit's width."""
    figures = [figures_of(board, row) for row in board["table"]]
    header, columns = ["No.", "Could be"], []
    for title in figures[0]:
        if title == "Mean position" and board["effects"]:
            continue  # "Unadjusted" says much the same, and the names need the room.
        width = max(len(row[title][1]) for row in figures)
        header.append(title.replace(" ", "\n"))
        columns.append([f"{row[title][0]} {row[title][1]:~<{width}}".strip() for row in figures])
    return header, [
        [f"{row['position']:,}", position_range(row), *cells]
        for row, *cells in zip(board["table"], *columns, strict=True)
    ]


def _row(numbers: list[str], name: str) -> str:
    """The name is never first, where a [ or a * would be read as part of the row before."""
    return " & ".join([numbers[0], name, *numbers[1:]]) + r" \\"


def _caption(board: dict[str, Any]) -> str:
    level = _as_text(exact_percent(board["confidence"]))
    margin = "Strength is in log odds" if "elo" not in board["table"][0] else "Elo is in points"
    sentences = [
        f"{heading(board)}.",
        f"``Could be'' is a {level} interval for that label's position.",
        f"{margin}, with the margin of its {level} interval.",
    ]
    if not board["is_joined"]:
        sentences.append("No votes join some labels, so their order is a guess.")
    if board["pinned"] is not None:
        sentences.append(f"Each margin is that of the gap to {_as_text(board['pinned'])}.")
    if names := ", ".join(map(_as_text, allowed_for(board))):
        sentences.append(f"Adjusted for: {names}. ``Unadjusted'' is the position without that.")
    return " ".join(sentences)


def _as_number(text: str) -> str:
    return re.sub(r"[-+]", r"$\g<0>$", text).replace("±", r"$\pm$").replace("~", r"\phantom0")


def _cleaned(text: str) -> str:
    return printable(" ".join(unicodedata.normalize("NFC", text).split()))


def _as_printed(text: str) -> str:
    """A stand-in that is as long as the text will be on the page."""
    return "".join(one if _command(one) else "[U+0000] " for one in _cleaned(text))


def _as_text(text: str, room: int = 40) -> str:
    """LaTeX that prints this text. A word that is longer than `room` may break anywhere."""
    words = []
    for word in _cleaned(text).split(" "):
        parts = [_command(one) or rf"\rankwisechar{{{ord(one):04X}}}{{{one}}}" for one in word]
        if len(_as_printed(word)) > room * 0.7:
            # A break after punctuation is free, and one between two letters is the last resort.
            breaks = [r"\penalty900{}" if one.isalnum() else r"\allowbreak{}" for one in word]
            parts[:-1] = map(str.__add__, parts[:-1], breaks)
        words.append("".join(parts))
    return re.sub(r"([-',])(?=\1)", r"\1\\/", " ".join(words))  # Or -- would be one dash.


def _command(character: str) -> str | None:
    """How any LaTeX sets this character, if it can."""
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, character)
    parts = re.fullmatch("([A-Za-z])(.)", unicodedata.normalize("NFD", character))
    return f"\\{_ACCENTS[parts[2]]}{{{parts[1]}}}" if parts and parts[2] in _ACCENTS else None
