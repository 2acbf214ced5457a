"""Write a generated section of Markdown into its marked place on a page of the docs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rankwise.core.writing import write_whole


@dataclass(frozen=True)
class Section:
    name: str  # The page holds `<!-- name -->` and `<!-- /name -->`, and the text goes between.
    markdown: str
    failures: Sequence[str] = ()  # The paper's claims that did not hold.


def write_section(page: Path, section: Section) -> None:
    start, end = f"<!-- {section.name} -->", f"<!-- /{section.name} -->"
    text, found = re.subn(
        f"{re.escape(start)}.*?{re.escape(end)}",
        lambda _: f"{start}\n\n{section.markdown}\n\n{end}",
        page.read_text(encoding="utf-8"),
        flags=re.S,
    )
    if found != 1:
        raise SystemExit(f"{page} needs one {start} followed by {end}.")
    write_whole(page, text.encode())
