"""Facts about the machine, found without importing torch, which takes seconds."""

import ctypes
import os
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    gpu: str | None

    def __str__(self) -> str:
        return f"{self.cpu}, {self.cores} usable cores, {self.gpu or 'no GPU'}"


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def quota_cores(root: Path = Path("/")) -> float | None:
    """The tightest CPU quota of this process's control groups and their ancestors."""
    quotas = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for ancestor in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / ancestor
            version_1 = _read(folder / "cpu.cfs_quota_us") + _read(folder / "cpu.cfs_period_us")
            match (_read(folder / "cpu.max") or version_1).split():
                # "max" and -1 mean no limit.
                case [quota, period] if quota.isdigit():
                    quotas.append(int(quota) / int(period))
    return min(quotas, default=None)


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0))
    return max(1, int(min(allowed, quota_cores() or allowed)))


def largest_cache_bytes() -> int:
    """Zero if the kernel does not say."""
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((int(_read(size).strip("K\n") or 0) << 10 for size in sizes), default=0)


def _first_gpu() -> str | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device = ctypes.c_int()
    name = ctypes.create_string_buffer(128)
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
    )
    return None if failed else name.value.decode()


def describe() -> Machine:
    cpu = re.search(r"^model name\s*: (.*)$", _read(Path("/proc/cpuinfo")), re.MULTILINE)
    return Machine(cpu[1] if cpu else "unknown CPU", usable_cores(), _first_gpu())
