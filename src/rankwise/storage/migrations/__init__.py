"""Bring the content of an older file up to the present format, from plain data to plain data.

This package is the only place that knows an old layout. A migration needs to check nothing: the
model checks the result, and any error on the way is reported as damage to the file.
"""

from importlib import import_module

from rankwise.storage.archive import FORMAT_VERSION, Archive, Stored

# The module that takes a model in the format of that number, and gives it in the next format. It
# is imported only for such a file, as it may need polars.
_STEPS = {1: "format_1", 2: "format_2"}


def migrate(archive: Archive) -> Stored:
    """The model in `archive`, as the present version would have stored it."""
    stored = Stored(archive.kind, archive.content)
    for version in range(archive.version, FORMAT_VERSION):
        stored = import_module(f"{__name__}.{_STEPS[version]}").to_next_format(stored)
    return stored
