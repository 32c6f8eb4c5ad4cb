"""What an extra actor costs: the memory that no other process shares, during a backprop run."""

import contextlib
import re
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks.child import MeasurementError
from benchmarks.plan import Plan
from benchmarks.suites import backprop
from benchmarks.table import Column, Table

_COLUMNS = (
    Column("actors", "actors"),
    Column("median_mb", "median MB", "{:.1f}"),
    Column("largest_mb", "largest MB", "{:.1f}"),
)


def _actors_under(ancestor: int, proc: Path) -> list[int]:
    children = defaultdict(list)
    for path in proc.glob("[0-9]*/stat"):
        # Any process may end while the list is read. Its name may hold spaces and brackets.
        with contextlib.suppress(OSError):
            stat = path.read_text(errors="replace")
            if fields := re.match(r"(\d+) \((.*)\) \S (\d+)", stat, re.DOTALL):
                children[int(fields[3])].append((int(fields[1]), fields[2]))
    actors, pending = [], [ancestor]
    while pending:
        for pid, name in children.pop(pending.pop(), []):
            pending.append(pid)
            if name.startswith("hogpen-actor-"):
                actors.append(pid)
    return actors


def _private_bytes(process: Path) -> int:
    """Zero for a process that has ended."""
    # Some sandboxes' kernels have only the list of mappings, which adds up to the same.
    for name in ("smaps_rollup", "smaps"):
        with contextlib.suppress(OSError):
            text = (process / name).read_text(errors="replace")
            sizes = re.findall(r"^Private_(?:Clean|Dirty): +(\d+) kB", text, re.MULTILINE)
            return sum(map(int, sizes)) << 10
    return 0


def actor_bytes(learner: int, proc: Path = Path("/proc")) -> list[int]:
    """The private memory of each living actor that descends from `learner`."""
    sizes = [_private_bytes(proc / str(pid)) for pid in sorted(_actors_under(learner, proc))]
    return [size for size in sizes if size]


def steady_bytes(snapshots: list[list[int]], actors: int) -> list[float]:
    """Each actor's median over the later half of the time in which all were alive.

    A page that all actors share counts as private while only one of them has touched it, as at the
    start and the end of a run.
    """
    complete = [snapshot for snapshot in snapshots if len(snapshot) == actors]
    if not complete:
        seen = max(map(len, snapshots), default=0)
        raise MeasurementError(f"read the memory of {seen} actors at once; expected {actors}")
    later = complete[len(complete) // 2 :]
    return [statistics.median(sizes) for sizes in zip(*later, strict=True)]


def _measure(plan: Plan, engine: str, actors: int) -> dict[str, object]:
    snapshots: list[list[int]] = []
    try:
        plan.hogpen.run_for(
            max(plan.seconds, 1),
            "backprop",
            backprop.overrides(engine, actors),
            watch=lambda pid: snapshots.append(actor_bytes(pid)),
        )
        sizes = [size / 1e6 for size in steady_bytes(snapshots, actors)]
    except MeasurementError as error:
        return {"error": str(error)}
    return {"median_mb": statistics.median(sizes), "largest_mb": max(sizes), "actors_mb": sizes}


def run(plan: Plan) -> Table:
    # A lone actor would be charged for the library pages that a second one shares.
    actors = max(2, *plan.processes)
    rows = [
        {"name": f"hogpen {engine}", "actors": actors, **_measure(plan, engine, actors)}
        for engine in backprop.ENGINES
    ]
    return Table("memory: private to each actor process during backprop", _COLUMNS, rows)
