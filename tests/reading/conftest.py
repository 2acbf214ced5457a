import pytest

from rankwise import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it."""

    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture
def read_column(read):
    """Read cells as the column `x` of a file, and give its values and the notes as one text."""

    def read_column(cells, separator=",", **options):
        lines = [f'r{i}{separator}"{cell}"' for i, cell in enumerate(cells)]
        table = read("\n".join([f"id{separator}x", *lines]), **options)
        return table.frame["x"].to_list(), " ".join(table.notes)

    return read_column
