"""The cores and memory that this process may use, and the memory that processes do use."""

import math
import mmap
import os
import sys
from contextlib import suppress
from pathlib import Path

_CGROUP_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def count_usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def get_memory_capacity() -> float:
    """Return the bytes of physical memory, or the container's limit if that is lower."""
    if sys.platform == "win32":
        return math.inf
    capacity = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
    for path in _CGROUP_MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # no such cgroup version, or the value is "max"
            capacity = min(capacity, int(Path(path).read_bytes()))
    return capacity


def get_resident_memory(process_id: int | None) -> int:
    """Return a process's resident bytes without mapped files, or 0 where ``/proc`` lacks them."""
    try:
        _, resident_pages, file_pages, *_ = Path(f"/proc/{process_id}/statm").read_bytes().split()
    except OSError:
        return 0
    return (int(resident_pages) - int(file_pages)) * mmap.PAGESIZE


def get_peak_memory() -> int:
    """Return the peak resident bytes of this process, or 0 on Windows."""
    if sys.platform == "win32":
        return 0
    import resource

    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes
