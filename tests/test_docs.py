"""Run every example in the README and the docs."""

import inspect
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import rankwise
from rankwise import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC_FILES = {"stulong.csv": "tables"}


def pages_with(language):
    found = {
        page.name: re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S) for page in PAGES
    }
    return [pytest.param(blocks, id=name) for name, blocks in found.items() if blocks]


@pytest.fixture
def folder(blocks, request, tmp_path, monkeypatch):
    """A folder with the public files that the page names, and those shown as ```csv NAME."""
    monkeypatch.chdir(tmp_path)
    [page] = [page for page in PAGES if page.name == request.node.callspec.id]
    for name, content in re.findall(r"```csv (\S+)\n(.*?)```", page.read_text(), re.S):
        Path(name).write_text(content)
    for name, place in PUBLIC_FILES.items():
        if any(name in block for block in blocks):
            shutil.copy(request.getfixturevalue("data") / place / name, name)


@pytest.mark.parametrize("blocks", pages_with("python"))
def test_python_examples_run(blocks, folder):
    names = {"__name__": "__main__"}
    for block in blocks:
        exec(block, names)
    assert "rankwise" in names


@pytest.mark.parametrize("blocks", pages_with("console"))
def test_commands_print_what_is_shown(blocks, folder, capsys):
    for example in re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]:
        command, *shown = example.splitlines()
        assert cli.run(shlex.split(command)[1:]) == 0
        printed = "".join(capsys.readouterr()).splitlines()
        assert [line for line in shown if line != "..." and line not in printed] == []


@pytest.mark.parametrize("blocks", pages_with("json"))
def test_json_examples_are_json(blocks):
    assert all(json.loads(block)["format_version"] == 1 for block in blocks)


def test_the_api_page_has_every_name_with_its_arguments():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in rankwise.__all__ if not re.search(rf"`{name}[`(]", page)] == []
    for name, shown in re.findall(r"^\| `(\w+)(\(.*?\))`", page, re.M):
        given = inspect.signature(getattr(rankwise, name)).parameters.values()
        bare = [one.replace(default=one.empty, annotation=one.empty) for one in given]
        assert name + shown == f"{name}{inspect.Signature(bare)}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
