"""Usage: unshare --map-root-user python3 slow_link.py SECONDS COMMAND...

Runs COMMAND as two ranks, in two new network namespaces. Every packet between them takes SECONDS.
They pass through this process, as many kernels are built without netem.
"""

import ctypes
import fcntl
import os
import select
import struct
import subprocess
import sys
import time
from collections import deque

_CLONE_NEWNET = 0x40000000
_TUNSETIFF, _IFF_TUN_NO_PI = 0x400454CA, 0x1001
_LINK = "slow"
_MTU = 65_000


def _address(rank: int) -> str:
    return f"192.0.2.{rank + 1}"


def _enter_namespace(rank: int) -> int:
    """Returns the far end of the namespace's only link."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    end = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(end, _TUNSETIFF, struct.pack("16sH22x", _LINK.encode(), _IFF_TUN_NO_PI))
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", f"{_address(rank)}/24", "dev", _LINK], check=True)
    subprocess.run(["ip", "link", "set", _LINK, "mtu", str(_MTU), "up"], check=True)
    return end


def main(delay: float, command: list[str]) -> int:
    ends, ranks = [], []
    for rank in range(2):
        ends.append(_enter_namespace(rank))
        place = {"RANK": str(rank), "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": _LINK}
        store = {"MASTER_ADDR": _address(0), "MASTER_PORT": "29500"}
        ranks.append(subprocess.Popen(command, env={**os.environ, **place, **store}))
    under_way: deque[tuple[float, int, bytes]] = deque()
    while any(process.poll() is None for process in ranks):
        wait = max(0, under_way[0][0] - time.monotonic()) if under_way else 0.1
        for end in select.select(ends, [], [], wait)[0]:
            under_way.append((time.monotonic() + delay, ends[end == ends[0]], os.read(end, _MTU)))
        while under_way and under_way[0][0] <= time.monotonic():
            os.write(*under_way.popleft()[1:])
    return max(abs(process.wait()) for process in ranks)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]), sys.argv[2:]))
