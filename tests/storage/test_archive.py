import json
import os
import pickle
import subprocess
import sys
import zipfile
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_equal
from polars.testing import assert_frame_equal

from rankwise import InputError, load
from rankwise.storage import archive
from rankwise.storage.archive import read_archive, write_archive

CONTENT = {
    "plain": [None, True, 1, 0.1, "é", (1, (2,)), -np.inf, np.nan],
    "keys": {"$array": 1, 2: "two"},
    "arrays": [np.eye(2, 3).T, np.array(["a", "bc"]), np.zeros((0, 2), bool), np.array(3)],
}


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "model", "test", CONTENT)
    return tmp_path / "model"


def test_content_comes_back_as_it_was(path):
    kind, content, _ = read_archive(path)
    assert_equal((kind, content), ("test", CONTENT))
    assert content["plain"][5] == (1, (2,))
    assert content["arrays"][0].flags.carray


def test_objects_are_never_written(path):
    with pytest.raises(InputError, match="not plain data"):
        write_archive(path, "test", {"a": np.array([object()])})
    assert_equal(read_archive(path)[1], CONTENT)


def test_a_cut_or_changed_byte_is_an_error_or_changes_nothing(path):
    whole = path.read_bytes()
    for i in range(0, len(whole), 3):
        path.write_bytes(whole[:i])
        with pytest.raises(InputError):
            read_archive(path)
        path.write_bytes(whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :])
        try:
            found = read_archive(path)
        except InputError:
            continue
        assert_equal(found[:2], ("test", CONTENT))


def test_missing_and_foreign_files_are_named(path):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        load(path.with_name("absent"))
    path.write_bytes(pickle.dumps([1]))
    with pytest.raises(InputError, match="not a rankwise model"):
        load(path)
    zipfile.ZipFile(path, "w").close()
    with pytest.raises(InputError, match="not a rankwise model"):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4}, "newer rankwise, in format 4"),
        ({"format_version": "one"}, "damaged"),
        ({"kind": "oracle"}, "'oracle'"),
        ({"content": {"$array": "arrays/0.npy"}}, r"missing.*arrays/0\.npy"),
        ({"content": []}, "damaged"),
    ],
)
def test_newer_and_incomplete_files_are_named(path, change, message):
    manifest = {"format_version": 1, "kind": "ranker", "content": {}} | change
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(archive.MANIFEST, json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        load(path)


def test_the_unpacked_size_is_capped(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        load(path)
    with pytest.raises(InputError, match="over the limit"):
        write_archive(path, "test", CONTENT)


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([0, 255], "uint8"),
        ([-1, 127], "int8"),
        ([-1, 128], "int16"),
        ([0, 2**32], "int64"),
        ([-0.0, 0.5, np.inf], "float32"),
        ([0.5, 0.1], "float64"),
        ([1e300], "float64"),
    ],
)
def test_an_array_is_stored_in_the_narrowest_type_that_loses_nothing(path, values, stored):
    write_archive(path, "test", {"a": np.array(values)})
    with np.load(path) as members:
        assert members["arrays/0"].dtype == stored
    found = read_archive(path).content["a"]
    assert (found.dtype, found.tobytes()) == (np.array(values).dtype, np.array(values).tobytes())


def test_the_cap_counts_arrays_in_their_wide_type(path, monkeypatch):
    write_archive(path, "test", {"a": np.zeros(1000, np.int64)})
    monkeypatch.setattr(archive, "MAX_BYTES", 4000)
    with pytest.raises(InputError, match="over the limit"):
        read_archive(path)
    with pytest.raises(InputError, match="over the limit"):
        write_archive(path, "test", {"a": np.zeros(1000, np.int64)})


FRAME = pl.DataFrame(
    {
        "id": ["é", "", None],
        "count": [2**62, None, -1],
        "share": [np.nan, None, 0.1],
        "day": [date(2024, 2, 29), None, date(1, 1, 1)],
        "seen": pl.Series([datetime(2024, 1, 1, 9)] * 3).dt.replace_time_zone("Asia/Tokyo"),
        "town": pl.Series(["b", None, "a"], dtype=pl.Enum(["b", "a"])),
        "tags": [["x"], [], None],
    }
)


@pytest.mark.parametrize("frame", [FRAME, FRAME.clear()])
def test_a_frame_comes_back_with_its_types_and_gaps(path, frame):
    write_archive(path, "test", {"rows": frame})
    assert_frame_equal(read_archive(path).content["rows"], frame)


def test_a_frame_has_the_same_bytes_at_any_thread_count_and_in_any_chunks(tmp_path):
    script = """
import sys, polars as pl
from rankwise.storage.archive import write_archive
rows = pl.select(n=pl.int_range(600_000)).with_columns(id=pl.format("c{}", pl.col.n % 999))
rows = pl.concat(rows.iter_slices(600_000 // pl.thread_pool_size()))
write_archive(sys.argv[1], "test", {"rows": rows})
"""
    for n in "13":
        env = os.environ | {"POLARS_MAX_THREADS": n}
        subprocess.run([sys.executable, "-c", script, tmp_path / n], env=env, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_a_frame_that_is_cut_short_is_damage(path, tmp_path):
    write_archive(path, "test", {"rows": FRAME})
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "cut", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name)[: None if name == archive.MANIFEST else -9])
    with pytest.raises(InputError, match="damaged: its rows cannot be read"):
        read_archive(tmp_path / "cut")


def test_the_cap_counts_the_cells_of_a_frame(path, monkeypatch):
    content = {"rows": pl.select(pl.zeros(100_000))}
    write_archive(path, "test", content)
    monkeypatch.setattr(archive, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="its rows are over the limit"):
        read_archive(path)
    with pytest.raises(InputError, match="over the limit"):
        write_archive(path, "test", content)
