"""Independent jobs, run in turn, in threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, TypeVar

from respectra._core import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> list[Result]:
    """The result for each item, from threads that end with the call."""
    with ThreadPoolExecutor(thread_count(threads)) as pool:
        return list(pool.map(function, items))


def map_jobs(
    function: Callable[[Item], Result], items: Iterable[Item], scheduler: Any = None
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order.

    `scheduler` is a Dask scheduler's address or a `distributed.Client`. With one, `function` and
    the items must be picklable, and any paths in them must mean the same on every worker.
    """
    if scheduler is None:
        yield from map(function, items)
        return
    with _connect(scheduler) if isinstance(scheduler, str) else nullcontext(scheduler) as client:
        # The function may carry a model, so it travels once and not with every item.
        shared = client.submit(_identity, _Opaque(function), pure=False)
        futures = deque(client.submit(_call, shared, _Opaque(item), pure=False) for item in items)
        try:
            while futures:
                yield futures.popleft().result()
        finally:
            client.cancel(list(futures))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("a scheduler needs an extra: pip install 'respectra[dask]'") from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}; check that it runs") from error


class _Opaque:
    """Keeps Dask from taking a tuple for a task, or a string for the name of one."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _identity(value: _Opaque) -> _Opaque:
    return value


def _call(function: _Opaque, item: _Opaque) -> Any:
    return function.value(item.value)
