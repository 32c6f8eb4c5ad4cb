"""What an extra actor costs: the memory that no other process shares, during a backprop run."""

import statistics
from pathlib import Path

from benchmarks.child import MeasurementError
from benchmarks.plan import Plan
from benchmarks.process_tree import PROC, descendants, memory_bytes
from benchmarks.suites import backprop
from benchmarks.table import Column, Table

_COLUMNS = (
    Column("actors", "actors"),
    Column("median_mb", "median MB", "{:.1f}"),
    Column("largest_mb", "largest MB", "{:.1f}"),
)


def actor_bytes(learner: int, proc: Path = PROC) -> list[int]:
    """The private memory of each living actor that descends from `learner`."""
    sizes = [
        memory_bytes(proc / str(pid), "Private_Clean|Private_Dirty")
        for pid, name in sorted(descendants(learner, proc).items())
        if name.startswith("hogpen-actor-")
    ]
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
