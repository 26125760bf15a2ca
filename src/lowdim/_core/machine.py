"""How many processors and how much memory this process may use."""

import contextlib
import math
import os
import sys
from pathlib import Path


class TooLargeError(MemoryError, ValueError):
    """A job was refused because memory cannot hold it."""


def available_cpus() -> int:
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        limits.append(int(requested))
    quota = _control_group("cpu.max") or _control_group(
        "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"
    )
    if len(quota) == 2:
        limits.append(math.ceil(quota[0] / quota[1]))
    return min(limits)


def available_memory() -> float:
    """In bytes. Infinite on Windows, where a hopeless allocation fails at once."""
    if sys.platform == "win32":
        return math.inf
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    limits = [page * os.sysconf("SC_PHYS_PAGES")]
    limits += _control_group("memory.max")
    limits += _control_group("memory/memory.limit_in_bytes")
    with contextlib.suppress(OSError, IndexError):  # Only Linux has /proc.
        report = Path("/proc/meminfo").read_text()
        limits.append(1024 * int(report.split("MemAvailable:")[1].split()[0]))
        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        if cap != resource.RLIM_INFINITY:
            mapped = page * int(Path("/proc/self/statm").read_text().split()[0])
            limits.append(cap - mapped)
    return min(limits)


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Refuse a job now, before the system kills the process for it later."""
    if n_bytes > 2**26 and n_bytes > (available := available_memory()):
        raise TooLargeError(
            f"{job} needs {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is available. {remedy}"
        )


def _control_group(*names: str) -> list[int]:
    """The numbers in a container's limit files: none if it sets no such limit."""
    try:
        texts = [Path("/sys/fs/cgroup", name).read_text() for name in names]
    except OSError:
        return []
    words = " ".join(texts).split()
    return [int(word) for word in words] if all(map(str.isdecimal, words)) else []
