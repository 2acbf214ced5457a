"""Connect to a Dask cluster. Dask is imported only if the user asks for it or already runs it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rankwise import __version__
from rankwise.core.errors import InputError

CONNECT_SECONDS = 10


@dataclass
class Cluster:
    """The cluster that one call, such as `explain`, works on.

    Its workers are asked for their version once in that call, and not on each pass over the table.
    A worker that joins later in the call is therefore not checked.

    Attributes:
        scheduler: A scheduler's address, or a `distributed.Client`.
        is_checked: Whether the workers were found to have this version of rankwise.
    """

    scheduler: Any
    is_checked: bool = False

    def for_new_call(self) -> "Cluster | None":
        """Return the same cluster, to be checked again, or None if its client has been closed."""
        is_open = getattr(self.scheduler, "status", "running") == "running"
        return Cluster(self.scheduler) if is_open else None


def running_cluster() -> Cluster | None:
    """Return the cluster of the user's open `Client`, if its workers have this version."""
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        client = default_client()
    except ValueError:
        return None
    return (
        None
        if client.asynchronous or _workers_of_other_version(client)
        else Cluster(client, is_checked=True)
    )


@contextmanager
def connect(cluster: Cluster | None) -> Iterator[Any]:
    """Yield a client for the cluster, or None for None. A user's own client is left open."""
    if cluster is None:
        yield None
        return
    scheduler = cluster.scheduler
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "`scheduler` needs Dask. Install it with: pip install 'rankwise[dask]'"
        ) from error
    client = scheduler if isinstance(scheduler, Client) else _open_client(scheduler)
    try:
        if client.status != "running":
            raise InputError("The cluster's client is closed. Start one, and try again.")
        if not client.nthreads() and not getattr(client.cluster, "_adaptive", None):
            _wait_for_worker(client)
        if not cluster.is_checked and (others := _workers_of_other_version(client)):
            raise InputError(
                f"The worker at {others[0]} lacks rankwise {__version__}. "
                "Install that version on every worker."
            )
        cluster.is_checked = True
        yield client
    except KilledWorker as error:
        raise InputError(
            "Several workers died on the same part of the work, perhaps from lack of memory. "
            "Give each worker more memory, or split the table into smaller parts."
        ) from error
    except _connection_errors() as error:
        raise InputError(
            "The connection to the cluster was lost. Check that its scheduler runs."
        ) from error
    finally:
        if client is not scheduler:
            client.close()


@contextmanager
def joblib_on(scheduler: Any) -> Iterator[None]:
    """Send joblib's tasks to an address, a `Client` or a `Cluster`. With None, change nothing."""
    from joblib import parallel_config

    is_ready = scheduler is None or isinstance(scheduler, Cluster)
    with connect(scheduler if is_ready else Cluster(scheduler)) as client:
        if client is None:
            yield
            return
        with parallel_config("dask", client=client):
            yield


def _open_client(address: Any) -> Any:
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


def _wait_for_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError as error:
        raise InputError("The cluster has no workers. Start some, and try again.") from error


def _connection_errors() -> tuple[type[BaseException], ...]:
    from concurrent.futures import CancelledError

    from distributed.comm import CommClosedError

    return CancelledError, CommClosedError


def _workers_of_other_version(client: Any) -> list[str]:
    """List the workers that have another version of rankwise, or none.

    A worker that dies while it is being asked is not listed.
    """
    # A lambda is sent as code, so that it runs where rankwise is missing.
    versions = client.run(lambda: __import__("rankwise").__version__, on_error="return")
    return [
        address
        for address, found in versions.items()
        if found != __version__ and not isinstance(found, OSError)
    ]
