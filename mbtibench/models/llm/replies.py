"""Gets the replies to many requests: from the cache, or else from the server, several at a time."""

import time
from collections.abc import Callable, Mapping
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

from mbtibench.core.cache import Cache
from mbtibench.core.display import say
from mbtibench.core.progress import REQUESTS, Progress
from mbtibench.models.llm.server import Reply, Server

POLL_SECONDS = 0.005
KIND = "replies"
Request = Callable[[], dict[str, Any]]  # makes the body when it is needed: with examples, all would fill the memory


def cached_reply(key: str, cache: Cache) -> Reply | None:
    """The reply that an earlier run paid for."""
    stored = cache.read(KIND, key)
    return None if stored is None else Reply(*(stored[name].item() for name in Reply._fields))


def fetch(
    requests: Mapping[str, Request], server: Server, concurrency: int, cache: Cache, progress: Progress
) -> dict[str, Reply]:
    """By key. Each reply is cached as it arrives. After a failure, no further request starts."""
    replies: dict[str, Reply] = {}
    waiting: SimpleQueue[str] = SimpleQueue()
    lock, last_arrival = Lock(), time.perf_counter()

    def send(key: str) -> None:
        nonlocal last_arrival
        reply = server.ask(requests[key]())
        with lock:
            # The requests overlap, so each is charged the time since the last: together, they make the wall time.
            seconds, last_arrival = time.perf_counter() - last_arrival, time.perf_counter()
            cache.write(KIND, key, reply._asdict(), seconds)
            replies[key] = reply
            progress(REQUESTS, len(replies), len(requests))

    failures: list[Exception] = []
    ended: list[bool] = []  # an entry for each thread

    def work() -> None:
        try:
            while not server.stopped.is_set():
                send(waiting.get_nowait())
        except Empty:
            return
        except Exception as error:
            failures.append(error)
            server.stopped.set()
        finally:
            ended.append(True)

    def ask_for(keys: list[str]) -> None:
        for key in keys:
            waiting.put(key)
        # Unlike a pool's threads, daemons let a second Ctrl-C end the program at once.
        for _ in range(threads := min(concurrency, len(keys))):
            Thread(target=work, daemon=True).start()
        try:
            while len(ended) < threads:
                time.sleep(POLL_SECONDS)
        except KeyboardInterrupt:
            server.stopped.set()
            say("Waiting for the replies that are on their way, to keep them. Ctrl-C again gives them up.")
            while len(ended) < threads:
                time.sleep(POLL_SECONDS)
            raise
        ended.clear()

    first, *others = requests
    progress(REQUESTS, 0, len(requests))
    ask_for([first])  # alone, so that a wrong address or key costs one request
    ask_for(others)
    if failures:
        raise failures[0]
    return replies
