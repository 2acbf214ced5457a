from types import SimpleNamespace

import pytest

from rankwise import cli


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        status = cli.run([str(arg) for arg in args])
        out, err = capsys.readouterr()
        notes = [line for line in err.splitlines() if not line.startswith("Compiling")]
        return SimpleNamespace(status=status, out=out, err="\n".join(notes))

    return run
