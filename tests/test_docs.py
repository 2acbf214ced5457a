"""Each example in the README and the docs prints what it shows, and each link leads somewhere.

Python examples are ```pycon blocks, in doctest form. Commands are ```console blocks, which show
standard output. In both, `...` stands for any text. A ```csv NAME block is a file that later
examples may read.
"""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest

import rankwise
from rankwise import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.M | re.S)
MATCHING = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def python_faults(block, names):
    session = doctest.DocTestParser().get_doctest(block, names, "the page", None, 0)
    faults = []
    doctest.DocTestRunner(verbose=False, optionflags=MATCHING).run(
        session, out=faults.append, clear_globs=False
    )
    names.update(session.globs)
    return faults


def command_faults(block, capsys):
    for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, _, shown = example.partition("\n")
        status = cli.run(shlex.split(command)[1:])
        printed, notes = capsys.readouterr()
        if status or not doctest.OutputChecker().check_output(shown, printed, MATCHING):
            yield f"$ {command}\nExpected:\n{shown}Got, with status {status}:\n{printed}{notes}"


@pytest.fixture
def faults_of(tmp_path, monkeypatch, capsys):
    """A function that runs a page's blocks in order, in an empty folder, and lists the faults."""
    monkeypatch.chdir(tmp_path)

    def run(text):
        names, faults = {}, []
        for language, name, block in BLOCK.findall(text):
            if language == "csv":
                Path(name).write_text(block, "utf-8")
            elif language == "pycon":
                faults += python_faults(block, names)
            elif language == "console":
                faults += command_faults(block, capsys)
            elif language == "python":
                faults.append(f"Write this as a pycon block, so that it is checked:\n{block}")
        return faults

    return run


@each_page
def test_examples_print_what_is_shown(page, faults_of):
    faults = faults_of(page.read_text("utf-8"))
    assert not faults, "\n".join(faults)


VOTES = "```csv votes.csv\nballot\na>b\n```\n```console\n$ rankwise consensus votes.csv\n"


@pytest.mark.parametrize(
    ("text", "n_faults"),
    [
        ("```pycon\n>>> x = 2\n```\n```pycon\n>>> x\n2\n```", 0),
        ("```pycon\n>>> 1 + 1\n3\n```", 1),
        ("```pycon\n>>> 1 + 1\n```", 1),
        ("```python\n1 + 1\n```", 1),
        (VOTES + "...\n1 a ...\n2 b ...\n```", 0),
        (VOTES + "...\n2 b ...\n1 a ...\n```", 1),
        (VOTES + "```", 1),
    ],
)
def test_output_that_is_wrong_hidden_or_out_of_order_is_a_fault(text, n_faults, faults_of):
    assert len(faults_of(text)) == n_faults


def test_the_api_page_has_every_name_with_its_arguments():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in rankwise.__all__ if not re.search(rf"`{name}[`(]", page)] == []
    for name, shown in re.findall(r"^\| `(\w+)(\(.*?\))`", page, re.M):
        given = inspect.signature(getattr(rankwise, name)).parameters.values()
        bare = [one.replace(default=one.empty, annotation=one.empty) for one in given]
        assert name + shown == f"{name}{inspect.Signature(bare)}"


@each_page
def test_links_lead_to_a_page_and_a_heading(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
