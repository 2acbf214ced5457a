"""Build the package and use it as a stranger would. `make test-package` runs this file.

It needs a package index and takes a minute or two, so a plain `pytest` leaves it out.
"""

import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Permissions bind root only once it gives up the capability to override them.
BOUND_BY_PERMISSIONS = (
    ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if os.geteuid() == 0
    else []
)


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def tracked(*paths):
    return set(call("git", "ls-files", *paths, cwd=ROOT).stdout.splitlines())


def install(environment, *what):
    options = "--no-compile", "--constraint", ROOT / "constraints.txt"
    call(sys.executable, "-m", "pip", "--python", environment, "install", *options, *what)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """A folder with the sdist, and with the wheel that was built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return folder


@pytest.fixture(scope="module")
def environment(dist, tmp_path_factory):
    """A fresh environment that holds the wheel and its dependencies, with no extras."""
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    install(folder, *dist.glob("*.whl"))
    return folder


def run_demo(environment, folder, home):
    command = *BOUND_BY_PERMISSIONS, environment / "bin" / "rankwise", "demo"
    done = call(*command, cwd=folder, env={"HOME": str(home), "PATH": os.environ["PATH"]})
    assert "body mass index >=" in done.stdout
    assert "90% shortlist" in done.stdout
    assert "could be first" in done.stdout
    assert "Warning" not in done.stderr
    assert [path.name for path in folder.iterdir()] == ["rankwise-demo.html"]
    assert "body mass index" in (folder / "rankwise-demo.html").read_text(encoding="utf-8")


def test_the_wheel_holds_the_source_and_nothing_else(dist):
    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert {"rankwise/py.typed", "rankwise/report/templates/base.html"} <= names
    assert {f"src/{name}" for name in names} == tracked("src")


def test_the_sdist_holds_the_tests_and_nothing_stray(dist):
    with tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert tracked("LICENSE", "README.md", "docs", "src", "tests") <= names
    assert names - tracked() == {"PKG-INFO"}


def test_the_demo_runs_from_a_read_only_install_with_no_home(environment, tmp_path):
    home = environment / "absent"  # It cannot be made, either.
    call("chmod", "-R", "a-w", environment)
    try:
        probe = subprocess.run([*BOUND_BY_PERMISSIONS, "mkdir", home], capture_output=True)
        assert probe.returncode == 1
        run_demo(environment, tmp_path, home)
    finally:
        call("chmod", "-R", "u+w", environment)
    assert list(environment.rglob("*.nbc")) == []


def test_a_command_runs_from_a_git_url_and_keeps_what_it_compiled(environment, tmp_path):
    install(environment, "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    (tmp_path / "votes.csv").write_text("winner,loser\nAsh,Birch\nBirch,Ash\nAsh,Birch\n")
    command = environment / "bin" / "rankwise", "leaderboard", "votes.csv"
    done = call(*command, cwd=tmp_path, env={"HOME": str(environment / "absent")})
    assert "2 labels, from 3 votes" in done.stdout
    assert list(environment.rglob("*.nbc"))
