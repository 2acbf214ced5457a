"""After every test, check that no kernel was compiled for other types than its annotations."""

import sys

import pytest

_reported = set()


@pytest.fixture(autouse=True)
def _kernels_keep_to_their_signatures():
    yield
    module = sys.modules.get("rankwise.core.kernels")
    for kernel in module.imported_kernels if module else ():
        if kernel not in _reported and (problem := _second_signature(kernel)):
            _reported.add(kernel)
            pytest.fail(
                f"{kernel.__module__}.{kernel.__name__} {problem} Mend its annotations (see "
                "core/signatures.py) or the call. If only kernels call it, use @inner_kernel.",
                pytrace=False,
            )


def _second_signature(kernel):
    from rankwise.core.signatures import MisfitError

    if not kernel.overloads or not kernel.__module__.startswith("rankwise."):
        return None
    try:
        declared = kernel.signature
    except MisfitError as error:
        return f"has no signature: {error}"
    for given in kernel.signatures:
        for name, one, kind in zip(kernel.__code__.co_varnames, given, declared, strict=False):
            if one != kind:
                return f"was compiled for `{name}` as {one}, but declares {kind}."
    return None
