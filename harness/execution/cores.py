"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

# A container's quota of processor time and the period that it applies to, in cgroups 2 and 1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def available_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Unlike `os.cpu_count`, this heeds the process's affinity and a container's quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or no quota
            text = " ".join((cgroup / name).read_text(encoding="ascii") for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
