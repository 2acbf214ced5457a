"""After every test, check that each call of a kernel fitted its annotations."""

import sys

import pytest

_reported = set()


@pytest.fixture(autouse=True)
def _kernels_keep_to_their_signatures():
    yield
    module = sys.modules.get("rankwise.core.kernels")
    for kernel in module.imported_kernels if module else ():
        is_ours = kernel.__module__.startswith("rankwise.")
        if is_ours and kernel not in _reported and (given := kernel.untyped.signatures):
            _reported.add(kernel)
            pytest.fail(
                f"{kernel.__module__}.{kernel.__name__} was called with {given[0]}, but declares "
                f"{kernel.signature}. Mend its annotations (see core/signatures.py) or the call.",
                pytrace=False,
            )
