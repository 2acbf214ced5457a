"""An explanation as one HTML file that works offline."""

from rankwise.report import Plain
from rankwise.report.theme import render


def to_page(content: Plain, details: Plain) -> str:
    """The whole report, from the fields of `Content` and `Details`. It repeats byte for byte."""
    return render(
        "explanation/page.html",
        content=content,
        details=details,
        ends=[content["top"], content["bottom"]],
        outcome=content["outcome"],
        warnings=[note for note in content["notes"] if note.severity == "warning"],
    )
