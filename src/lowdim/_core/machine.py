"""How many processors and how much memory this process may use."""

import functools
import math
import os
import sys
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")


class TooLargeError(MemoryError, ValueError):
    """A job was refused because memory cannot hold it."""


def available_cpus() -> int:
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        limits.append(int(requested))
    return min(limits + _cpu_quotas())


def available_memory() -> int:
    """In bytes. psutil knows nothing of control groups."""
    import psutil

    limits = [psutil.virtual_memory().available]
    for group in _control_groups("memory"):
        limits += _room(group, "memory.max", "memory.current", "")
        limits += _room(
            group, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
        )
    if sys.platform == "linux":
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            limits.append(cap - process.memory_info().vms)
    return min(limits)


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Refuse a job now, before the system kills the process for it later."""
    if n_bytes > 2**26 and n_bytes > (available := available_memory()):
        raise TooLargeError(
            f"{job} needs {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is available. {remedy}"
        )


@functools.cache
def _cpu_quotas() -> list[int]:
    """Read once, since a short call would feel the time that it takes."""
    cpus = []
    for group in _control_groups("cpu"):
        quota = _numbers(group / "cpu.max") or [
            *_numbers(group / "cpu.cfs_quota_us"),
            *_numbers(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2:
            cpus.append(math.ceil(quota[0] / quota[1]))
    return cpus


def _control_groups(controller: str) -> list[Path]:
    """The folders of this process's control group and its ancestors.

    A limit on any of them holds. Slurm and systemd set theirs on an ancestor.
    """
    folders = []
    for membership in _text(MEMBERSHIPS).splitlines():
        _, controllers, path = membership.split(":", 2)
        group = Path(path.lstrip("/"))
        if not controllers or controller in controllers.split(","):
            # Version 1 has a tree for each controller, and version 2 one for all.
            root = CONTROL_GROUPS / controller if controllers else CONTROL_GROUPS
            folders += [root / each for each in (group, *group.parents)]
    return folders


def _room(group: Path, limit: str, usage: str, prefix: str) -> list[int]:
    """The bytes left under a group's limit, if it has one, given its files' names."""
    if not (limits := _numbers(group / limit)):
        return []
    stats = dict(line.split() for line in _text(group / "memory.stat").splitlines())
    # Cached files count as used, but give way when the memory is needed.
    cache = sum(
        int(stats.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive")
    )
    used = max(0, sum(_numbers(group / usage)) - cache)
    return [max(0, limits[0] - used)]


def _numbers(file: Path) -> list[int]:
    """The numbers in a limit's file: none if it is absent or sets no limit."""
    words = _text(file).split()
    return [int(word) for word in words] if all(map(str.isdecimal, words)) else []


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
