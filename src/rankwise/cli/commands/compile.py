"""Compile all the fast code for this machine now, such as when building a container image."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rankwise.cli.compiling import find_kernels
from rankwise.cli.output import write_output
from rankwise.core.errors import InputError

if TYPE_CHECKING:
    from rankwise.core.kernels import Kernel

HELP_ORDER = 80

_ADVICE = "Set NUMBA_CACHE_DIR to a folder that you can write to, now and for later runs."


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = "To choose the folder of the cache, set NUMBA_CACHE_DIR."


def run(args: Namespace) -> None:
    from rankwise.core.kernel_cache import cpu_name
    from rankwise.core.progress import show_progress

    kernels = find_kernels()
    if not kernels:
        raise InputError("NUMBA_DISABLE_JIT is set, so nothing can be compiled. Unset it.")
    for kernel in kernels:
        _check_folder(kernel)
    missing = [kernel for kernel in kernels if not kernel.cache.read(kernel.signature)]
    with show_progress(True) as progress:
        for done, kernel in enumerate(missing):
            progress("Compiling", done / len(missing))
            kernel.compile(kernel.signature)
    folder = os.path.commonpath([_folder_of(kernel) for kernel in kernels])
    write_output(
        f"All {len(kernels)} kernels are ready for this CPU ({cpu_name()}), "
        f"{len(missing)} of them compiled just now.\nThe cache is under {folder}\n",
        None,
    )


def _check_folder(kernel: "Kernel") -> None:
    """Other commands fall back on another folder. Here, one that was asked for must be used."""
    from rankwise.core.kernel_cache import chosen_folder

    first, folder = next(kernel.cache.folders()), kernel.cache.folder_to_write()
    if stored := kernel.cache.read(kernel.signature):
        folder = stored.folder  # It need not be writable.
    if chosen_folder() and folder != first:
        raise InputError(f"Cannot write to the cache in {chosen_folder()}. {_ADVICE}")
    if folder is None:
        raise InputError(f"Cannot write to the cache in {first}, or in your own. {_ADVICE}")


def _folder_of(kernel: "Kernel") -> Path:
    """Where the kernel is stored. Compiling ignores a failure to write, so this checks it."""
    if stored := kernel.cache.read(kernel.signature):
        return stored.folder
    raise InputError(
        f"Cannot write to the cache in {kernel.cache.folder_to_write()}. "
        f"Check that the disk is not full. {_ADVICE}"
    )
