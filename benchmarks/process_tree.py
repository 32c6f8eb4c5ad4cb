"""What a process and its descendants hold, read from /proc. Any of them may end meanwhile."""

import contextlib
import re
from collections import defaultdict
from pathlib import Path

PROC = Path("/proc")


def descendants(ancestor: int, proc: Path = PROC) -> dict[int, str]:
    """The name of each, by process id."""
    children = defaultdict(list)
    for path in proc.glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            stat = path.read_text(errors="replace")
            # A name may hold spaces and brackets.
            if fields := re.match(r"(\d+) \((.*)\) \S (\d+)", stat, re.DOTALL):
                children[int(fields[3])].append((int(fields[1]), fields[2]))
    found, pending = {}, [ancestor]
    while pending:
        for pid, name in children.pop(pending.pop(), []):
            pending.append(pid)
            found[pid] = name
    return found


def memory_bytes(process: Path, fields: str) -> int:
    """The sum of the smaps fields that match a pattern, or zero for a process that has ended."""
    # Some sandboxes' kernels have only the list of mappings, which adds up to the same.
    for name in ("smaps_rollup", "smaps"):
        with contextlib.suppress(OSError):
            text = (process / name).read_text(errors="replace")
            return sum(map(int, re.findall(rf"^(?:{fields}): +(\d+) kB", text, re.MULTILINE))) << 10
    return 0


def open_files(process: Path) -> int:
    try:
        return len(list((process / "fd").iterdir()))
    except OSError:
        return 0
