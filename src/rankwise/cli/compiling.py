"""Compile kernels before they are needed, so that no later run waits for them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import rankwise

if TYPE_CHECKING:
    from rankwise.core.kernels import Kernel

# The Mallows likelihood is left out: it takes as long as all of these, and one ranker uses it.
RANKER_KERNELS = ("rankers", "rankings.kemeny", "rankings.matrix", "rankings.metrics")


def find_kernels(parts: Sequence[str] = ("",)) -> list["Kernel"]:
    """Import and return the kernels of these folders or modules, or by default of all."""
    package = Path(rankwise.__file__).parent
    for path in sorted(package.rglob("*.py")):
        module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        if _is_among(module, parts) and "\n@kernel" in path.read_text(encoding="utf-8"):
            import_module(module)
    return _imported_kernels(parts)


def compile_the_rest(parts: Sequence[str]) -> None:
    """After a command's first run, compile the kernels that it needs for other inputs or options.

    A later run finds that out from the kernels that it has imported anyway.
    """
    if all(_was_cached(kernel) for kernel in _imported_kernels(parts)):
        return
    from rankwise.core.progress import show_progress

    missing = [kernel for kernel in find_kernels(parts) if not kernel.cache.read(kernel.signature)]
    if any(kernel.overloads or not kernel.cache.folder_to_write() for kernel in missing):
        return  # The cache cannot be written, so no later run would gain.
    with show_progress(True) as progress:
        for done, kernel in enumerate(missing):
            progress("Compiling for other inputs", done / len(missing))
            kernel.compile(kernel.signature)
            if not kernel.cache.read(kernel.signature):  # Such as on a full disk.
                break


def _was_cached(kernel: "Kernel") -> bool:
    if kernel.overloads:
        return not kernel.stats.cache_misses
    return kernel.cache.read(kernel.signature) is not None


def _imported_kernels(parts: Sequence[str]) -> list["Kernel"]:
    module = sys.modules.get("rankwise.core.kernels")  # To import it would import numba.
    kernels = module.imported_kernels if module else []
    return [kernel for kernel in kernels if _is_among(kernel.__module__, parts)]


def _is_among(module: str, parts: Sequence[str]) -> bool:
    return any(module.startswith(f"rankwise.{part}") for part in parts)
