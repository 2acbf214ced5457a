"""Every public function and class has an example in its docstring, and the example is true."""

import doctest

import pytest

import rankwise


@pytest.mark.parametrize("name", rankwise.__all__)
def test_a_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = doctest.DocTestFinder().find(getattr(rankwise, name), name, globs={})
    assert [one.name for one in found if one.name == name and one.examples] == [name]
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert sum(runner.run(one).failed for one in found) == 0
