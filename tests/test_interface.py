"""All that the release offered is still there, and is called in the same way."""

import json
from pathlib import Path

import pytest

import rankwise
from tests.interface import accepts, breaks, describe_commands, describe_library, flags, parameters

RELEASED = json.loads(Path(__file__).with_name("released_interface.json").read_text())
COMMANDS = {name: value for name, value in RELEASED.items() if name.startswith("rankwise ")}
LIBRARY = {name: value for name, value in RELEASED.items() if name not in COMMANDS}


def test_the_library_keeps_every_released_name_and_signature():
    assert breaks(LIBRARY, describe_library()) == []


def test_the_command_line_keeps_every_released_command_and_flag():
    assert breaks(COMMANDS, describe_commands()) == []


def test_a_lost_property_and_a_changed_default_are_found(monkeypatch):
    monkeypatch.delattr(rankwise.Rankings, "labels")
    monkeypatch.setattr(rankwise.Explanation, "portrait", lambda self, end="bottom": None)
    monkeypatch.setattr(rankwise.Explanation.portrait, "__module__", "rankwise")
    found = [sentence.split()[0] for sentence in breaks(LIBRARY, describe_library())]
    assert found == ["Explanation.portrait", "Rankings.labels"]


@pytest.mark.parametrize(
    ("new", "is_compatible"),
    [
        (lambda a, b=1, *, c=2, d=3: None, True),
        (lambda a, b=1, e=0, *, d=3, c=2, f=4: None, True),
        (lambda a, b=1, c=2, d=3, **more: None, True),
        (lambda a=0, b=1, *, c=2, d=3: None, True),
        (lambda a, b=1, *, c=2: None, False),
        (lambda a, b=1, *, c=2, d=4: None, False),
        (lambda a, b=1, *, c=2, d=3, e: None, False),
        (lambda a, b, *, c=2, d=3: None, False),
        (lambda a, e=0, b=1, *, c=2, d=3: None, False),
        (lambda a, *, b=1, c=2, d=3: None, False),
        (lambda a, /, b=1, *, c=2, d=3: None, False),
        (lambda x, b=1, *, c=2, d=3: None, False),
    ],
)
def test_only_a_signature_that_keeps_every_call_is_compatible(new, is_compatible):
    old = parameters(lambda a, b=1, *, c=2, d=3: None)
    assert accepts(old, parameters(new)) == is_compatible


def test_flags_are_read_from_the_help_with_their_values():
    text = "  -h, --help  show this\n  --top SIZE  rows\n  --best {low,high}\n      see --top\n"
    expected = ["-h", "--help", "--top VALUE", "--best VALUE", "--best low", "--best high"]
    assert list(flags("fit", text)) == [f"fit {flag}" for flag in expected]
