"""An explanation as one HTML file that works offline."""

from rankwise.report.content import Details, Story
from rankwise.report.theme import framed, render

# A note with one of these phrases casts doubt on the finding, so it also stands above it.
_DOUBTS = ("score in disguise", "too small to", "no better than chance", "the wrong way round")


def to_page(story: Story, details: Details) -> str:
    """The whole report. The same data gives the same bytes."""
    return render(
        "explanation/page.html",
        story=story,
        details=details,
        ends=[story["top"], story["bottom"]],
        outcome=story["outcome"],
        warnings=[note for note in story["notes"] if any(doubt in note for doubt in _DOUBTS)],
    )


def to_inline(page: str) -> str:
    """A report as a notebook cell's output."""
    return framed(page)
