"""Keep linear algebra to one thread, where its result must not depend on the number of threads."""

from contextlib import AbstractContextManager
from importlib import import_module


def one_blas_thread() -> AbstractContextManager[object]:
    """SciPy has a BLAS of its own, which must be loaded first for the limit to reach it."""
    from threadpoolctl import threadpool_limits

    import_module("scipy.linalg")
    return threadpool_limits(1)  # type: ignore[no-any-return]
