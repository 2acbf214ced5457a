"""Compile all the fast code for this machine now, such as when building a container image."""

import os
from argparse import Namespace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import rankwise
from rankwise.cli.flags import Command
from rankwise.cli.output import write_output
from rankwise.core.errors import InputError
from rankwise.core.progress import show_progress

if TYPE_CHECKING:
    from rankwise.core.kernels import Kernel

HELP_ORDER = 80


def add_flags(parser: Command) -> None:
    parser.epilog = "To choose the folder of the cache, set NUMBA_CACHE_DIR."


def run(args: Namespace) -> None:
    kernels = _find_kernels()
    if not kernels:
        raise InputError("NUMBA_DISABLE_JIT is set, so nothing can be compiled. Unset it.")
    folders, n_compiled = [], 0
    with show_progress(True) as progress:
        for done, kernel in enumerate(kernels):
            progress("Compiling", done / len(kernels))
            n_compiled += bool(kernel.compile().stats.cache_misses)
            folders.append(_folder_of(kernel))
    write_output(
        f"All {len(kernels)} kernels are ready for this CPU, {n_compiled} of them compiled just "
        f"now.\nThe cache is under {os.path.commonpath(folders)}\n",
        None,
    )


def _find_kernels() -> list["Kernel"]:
    from rankwise.core.kernels import imported_kernels

    package = Path(rankwise.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if "\n@kernel" in path.read_text(encoding="utf-8"):
            import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
    return [kernel for kernel in imported_kernels if kernel.__module__.startswith("rankwise.")]


def _folder_of(kernel: "Kernel") -> Path:
    """Where the kernel is stored. Other commands fall back on another folder, or on none."""
    folder, chosen = kernel.cache.folder, os.environ.get("NUMBA_CACHE_DIR")
    if folder is None or (chosen and not folder.is_relative_to(chosen)):
        raise InputError(
            f"Cannot write to the cache in {chosen or 'the package or in your home folder'}. Set "
            "NUMBA_CACHE_DIR to a folder that you can write to, now and for later runs, and check "
            "that the disk is not full."
        )
    return folder
