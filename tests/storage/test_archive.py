import json
import pickle
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_equal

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
