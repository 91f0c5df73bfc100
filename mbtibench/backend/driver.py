"""Asks NVIDIA's driver itself: that takes no import, and RAPIDS imports even without a GPU."""

import ctypes
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

OUT_OF_MEMORY, DEVICE_UNAVAILABLE = 2, 46  # the driver's error codes


@cache
def _driver() -> ctypes.CDLL | None:
    for library in ("libcuda.so.1", "nvcuda.dll"):
        with suppress(OSError):
            driver = ctypes.CDLL(library)
            return None if driver.cuInit(0) else driver
    return None


@cache
def gpu_names() -> tuple[str, ...]:
    """Those that this process may use. Work runs on the first."""
    driver, count = _driver(), ctypes.c_int()
    if driver is None or driver.cuDeviceGetCount(ctypes.byref(count)):
        return ()
    names = [ctypes.create_string_buffer(256) for _ in range(count.value)]
    for index, name in enumerate(names):
        driver.cuDeviceGetName(name, len(name), index)
    return tuple(name.value.decode() for name in names)


def driver_version() -> str | None:
    """Such as "580.65.06 (CUDA 13.0)". Only Linux tells the first part."""
    driver, number = _driver(), ctypes.c_int()
    if driver is None or driver.cuDriverGetVersion(ctypes.byref(number)):
        return None
    cuda = f"CUDA {number.value // 1000}.{number.value % 1000 // 10}"
    with suppress(OSError):
        if release := re.search(r"\s(\d+(?:\.\d+)+)\s", Path("/proc/driver/nvidia/version").read_text()):
            return f"{release[1]} ({cuda})"
    return cuda


def gpu_is_taken(needed_bytes: int) -> bool:
    """Whether other programs hold the GPU, or too much of its memory. Asking starts the GPU in this process."""
    driver, context = _driver(), ctypes.c_void_p()
    if driver is None:
        return False
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    error = (
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or driver.cuCtxSetCurrent(context)
        or driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    )
    if error:
        return error in (OUT_OF_MEMORY, DEVICE_UNAVAILABLE)
    return free.value < needed_bytes
