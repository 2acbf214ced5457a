"""An explanation as one HTML file that works offline."""

from rankwise.report.look import framed, render
from rankwise.report.story import Details, Story

_WARNING = "Warning: "


def to_page(story: Story, details: Details) -> str:
    """The whole report. The same data gives the same bytes."""
    notes = story["notes"]
    return render(
        "explanation/page.html",
        story=story,
        details=details,
        ends=[story["top"], story["bottom"]],
        outcome=story["outcome"],
        warnings=[note.removeprefix(_WARNING) for note in notes if note.startswith(_WARNING)],
    )


def to_inline(page: str) -> str:
    """A report as a notebook cell's output."""
    return framed(page)
