"""Whether a run can be left alone: what it holds over time, and what ten times the work costs."""

import contextlib
import os
import resource
import signal
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import child
from benchmarks.child import MeasurementError
from benchmarks.plan import Plan
from benchmarks.process_tree import PROC, descendants, memory_bytes, open_files
from benchmarks.series import ratio
from benchmarks.table import Column, Table

_KILL_SECONDS = 5
_SAMPLES = 200

# Everything that recurs in a long run recurs here many times a minute.
_BUSY = (
    "env=gym:CartPole-v1",
    "actors.count=2",
    "stop.mean_return=none",
    "checkpoint.seconds=1",
    "report_seconds=0.2",
    "restarts.limit=1e6",
)

_LEARN = ("run", "configs/cartpole.yaml", "stop.mean_return=none", "eval.every=none")
_SWEEP = ("sweep", "configs/backprop.yaml", "stop.steps=100", "actors.count=1", "sweep.repeats=1")

# The usual command, and one with ten times as much.
_GROWTH = {
    "actors: 16 and 160": [(*_LEARN, f"actors.count={n}", "stop.steps=2e6") for n in (16, 160)],
    "steps: 2 M and 20 M": [(*_LEARN, "actors.count=2", f"stop.steps={n}e6") for n in (2, 20)],
    "sweep points: 20 and 200": [(*_SWEEP, f"sweep.seed={list(range(n))}") for n in (20, 200)],
}

_COLUMNS = (
    Column("before", "before", "{:,.1f}"),
    Column("after", "after", "{:,.1f}"),
    Column("growth", "ratio", "{:.2f}×"),
)


@dataclass
class Holdings:
    """Samples of a whole process tree. A shared page counts once."""

    megabytes: list[float] = field(default_factory=list)
    files: list[float] = field(default_factory=list)

    def sample(self, root: int) -> None:
        tree = [PROC / str(pid) for pid in (root, *descendants(root))]
        self.megabytes.append(sum(memory_bytes(process, "Pss") for process in tree) / 1e6)
        self.files.append(sum(map(open_files, tree)))


def _row(name: str, before: float, after: float) -> dict[str, object]:
    return {"name": name, "before": before, "after": after, "growth": ratio(after, before)}


def drift(name: str, samples: Sequence[float]) -> dict[str, object]:
    """Sets the last fifth of the samples against the second, as the first has the start-up."""
    fifth = len(samples) // 5
    if not fifth:
        raise MeasurementError(f"took {len(samples)} samples; expected 5 or more")
    early, late = samples[fifth : 2 * fifth], samples[-fifth:]
    return _row(name, statistics.median(early), statistics.median(late))


def _soak(plan: Plan) -> list[dict[str, object]]:
    seconds, holdings = 60 * plan.minutes, Holdings()
    sampled_at = killed_at = time.monotonic()

    def watch(learner: int) -> None:
        nonlocal sampled_at, killed_at
        now = time.monotonic()
        if now > sampled_at + seconds / _SAMPLES:
            sampled_at = now
            holdings.sample(learner)
        if now > killed_at + _KILL_SECONDS:
            killed_at = now
            for pid, name in descendants(learner).items():
                if name == "hogpen-actor-1":
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)

    plan.hogpen.run_for(seconds, "cartpole", _BUSY, watch)
    span = f"over {plan.minutes:g} min"
    return [drift(f"MB {span}", holdings.megabytes), drift(f"open files {span}", holdings.files)]


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cost(plan: Plan, arguments: Sequence[str]) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes."""
    holdings, start, used = Holdings(), time.monotonic(), _children_seconds()
    with tempfile.TemporaryDirectory(prefix="hogpen-benchmark-") as folder:
        command = [plan.hogpen.program, *arguments, "--out", Path(folder, "out")]
        child.run(command, 600, holdings.sample)
    peak = max(holdings.megabytes, default=0)
    return time.monotonic() - start, _children_seconds() - used, peak


def _growth(plan: Plan, name: str) -> list[dict[str, object]]:
    costs = zip(*(_cost(plan, arguments) for arguments in _GROWTH[name]), strict=True)
    units = ("s", "CPU s", "peak MB")
    return [_row(f"{name}, {unit}", *pair) for unit, pair in zip(units, costs, strict=True)]


def run(plan: Plan) -> Table:
    table = Table("endurance: the whole process tree", _COLUMNS)
    for name in ("long run", *_GROWTH):
        try:
            table.rows += _growth(plan, name) if name in _GROWTH else _soak(plan)
        except MeasurementError as error:
            table.rows.append({"name": name, "error": str(error)})
    return table
