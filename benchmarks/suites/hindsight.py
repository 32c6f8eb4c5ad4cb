"""Hindsight replay on the tasks of examples/gym/goals.py, beside Stable-Baselines3's."""

import json
import math
import time
from functools import partial
from typing import NamedTuple

from benchmarks import child
from benchmarks.peers.install import python_of
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.table import Column, Table, collect

_SECONDS = 300
_COLUMNS = (
    Column("target", "return", "{:g}"),
    Column("solved", "seeds that reach it"),
    Column("median", "median s", "{:.1f}"),
    Column("peer", "Stable-Baselines3, median s", "{:.1f}"),
    Column("sooner", "sooner", "{:.1f}×"),
)


class _Task(NamedTuple):
    name: str
    algorithm: str
    target: float


_TASKS = (_Task("BitFlip", "dqn", 0.95), _Task("Reach", "sac", -12))


def _hogpen_solves(plan: Plan, task: _Task, seed: int) -> float:
    settings = [f"env=gym:goals:{task.name}", f"gym.path={child.ROOT / 'examples/gym'}"]
    settings += [f"learn={{algorithm: {task.algorithm}, replay: {{hindsight: future}}}}"]
    settings += [f"stop={{mean_return: {task.target}, steps: 1M}}", f"seed={seed}"]
    return plan.hogpen.run(None, settings, _SECONDS).seconds_to(task.target)


def _peer_solves(task: _Task, seed: int) -> float:
    script = [python_of("sb3"), "-m", "benchmarks.peers.sb3_goals"]
    launched_at = time.time()
    printed = child.run([*script, *task, _SECONDS, seed], 2 * _SECONDS)
    return float(json.loads(printed.splitlines()[-1])["solved_at"] or math.inf) - launched_at


def _row(plan: Plan, task: _Task) -> dict[str, object]:
    ours, peer = Series(f"{task.name}, {task.algorithm}"), Series(task.name)
    for seed in range(1, plan.seeds + 1):
        ours.take(partial(_hogpen_solves, plan, task, seed))
        peer.take(partial(_peer_solves, task, seed))
    return ours.cells() | {
        "target": task.target,
        "solved": sum(map(math.isfinite, ours.samples)),
        "peer": peer.median,
        "peer_samples": peer.samples,
        "sooner": ratio(peer.median, ours.median),
        "error": ours.error or peer.error,
    }


def against_peer(plan: Plan) -> Table:
    title = f"hindsight: seconds to a return, start-up included, over {plan.seeds} seeds"
    note = f"Stable-Baselines3 counts as inf after {_SECONDS} s."
    tasks = [task for task in _TASKS if not plan.configs or task.algorithm in plan.configs]
    return Table(title, _COLUMNS, collect(_row(plan, task) for task in tasks), [note])
