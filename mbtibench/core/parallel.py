"""Threads, for work that releases the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")


def threads() -> int:
    """The cores that this process may use. Arrow heeds CPU affinity and OMP_NUM_THREADS, which launchers set."""
    return pa.cpu_count()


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


def in_threads(function: Callable[[T], R], items: Iterable[T], stopped: Event | None = None) -> list[R]:
    """`stopped` is set on Ctrl-C or an error, for long work that should then give up."""
    items = list(items)
    if min(len(items), threads()) < 2:
        return in_turn(function, items)
    pool = ThreadPoolExecutor(threads())
    try:
        return list(pool.map(function, items))
    finally:
        if stopped:
            stopped.set()
        pool.shutdown(cancel_futures=True)
