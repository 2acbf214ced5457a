"""Read text without saving it, for tests that try many cases."""

import io
from unittest.mock import patch

import rankwise


def read_piped(content, **options):
    data = content.encode() if isinstance(content, str) else content
    with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(data))):
        return rankwise.read_table("-", **options)
