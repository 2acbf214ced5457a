import json
import os
import subprocess
import sys

import pytest

from tests.check_package import BOUND_BY_PERMISSIONS

# Each kernel of `top` reaches another file in its own way.
FILES = {
    "__init__": "",
    "deep": "@kernel\ndef deep(): return 1",
    "middle": "from small.deep import deep\n@kernel\ndef middle(): return deep()",
    "dotted": "@kernel\ndef dotted(): return 1",
    "constants": "import numpy as np\nNUMBER = 1\nTABLE = np.full(2000, 1)",
    "native": (
        "from numba import extending, types\n@extending.intrinsic\n"
        "def native(_): return types.int64(), lambda c, *_: c.get_constant(types.int64, 1)"
    ),
    "record": (
        "import typing\nPair = typing.NamedTuple('Pair', [(name, int) for name in 'a b'.split()])\n"
        "PAIR = Pair(1, 2)"
    ),
    "top": """
from small import dotted
from small.constants import NUMBER, TABLE
from small.middle import middle
from small.native import native
from small.record import Pair
@kernel
def nested(_: int): return middle()
@kernel
def attribute(_: int): return dotted.dotted()
@kernel
def number(_: int): return NUMBER
@kernel
def table(_: int): return TABLE[1000]
@kernel
def intrinsic(_: int): return native()
@kernel
def field(pair: Pair): return pair.a
@kernel
def alone(_: int): return 1
""",
}
KERNELS = ["nested", "attribute", "number", "table", "intrinsic", "field", "alone"]
REPORT = f"""
import json
from small import record, top
kernels = {{name: getattr(top, name) for name in {KERNELS}}}
values = {{name: kernels[name](record.PAIR if name == 'field' else 0) for name in kernels}}
compiled = [name for name in kernels if kernels[name].compile().stats.cache_misses]
print(json.dumps([values, compiled]))
"""
ONES = dict.fromkeys(KERNELS, 1)


@pytest.fixture
def package(tmp_path):
    (tmp_path / "small").mkdir()
    for name, text in FILES.items():
        source = f"from rankwise.core.kernels import kernel\n{text}\n"
        (tmp_path / "small" / f"{name}.py").write_text(source)
    return tmp_path / "small"


def run(package, *prefix, **variables):
    """The value of each kernel in a new process, and the kernels that it had to compile."""
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [*prefix, sys.executable, "-B", "-c", REPORT]
    done = subprocess.run(
        command, cwd=package.parent, env=env | variables, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return tuple(json.loads(done.stdout))


def test_a_kernel_is_compiled_again_exactly_when_something_that_it_uses_changes(package):
    assert run(package) == (ONES, KERNELS)
    edits = dict.fromkeys(["deep", "dotted", "native"], ("1", "2"))
    for name, edit in (edits | {"constants": (" 1", " 2"), "record": ("a b", "b a")}).items():
        path = package / f"{name}.py"
        before = path.stat()
        path.write_text(path.read_text().replace(*edit))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(package) == (dict.fromkeys(KERNELS, 2) | {"alone": 1}, KERNELS[:-1])


def test_a_damaged_cache_is_replaced_without_a_message(package):
    def file(name, kind="nbc"):
        return next(package.glob(f"__pycache__/top.{name}-*.{kind}"))

    run(package)
    file("nested", "nbi").write_bytes(b"")
    file("attribute", "nbi").write_bytes(file("attribute", "nbi").read_bytes()[:40])
    file("number").write_bytes(file("number").read_bytes()[:-1])
    content = bytearray(file("table").read_bytes())
    content[len(content) // 2] ^= 1
    file("table").write_bytes(content)
    file("intrinsic").write_bytes(file("alone").read_bytes())
    file("field").unlink()
    assert run(package) == (ONES, KERNELS[:-1])
    assert run(package) == (ONES, [])


def test_kernels_run_when_no_cache_folder_can_be_written(package):
    blocked = package / "__pycache__"
    blocked.touch()  # A file in the folder's place stops root too.
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (ONES, KERNELS)


def test_a_read_only_cache_is_used(package):
    run(package)
    (package / "__pycache__").chmod(0o555)
    try:
        assert run(package, *BOUND_BY_PERMISSIONS, XDG_CACHE_HOME=str(package)) == (ONES, [])
        (package / "dotted.py").write_text((package / "dotted.py").read_text().replace("1", "2"))
        for compiled in ["attribute"], []:  # The new code goes to the user's own cache.
            found = run(package, *BOUND_BY_PERMISSIONS, XDG_CACHE_HOME=str(package))
            assert found == (ONES | {"attribute": 2}, compiled)
    finally:
        (package / "__pycache__").chmod(0o755)


@pytest.mark.slow
def test_another_cpu_compiles_its_own_code_beside_the_first(package):
    run(package)
    assert run(package, NUMBA_CPU_NAME="generic") == (ONES, KERNELS)
    assert run(package) == (ONES, [])
