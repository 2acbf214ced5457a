"""Sort the differences between two recordings into results, additions and wording."""

import difflib
import math
import re
from dataclasses import dataclass, field
from typing import Any

# Under these keys, the wording may change but the number of items may not.
COUNTED = {"notes", "notes_on", "header_doubts", "warnings"}
# Under these keys is text for people, which may change in any way.
WORDED = {"printed", "report", "message", "refusal"}
TOLERANCE = 1e-9  # Relative, so that tiny p-values are compared too.


@dataclass
class Differences:
    n_cases: int = 0
    results: list[str] = field(default_factory=list)
    additions: dict[str, str] = field(default_factory=dict)  # A new key, and where it first is.
    wording: dict[tuple[str, str], str] = field(default_factory=dict)  # Likewise, old and new text.

    def add_case(self, name: str, old: Any, new: Any) -> None:
        self.n_cases += 1
        if old is None or new is None:
            version = "the release" if old is None else "the new code"
            self.results.append(f"{name}: it failed with {version}; see the error above")
        else:
            self._compare(name, "", old, new)

    def report(self, most: int) -> str:
        reworded: dict[bool, list[str]] = {True: [], False: []}
        for (old, new), place in self.wording.items():
            change = f"{place}\n    - {old[:400]}\n    + {new[:400]}"
            reworded[_numbers(old) == _numbers(new)].append(change)
        sections = {
            "Wording that changed": reworded[True],
            "Wording that changed, with other numbers in it": reworded[False],
            "New keys": list(self.additions.values()),
            "Results that differ": self.results,
        }
        lines = []
        for title, changes in sections.items():
            if changes:
                lines += [f"\n{title} ({len(changes)})", *(f"  {one}" for one in changes[:most])]
            if len(changes) > most:
                lines.append(f"  ... and {len(changes) - most} more. Raise --show to see them.")
        lines.append(
            f"\n{self.n_cases} cases: {len(self.results)} results differ, "
            f"{len(self.wording)} changes of wording, {len(self.additions)} new keys."
        )
        return "\n".join(lines)

    def _compare(self, place: str, key: str, old: Any, new: Any) -> None:
        if key in WORDED and isinstance(old, str) and isinstance(new, str):
            self._compare_wording(place, old.splitlines(), new.splitlines())
        elif isinstance(old, dict) and isinstance(new, dict):
            for name in old:
                if name in new:
                    self._compare(f"{place} > {name}", name, old[name], new[name])
                else:
                    self.results.append(f"{place} > {name}: it is gone")
            for name in new.keys() - old.keys():
                self.additions.setdefault(name, f"{place} > {name}")
        elif isinstance(old, list) and isinstance(new, list):
            self._compare_lists(place, key, old, new)
        elif not _same(old, new):
            self.results.append(f"{place}: {old!r:.200} is now {new!r:.200}")

    def _compare_lists(self, place: str, key: str, old: list[Any], new: list[Any]) -> None:
        if len(old) != len(new):
            self.results.append(f"{place}: {len(old)} items are now {len(new)}")
        if key in COUNTED and all(isinstance(item, str) for item in old + new):
            self._compare_wording(place, old, new)
        elif len(old) == len(new):
            n_before = len(self.results)
            for index, pair in enumerate(zip(old, new, strict=True)):
                self._compare(f"{place}[{index}]", "", *pair)
                if len(self.results) > n_before:  # The first item that differs is enough.
                    break

    def _compare_wording(self, place: str, old: list[str], new: list[str]) -> None:
        for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if kind == "equal":
                continue
            joined = [(" ".join(old[a:b]), " ".join(new[c:d]))]
            for pair in zip(old[a:b], new[c:d], strict=True) if b - a == d - c else joined:
                self.wording.setdefault(pair, place)


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=TOLERANCE) or (math.isnan(old) and math.isnan(new))
    return type(old) is type(new) and old == new


def _numbers(text: str) -> list[str]:
    return sorted(re.findall(r"\d+(?:[.,]\d+)*", text))
