"""Segments as one HTML file that works offline."""

from collections.abc import Sequence

from rankwise.core.notes import Note
from rankwise.report import Plain, segments_text
from rankwise.report.theme import render


def to_page(found: Plain, notes: Sequence[Note]) -> str:
    """The whole report, from `Segments.to_dict`. The same data gives the same bytes."""
    return render("segments/page.html", found=found, notes=notes, text=segments_text)
