"""Recognise choices, long tables, scores and identifiers by the names of their columns."""

import re
from collections.abc import Sequence

_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth"
_PLACE = re.compile(rf"(?<![a-z])({_ORDINALS})(?![a-z])|([0-9]{{1,5}})(st|nd|rd|th)?")
_CHOICE = r"(choice|pref|preference|pick|place|rank|favou?rite)"
_SCORE = (
    r"(score|rating|point|pt|star|grade|mark|vote|like|count|weight|value|utility|relevance"
    r"|prob|probability|accuracy|acc|auc|precision|recall|yield|reward|correct|win|chosen|selected"
    r"|time|runtime|seconds|latency|cost|loss|error)s?"
)
_LONG = (
    r"((row|query|voter|respondent|user|judge|instance)[ _]?(id)?|q?id)",
    r"label|item|alternative|candidate|option",
    r"rank|ranking|position|place",
)


def by_place(names: Sequence[str]) -> list[str]:
    """Sort `second` after `first` and `choice10` after `choice9`, if every name has a number."""
    places = {name: places_in(name) for name in names}
    if not all(places.values()):
        return list(names)
    while len({p[-1] for p in places.values()}) == 1 and all(p[1:] for p in places.values()):
        places = {name: p[:-1] for name, p in places.items()}  # As the 5 in `Choice 1 of 5`.
    return sorted(names, key=lambda name: places[name][-1])


def places_in(text: str) -> list[int]:
    """The numbers and ordinals in a text."""
    found = _PLACE.findall(text.casefold())
    return [_ORDINALS.split("|").index(word) + 1 if word else int(n) for word, n, _ in found]


def _place(name: str) -> int | None:
    """The last number or ordinal in a name."""
    return next(reversed(places_in(name)), None)


def choice_columns(names: Sequence[str]) -> list[str]:
    """The one run of names such as `first choice, second choice` or `pref_1, pref_2`, in order."""
    runs: dict[str, list[str]] = {}
    for name in names:
        stem = " ".join(re.findall("[a-z]+", _PLACE.sub(" ", name.casefold())))
        if _place(name) and (re.search(rf"\b{_CHOICE}\b", stem) or (is_ordinal(name) and not stem)):
            runs.setdefault(stem, []).append(name)
    whole = [run for run in map(by_place, runs.values()) if _count_from_one(run)]
    return whole[0] if len(whole) == 1 else []


def _count_from_one(names: list[str]) -> bool:
    return len(names) > 1 and [_place(name) for name in names] == [*range(1, len(names) + 1)]


def is_ordinal(name: str) -> bool:
    """Whether a name says `first` or `1st`. One such as `choice 1` may also be a label."""
    return any(word or suffix for word, _, suffix in _PLACE.findall(name.casefold()))


def numbered(names: Sequence[str], letter: str) -> list[str]:
    """The run of names such as `O1, O2, O3`, if there is one."""
    run = [name for name in names if re.fullmatch(rf"{letter}[0-9]+", name)]
    return run if run == [f"{letter}{n}" for n in range(1, len(run) + 1)] else []


def long_columns(names: Sequence[str]) -> list[str | None]:
    """Find the row, label and rank columns by name. Each is None unless exactly one name fits."""
    found = [[name for name in names if re.fullmatch(kind, name.casefold())] for kind in _LONG]
    return [fitting[0] if len(fitting) == 1 else None for fitting in found]


def is_score(name: str) -> bool:
    """Whether a name is that of a measure: `rating` or `runTime`, but not `score_rank`."""
    return _has_word(name, _SCORE) and not is_rank(name)


def is_rank(name: str) -> bool:
    """Whether a name is such as `rank` or `score_rank`, but not `rank_score`."""
    words = words_in(name)
    return _has_word(name, _LONG[2]) and not re.fullmatch(_SCORE, words[-1])


def is_ballot(name: str) -> bool:
    """Whether a name is such as `ballot`, `first choice` or `pref_1`."""
    return _has_word(name, "(ballot|vote|choice|pref|preference)s?")


def is_identifier(name: str) -> bool:
    """Whether a name is such as `id` or `userId`."""
    return _has_word(name, "id|uuid|identifier")


def words_in(name: str) -> list[str]:
    """The words and numbers of a name such as `runStatus_2`, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words_in(name))
