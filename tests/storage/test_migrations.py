from pathlib import Path

import pytest

import rankwise
from rankwise.storage.archive import FORMAT_VERSION, Stored, read_archive, write_archive
from rankwise.storage.migrations import migrate

FORMAT_1 = Path(__file__).parent / "format_1"


def migrated(name):
    return migrate(read_archive(FORMAT_1 / f"{name}.rankwise"))


@pytest.mark.parametrize("path", sorted(FORMAT_1.iterdir()), ids=lambda path: path.stem)
def test_a_migration_gives_plain_data_that_loads_as_the_present_format(path, tmp_path):
    stored = migrate(read_archive(path))
    write_archive(tmp_path / "migrated", stored.kind, stored.content)
    rankwise.save(rankwise.load(tmp_path / "migrated"), tmp_path / "a", rows=True)
    rankwise.save(rankwise.load(path), tmp_path / "b", rows=True)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert read_archive(tmp_path / "a").version == FORMAT_VERSION


def test_a_wrapper_gets_its_ranker_parameter_back():
    assert migrated("multilabel_default").content["parameters"]["ranker"] is None
    given = migrated("conformal_full_range").content["parameters"]["ranker"]
    assert given == Stored("PairwiseRanker", {"parameters": {"estimator": None}, "fitted": None})
    prefit = rankwise.load(FORMAT_1 / "conformal_prefit.rankwise")
    assert prefit.ranker.coef_.tolist() == prefit.ranker_.coef_.tolist()


@pytest.mark.parametrize("version", [0, -1, 1.5])
def test_a_format_that_never_existed_is_damage(version, tmp_path):
    kind, content, _ = read_archive(FORMAT_1 / "pairwise.rankwise")
    write_archive(tmp_path / "model", kind, content, version)
    with pytest.raises(rankwise.InputError, match="damaged"):
        rankwise.load(tmp_path / "model")
