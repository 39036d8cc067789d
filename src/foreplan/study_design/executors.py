"""Where repeated fits run: on this machine, on a Dask cluster, or on the caller's own executor."""

import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from foreplan.errors import InputError
from foreplan.parallel import threads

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
        _refuse_forking(executor)
        yield executor
    else:
        with threads() if scheduler is None else _cluster(scheduler) as made:
            yield made


def _refuse_forking(executor: Executor) -> None:
    """A process forked once JAX runs would hang for good, and JAX has no public way to ask whether it does."""
    context = getattr(executor, "_mp_context", None)
    if context and context.get_start_method() == "fork" and not getattr(executor, "_processes", None):
        raise InputError(
            "This executor forks, which hangs once JAX has started. "
            'Make it with mp_context=multiprocessing.get_context("spawn").'
        )


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('--scheduler needs Dask. In foreplan\'s folder, run: pip install ".[cluster]"') from None
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"The scheduler at {address} has no workers yet. Waiting for one.", file=sys.stderr)
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, KilledWorker) as error:
            cause = (
                "workers keep dying, perhaps for lack of memory" if isinstance(error, KilledWorker) else "it went away"
            )
            raise ConnectionError(f"The cluster at {address} failed: {cause}. Run again to resume.") from error
