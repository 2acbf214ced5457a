"""Run one call on another thread, while the caller goes on."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")


def in_background(call: Callable[[], Result]) -> Callable[[], Result]:
    """Start `call`, and return a function that waits for its result or raises its error."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(call)
    pool.shutdown(wait=False)

    def result() -> Result:
        while not future.done():  # A signal that another thread receives does not end a wait.
            wait([future], timeout=0.1)
        return future.result()

    return result
