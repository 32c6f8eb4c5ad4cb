"""What hogpen's Python workers cost, against a plain Python loop on the same cores."""

import json
from dataclasses import dataclass
from functools import partial

from benchmarks import child
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.table import Column, Table

_PONG = "ALE/Pong-v5"

# The keyword arguments and the size of a batch, as in the shipped configurations.
_ENVIRONMENTS: dict[str, tuple[dict[str, object], int]] = {
    "CartPole-v1": ({}, 16),
    "MinAtar/Breakout-v0": ({}, 32),
    _PONG: ({"repeat_action_probability": 0}, 8),
}

NO_EVALUATION = (
    "stop.mean_return=none",
    "eval.every=none",
    "eval.final_episodes=1",
    "eval.max_steps=1",
)

_COLUMNS = (
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("plain", "plain loop"),
    Column("over_plain", "vs plain", "{:.0%}"),
    Column("cpu_us", "CPU µs a step", "{:.1f}"),
    Column("plain_cpu_us", "plain loop's", "{:.1f}"),
    Column("over_plain_by_cpu", "vs plain by CPU", "{:.0%}"),
)


@dataclass
class Loop:
    rate: Series
    cpu_us: Series

    def take(self, command: list[object], seconds: float) -> None:
        def measure() -> float:
            rate, cpu = map(float, child.run(command, seconds + 3 * child.STARTUP_SECONDS).split())
            self.cpu_us.samples.append(1e6 * cpu)
            return rate

        self.rate.take(measure)


def _loop(name: str) -> Loop:
    return Loop(Series(name), Series(name))


def row(ours: Loop, plain: Loop) -> dict[str, object]:
    return ours.rate.cells() | {
        "plain": plain.rate.median,
        "plain_samples": plain.rate.samples,
        "over_plain": ratio(ours.rate.median, plain.rate.median),
        "cpu_us": ours.cpu_us.median,
        "plain_cpu_us": plain.cpu_us.median,
        "over_plain_by_cpu": ratio(plain.cpu_us.median, ours.cpu_us.median),
        "error": ours.rate.error or plain.rate.error,
    }


def _train_pong(plan: Plan) -> float:
    return plan.hogpen.run_for(plan.seconds, "pong", NO_EVALUATION).steps_per_second


def run(plan: Plan) -> Table:
    batches, seconds = max(plan.processes), plan.seconds
    rows = []
    for name, (kwargs, envs) in _ENVIRONMENTS.items():
        config = {"task": "learn", "env": f"gym:{name}", "gym.kwargs": kwargs, "learn.envs": envs}
        loop = child.python_module("baselines.gym_loop", name, json.dumps(kwargs), envs)
        ours, plain, training = _loop(name), _loop(name), _loop("training configs/pong.yaml")
        trains = name == _PONG and plan.machine.gpu is not None
        # In rounds, so that a drift in the machine's speed falls on both alike.
        for _ in range(plan.repeats):
            plain.take([*loop, batches, seconds], seconds)
            ours.take([plan.bridge_rate, json.dumps(config), batches, seconds], seconds)
            if trains:
                training.rate.take(partial(_train_pong, plan))
        rows += [row(ours, plain), row(training, plain)] if trains else [row(ours, plain)]
    title = f"bridge: Gymnasium with random actions, in {batches} Python processes"
    return Table(title, _COLUMNS, rows)
