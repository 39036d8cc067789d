"""Where repeated fits run: on this machine, on a Dask cluster, or on the caller's own executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from foreplan.errors import InputError
from foreplan.inference.compiler import threads

CONNECT_SECONDS = 10


@contextmanager
def executing(executor: Executor | None, scheduler: str | None) -> Iterator[Executor]:
    """The executor to use. One that the caller gave is left open."""
    if executor is not None and scheduler is not None:
        raise InputError("Give an executor or a scheduler, not both.")
    if executor is not None:
        if not isinstance(executor, Executor):
            hint = " For a Dask client, pass client.get_executor()." * hasattr(executor, "get_executor")
            raise InputError(f"executor must be a concurrent.futures.Executor, not a {type(executor).__name__}.{hint}")
        yield executor
    else:
        with threads() if scheduler is None else _cluster(scheduler) as own:
            yield own


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install "foreplan[cluster]"') from None
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
