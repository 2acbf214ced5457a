"""Reaching a Dask cluster. Dask is imported only if the user asks for it, or has it running."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rankwise import __version__
from rankwise.core.errors import InputError

CONNECT_SECONDS = 10


def running_cluster() -> Any:
    """The user's current `distributed.Client`, if there is one and its workers can do our work."""
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        client = default_client()
    except ValueError:
        return None
    return None if client.asynchronous or _unfit_workers(client) else client


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """Yield the client for an address or a `Client`, and None for None. Close only our own."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "`scheduler` needs Dask. Install it with: pip install 'rankwise[dask]'"
        ) from error
    client = scheduler if isinstance(scheduler, Client) else _dial(scheduler)
    try:
        if client.status != "running":
            raise InputError("The cluster's client is closed. Start one, and try again.")
        if not client.nthreads() and not getattr(client.cluster, "_adaptive", None):
            _await_worker(client)
        if unfit := _unfit_workers(client):
            raise InputError(
                f"The worker at {unfit[0]} lacks rankwise {__version__}. "
                "Install that version on every worker."
            )
        yield client
    except KilledWorker as error:
        raise InputError(
            "Several workers died on the same part of the work, perhaps for want of memory. "
            "Give each worker more, or split the table into smaller parts."
        ) from error
    except _lost() as error:
        raise InputError(
            "The connection to the cluster was lost. Check that its scheduler runs."
        ) from error
    finally:
        if client is not scheduler:
            client.close()


@contextmanager
def joblib_on(scheduler: Any) -> Iterator[None]:
    """Send joblib's tasks to a cluster. With None, they go where they would have gone."""
    from joblib import parallel_config

    with connect(scheduler) as client:
        if client is None:
            yield
            return
        with parallel_config("dask", client=client):
            yield


def _dial(address: Any) -> Any:
    from distributed import Client

    if not isinstance(address, str) or not address:
        raise InputError(
            f"`scheduler` takes an address such as tcp://127.0.0.1:8786, or a distributed.Client, "
            f"not {address!r}."
        )
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"`scheduler` names {address!r}, where no Dask scheduler answers ({error}). "
            "Check the address, and that the scheduler is running."
        ) from error


def _await_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError as error:
        raise InputError("The cluster has no workers. Start some, and try again.") from error


def _lost() -> tuple[type[BaseException], ...]:
    from concurrent.futures import CancelledError

    from distributed.comm import CommClosedError

    return CancelledError, CommClosedError


def _unfit_workers(client: Any) -> list[str]:
    """Those with another version or none. One that dies while it is asked does not count."""
    # A lambda is sent as code, so that it runs where rankwise is missing.
    versions = client.run(lambda: __import__("rankwise").__version__, on_error="return")
    return [
        address
        for address, found in versions.items()
        if found != __version__ and not isinstance(found, OSError)
    ]
