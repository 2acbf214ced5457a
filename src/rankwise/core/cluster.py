"""Connect to a Dask cluster. Dask is imported only if the user asks for it or already runs it."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rankwise import __version__
from rankwise.core.errors import InputError
from rankwise.core.notes import Note

CONNECT_SECONDS = 10


@dataclass
class Cluster:
    """The cluster that one call, such as `explain`, works on.

    Its workers are asked for their code once in that call, so that a mismatch is reported before
    any work is sent. Workers may join or restart later, so each task also checks, with `checked`.

    Attributes:
        scheduler: A scheduler's address, or a `distributed.Client`.
        is_checked: Whether the workers were found to have the same rankwise.
    """

    scheduler: Any
    is_checked: bool = False

    def for_new_call(self) -> "Cluster | None":
        """Return the same cluster, to be checked again, or None if its client has been closed."""
        is_open = getattr(self.scheduler, "status", "running") == "running"
        return Cluster(self.scheduler) if is_open else None


@cache
def fingerprint() -> str:
    """A hash of the package's source. It does not depend on its folder or on its line ends."""
    root, digest = Path(__file__).parents[1], hashlib.sha256(__version__.encode())
    files = {path.relative_to(root).as_posix(): path for path in root.rglob("[!.]*.py")}
    for name in sorted(name for name in files if "/." not in f"/{name}"):
        digest.update(name.encode() + files[name].read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


if "distributed" in sys.modules:  # A worker may outlive an upgrade of the files that it imported.
    fingerprint()


def checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a task so that it fails in a process whose rankwise differs from this one.

    The wrapper is sent as code and uses only the standard library, so it runs where rankwise is old
    or missing. `function` is unpickled only after the check.
    """
    wanted, pickled = (__version__, fingerprint()), pickle.dumps(function)
    text = f"A worker {_mismatch()}"

    def run(*args: Any) -> Any:
        try:
            there = __import__("rankwise.core.cluster").core.cluster
            found = there.__version__, there.fingerprint()
        except (ImportError, AttributeError):
            found = None
        if found != wanted:
            raise ImportError(text, name="rankwise")
        return pickle.loads(pickled)(*args)

    return run


def open_client() -> Any:
    """Return the user's open `Client`, or None."""
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        client = default_client()
    except ValueError:
        return None
    return None if client.asynchronous else client


def running_cluster(notes: list[Note]) -> Cluster | None:
    """Return the cluster of the open `Client`. If its workers are unfit, add a note instead."""
    if (client := open_client()) is None:
        return None
    if others := _workers_with_other_code(client):
        text = (
            "The open Dask client is not used, and this machine does the work. "
            f"The worker at {others[0]} {_mismatch()}"
        )
        notes.append(Note(text, "cluster-not-used", severity="warning"))
        return None
    return Cluster(client, is_checked=True)


@contextmanager
def connect(cluster: Cluster | None) -> Iterator[Any]:
    """Yield a client for the cluster, or None for None. A user's own client is left open."""
    try:
        if cluster is None:
            yield None
        else:
            with _connected(cluster) as client:
                yield client
    except ImportError as error:
        if error.name != "rankwise":
            raise
        raise InputError(str(error)) from error  # From a `checked` task.


@contextmanager
def _connected(cluster: Cluster) -> Iterator[Any]:
    scheduler = cluster.scheduler
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "`scheduler` needs Dask. Install it with: pip install 'rankwise[dask]'"
        ) from error
    client = scheduler if isinstance(scheduler, Client) else _client_at(scheduler)
    try:
        if client.status != "running":
            raise InputError("The cluster's client is closed. Start one, and try again.")
        if not client.nthreads() and not getattr(client.cluster, "_adaptive", None):
            _wait_for_worker(client)
        if not cluster.is_checked and (others := _workers_with_other_code(client)):
            raise InputError(f"The worker at {others[0]} {_mismatch()}")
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


def _client_at(address: Any) -> Any:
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


def _mismatch() -> str:
    return (
        f"lacks rankwise {__version__}, or has other code under that version. Install the same "
        "build on the client and on every worker, and restart them."
    )


def _workers_with_other_code(client: Any) -> list[str]:
    """List the workers that have another rankwise, or none.

    A worker that cannot answer, as when it is restarting, is left to the check in each task.
    """
    answers = client.run(checked(bool), on_error="return")
    return [address for address, answer in answers.items() if isinstance(answer, ImportError)]
