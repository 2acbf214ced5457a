"""Bring the content of an older file up to the present format, from plain data to plain data.

This package is the only place that knows an old layout. A migration needs to check nothing: the
model checks the result, and any error on the way is reported as damage to the file.
"""

from rankwise.storage.archive import FORMAT_VERSION, Archive, Stored
from rankwise.storage.migrations import format_1

# Each function takes a model in the format of that number, and gives it in the next format.
_STEPS = {1: format_1.to_format_2}


def migrate(archive: Archive) -> Stored:
    """The model in `archive`, as the present version would have stored it."""
    stored = Stored(archive.kind, archive.content)
    for version in range(archive.version, FORMAT_VERSION):
        stored = _STEPS[version](stored)
    return stored
