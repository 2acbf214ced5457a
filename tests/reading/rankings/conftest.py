import pytest

import rankwise


@pytest.fixture
def read(tmp_path):
    """`read_rankings` on a file with this text."""

    def read(text, **options):
        (tmp_path / "rows.csv").write_text(text)
        return rankwise.read_rankings(tmp_path / "rows.csv", **options)

    return read
