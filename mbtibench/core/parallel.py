"""Threads, for work that releases the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from threading import Event
from typing import NamedTuple, TypeVar

import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")


class _Share(NamedTuple):
    cores: int | None
    callers_ended: tuple[Event, ...]


_EVERYTHING = _Share(None, ())
_share = ContextVar("share", default=_EVERYTHING)


def threads() -> int:
    """The cores that this thread may use. Arrow heeds CPU affinity and OMP_NUM_THREADS, which launchers set."""
    return _share.get().cores or pa.cpu_count()


def in_turn(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`in_threads` without the threads, for work that they would not speed up."""
    return list(map(function, items))


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of them None. A thread fetches the next while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Each thread gets its share of the cores, which `threads` then reports to it."""
    items = list(items)
    workers = min(len(items), threads())
    if workers < 2:
        return in_turn(function, items)
    ended = Event()
    share = _Share(threads() // workers, (*_share.get().callers_ended, ended))
    pool = ThreadPoolExecutor(workers, initializer=_share.set, initargs=(share,))
    try:
        return list(pool.map(function, items))
    finally:
        ended.set()
        pool.shutdown(cancel_futures=True)


def is_abandoned() -> bool:
    """Whether Ctrl-C or an error has ended the `in_threads` that this thread works for. Long work should give up."""
    return any(ended.is_set() for ended in _share.get().callers_ended)
