"""A long CSV is parsed once, and gives the rules of the same file read whole."""

import errno
import io
import pickle
import shutil
import tempfile
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import rankwise
from rankwise import InputError
from rankwise.reading import limits, opening

N = 150
# How the cells of a column are written, and what a late row may hold instead.
USUAL = [
    str,
    lambda k: str(k % 4),
    lambda k: f"{k}.25",
    lambda k: f"{k % 9 + 1}.{k:03}",
    lambda k: f"{k}%",
    lambda k: f"2024-{k // 28 + 1:02}-{k % 28 + 1:02}",
    lambda k: f"{k % 12 + 1}/{k // 13 + 1}/2024",
    lambda k: ["low", 'so "so",\nreally', "high"][k // 50],
    lambda k: str(k > 70),
    lambda k: None if k < 90 else str(k),
]
LATE = [None, "NA", "?", "007", "1.5", "1,5", "-3", "lots", "$4", "true", "9" * 20, "1:30:00"]
LATE += ["13/2/2024", "2024-03-01 10:30:00", "11-20"]


@pytest.fixture(autouse=True)
def spills(monkeypatch, tmp_path, always_stream):
    """Makes every file long, and lists the temporary files that are opened."""
    monkeypatch.setattr(limits, "CSV_BLOCK_BYTES", 800)
    monkeypatch.setattr(opening, "MAX_WHOLE_BYTES", 0)
    monkeypatch.setattr(limits, "HELD_BYTES", 2_000)
    monkeypatch.setattr(limits, "SPARE_DISK_BYTES", 1)
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    opened, open_one = [], tempfile.TemporaryFile

    def recording(**options):
        file = open_one(**options)
        if options.get("prefix") == "rankwise-":  # Numba opens some too.
            opened.append(file)
        return file

    monkeypatch.setattr(tempfile, "TemporaryFile", recording)
    return opened


@pytest.fixture
def parsed_rows(monkeypatch):
    heights, parse = [], pl.read_csv

    def recording(*data, **options):
        frame = parse(*data, **options)
        heights.append(frame.height)
        return frame

    monkeypatch.setattr(pl, "read_csv", recording)
    return heights


@pytest.fixture
def path(tmp_path):
    columns = {f"x{k}": list(map(USUAL[k], range(N))) for k in (1, 2, 5, 7)}
    pl.DataFrame({"s": range(N), **columns}).write_csv(tmp_path / "t.csv")
    return tmp_path / "t.csv"


def outcome(path, *, is_whole=False, score="s"):
    try:
        data = rankwise.read_table(path, strict=[score]) if is_whole else path
        ex = rankwise.explain(data, score=score, top=30)
    except InputError:
        return "refused"
    return ex.ends.rows(), ex.rules.rows()


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    usual=st.sampled_from(USUAL),
    late=st.sampled_from(LATE),
    start=st.integers(70, N - 1),
    length=st.sampled_from([1, 1, 3, N]),
    score=st.sampled_from(["s", "s", "x"]),
)
@example(usual=USUAL[1], late="1:30:00", start=70, length=N, score="x")  # Most are times of day.
def test_a_late_row_changes_the_rules_as_in_memory(tmp_path, usual, late, start, length, score):
    cells = [late if start <= k < start + length else usual(k) for k in range(N)]
    table = pl.DataFrame({"s": range(N), "x": cells, "half": ["early"] * 75 + ["late"] * 75})
    table.write_csv(path := tmp_path / "t.csv", separator="\t")
    assert outcome(path, score=score) == outcome(path, is_whole=True, score=score)


def test_each_row_is_parsed_once(path, parsed_rows, spills):
    streamed = outcome(path)
    assert sum(parsed_rows) == N
    assert streamed == outcome(path, is_whole=True)
    assert [file.closed for file in spills] == [True]


def test_a_wide_table_is_stored_in_sections_of_several_columns(tmp_path):
    columns = {f"x{j}": [k * (j + 1) % 7 for k in range(N)] for j in range(40)}
    pl.DataFrame({**columns, "s": range(N)}).write_csv(path := tmp_path / "wide.csv")
    assert outcome(path) == outcome(path, is_whole=True)


def test_a_row_is_found_after_the_blocks_are_freed(path, spills):
    ex = rankwise.explain(path, score="s")
    held = rankwise.explain(rankwise.read_table(path), score="s")
    assert ex.why(70).place == pickle.loads(pickle.dumps(ex)).why(70).place == held.why(70).place
    assert len(spills) == 1


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError, InputError])
def test_nothing_is_left_however_the_run_ends(path, tmp_path, spills, monkeypatch, error):
    def fail(*_):
        assert not spills[0].closed
        assert not list((tmp_path / "temporary").iterdir())  # So a killed process leaves nothing.
        raise error("Stopped.")

    monkeypatch.setattr(pl, "read_ipc_stream", fail)
    with pytest.raises(error, match="Stopped"):
        rankwise.explain(path, score="s")
    assert spills[0].closed


@pytest.mark.parametrize("fault", ["almost full", "fills up", "no folder"])
def test_without_a_temporary_disk_the_file_is_parsed_again(path, parsed_rows, monkeypatch, fault):
    class SmallDisk(io.BytesIO):
        def write(self, data):
            if self.tell() > 3_000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    if fault == "almost full":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    elif fault == "fills up":
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: SmallDisk())
    else:
        monkeypatch.setattr(tempfile, "tempdir", str(path.with_name("absent")))
    assert outcome(path) == outcome(path, is_whole=True)
    assert sum(parsed_rows) > 3 * N
