"""Hindsight replay on the tasks of examples/gym/goals.py, beside Stable-Baselines3's."""

from functools import partial
from typing import NamedTuple

from benchmarks import child
from benchmarks.plan import Plan
from benchmarks.series import Series
from benchmarks.suites import race
from benchmarks.table import Table, collect

_SECONDS = 300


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


def _row(plan: Plan, task: _Task) -> dict[str, object]:
    ours, peer = Series(f"{task.name}, {task.algorithm}"), Series(task.name)
    for seed in range(1, plan.seeds + 1):
        ours.take(partial(_hogpen_solves, plan, task, seed))
        peer.take(partial(race.peer_solves, "sb3", "sb3_goals", task, _SECONDS, seed))
    return race.row(ours, peer, task.target)


def against_peer(plan: Plan) -> Table:
    title = f"hindsight: seconds to a return, start-up included, over {plan.seeds} seeds"
    note = f"Stable-Baselines3 counts as inf after {_SECONDS} s."
    tasks = [task for task in _TASKS if not plan.configs or task.algorithm in plan.configs]
    return Table(title, race.COLUMNS, collect(_row(plan, task) for task in tasks), [note])
