"""The cache."""

import os
import weakref

import numpy as np
import pytest

from mbtibench.core.cache import Cache, private_folder


def test_cached_work_is_charged_once_at_its_first_cost(tmp_path, monkeypatch):
    monkeypatch.setenv("MBTIBENCH_CACHE", str(tmp_path))
    clock = [0.0]
    monkeypatch.setattr("mbtibench.core.cache.time.perf_counter", lambda: clock[0])

    def inner():
        clock[0] += 10
        return {"a": np.arange(3)}

    def saved_seconds(cache):
        def outer():
            clock[0] += 5
            return cache.on_disk("test", "inner", inner)

        with cache.usage() as usage:
            cache.in_memory("test", "outer", outer)
            cache.on_disk("test", "inner", inner)
        return usage.saved_seconds

    cache = Cache()
    assert [saved_seconds(cache), saved_seconds(cache), saved_seconds(Cache())] == [0, 15, 10]


def test_a_cache_keeps_its_own_most_recent_entries():
    cache, computed = Cache(), []
    for key in "abacab":
        cache.in_memory("test", key, lambda key=key: computed.append(key), keep=2)
    Cache().in_memory("test", "b", lambda: computed.append("other"))
    assert computed == [*"abcb", "other"]


def test_a_capped_cache_drops_an_entry_before_it_computes_the_next():
    cache = Cache(most_kept=1)
    first = weakref.ref(cache.in_memory("test", "a", lambda: np.arange(3), keep=4))
    assert first() is not None
    assert cache.in_memory("test", "b", lambda: first() is None, keep=4)


def test_a_damaged_cache_entry_is_computed_again():
    Cache().on_disk("test", "damaged", lambda: {"a": np.arange(3)})
    assert Cache().on_disk("test", "damaged", pytest.fail)["a"].tolist() == [0, 1, 2]
    (private_folder("test") / "damaged/arrays.npz").write_bytes(b"PK")
    assert Cache().on_disk("test", "damaged", lambda: {"a": np.arange(2)})["a"].tolist() == [0, 1]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_cache_is_private_inside_a_folder_that_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("MBTIBENCH_CACHE", str(tmp_path))
    (tmp_path / "earlier").mkdir()
    for folder in (tmp_path, tmp_path / "earlier"):
        folder.chmod(0o755)
    for kind in ("earlier", "new"):
        Cache().on_disk(kind, "key", lambda: {"a": np.arange(3)})
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in (".", "earlier", "new")] == [0o755, 0o700, 0o700]
