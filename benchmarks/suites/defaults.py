"""PPO with only the environment and `stop` set, beside configurations that were tuned by hand."""

import math
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import child
from benchmarks.hogpen import Hogpen
from benchmarks.peers.install import python_of
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites import gpu_ppo
from benchmarks.table import Column, Table, collect

_TIMEOUT_SECONDS = 600
# Release 0.2.0, whose configurations were all tuned by hand.
_TUNED = "7e0d7b7"


class _Task(NamedTuple):
    env: str
    goal: float
    steps: str
    # What defines the task, or gives the model the memory that it needs.
    settings: tuple[str, ...] = ()
    # A configuration of a fixed length gets the goal, and evaluations so far apart.
    every: str | None = None
    # The group of benchmarks/peers/install.py that has the environment.
    packages: str | None = None
    needs_gpu: bool = False


_TASKS = {
    "bricks": _Task("bricks", 102.6, "200M"),
    "cartpole_gpu": _Task("cartpole", 475, "200M"),
    "pendulum": _Task("pendulum", -200, "1M"),
    "cartpole_positions": _Task(
        "cartpole_positions", 475, "10M", ("model=[lstm: 64, linear: 64, relu]",)
    ),
    "minatar_breakout_ppo": _Task("gym:MinAtar/Breakout-v0", 15, "10M"),
    "minigrid_door_key": _Task(
        "gym:minigrid:MiniGrid-DoorKey-5x5-v0",
        0.9,
        "500k",
        ("gym.omit=mission",),
        packages="memory",
    ),
    "popgym_repeat_previous": _Task(
        "gym:popgym:popgym-RepeatPreviousEasy-v0",
        0.95,
        "1M",
        ("model=[gru: 64]",),
        packages="memory",
    ),
    "lunar_lander": _Task("gym:LunarLander-v3", 200, "2M", every="50k", packages="physics"),
    "lunar_lander_continuous": _Task(
        "gym:LunarLanderContinuous-v3", 200, "2M", every="50k", packages="physics"
    ),
    "halfcheetah": _Task("gym:HalfCheetah-v5", 3000, "2M", every="50k", packages="physics"),
    "hopper": _Task("gym:Hopper-v5", 2000, "2M", every="50k", packages="physics"),
    "walker2d": _Task("gym:Walker2d-v5", 2000, "2M", every="50k", packages="physics"),
    "connect_four": _Task(
        "pettingzoo:pettingzoo.classic.connect_four_v3",
        0.85,
        "2M",
        ("learn.self_play.enabled=true",),
        every="50k",
    ),
    "simple_spread": _Task("pettingzoo:mpe2.simple_spread_v4", -15, "3M", every="50k"),
    "pong": _Task(
        f"gym:{gpu_ppo.PONG[0]}", 18, "10M", (f"gym.kwargs={gpu_ppo.PONG[1]}",), needs_gpu=True
    ),
}
_COLUMNS = (
    Column("solved", "seeds that reach the goal"),
    Column("median", "median s", "{:.2f}"),
    Column("tuned", "tuned by hand, median s", "{:.2f}"),
    Column("over_tuned", "of its time", "{:.2f}×"),
)
_ATARI_COLUMNS = (
    Column("median", "steps/s"),
    Column("share_of_limit", "of the emulator", "{:.0%}"),
)


def _row(plan: Plan, config: str, device: str) -> dict[str, object]:
    task = _TASKS[config]

    def solve(file: Path | None, settings: Sequence[str], seed: int) -> float:
        python = python_of(task.packages) if task.packages else plan.hogpen.python
        words = [*settings, f"stop.mean_return={task.goal}", f"device={device}", f"seed={seed}"]
        run = Hogpen(plan.hogpen.program, python).run(file, words, _TIMEOUT_SECONDS)
        return run.seconds_to(task.goal)

    bare = [f"env={task.env}", f"stop.steps={task.steps}", *task.settings]
    ours, tuned = Series(f"{config}, {device}"), Series(config)
    for seed in range(1, plan.seeds + 1):
        ours.take(partial(solve, None, bare, seed))
    every = [f"eval.every={task.every}"] if task.every else []
    with tempfile.TemporaryDirectory() as folder:
        file, show = Path(folder, "tuned.yaml"), ["git", "show", f"{_TUNED}:configs/{config}.yaml"]
        file.write_text(child.run(show, child.STARTUP_SECONDS))
        for seed in range(1, plan.repeats + 1):
            tuned.take(partial(solve, file, every, seed))
    return ours.cells() | {
        "solved": sum(map(math.isfinite, ours.samples)),
        "tuned": tuned.median,
        "over_tuned": ratio(ours.median, tuned.median),
        "error": ours.error or tuned.error,
    }


def against_tuned(plan: Plan) -> Table:
    configs = [each for each in _TASKS if not plan.configs or each in plan.configs]
    devices = ["cpu", "auto"] if plan.machine.gpu else ["cpu"]
    title = (
        f"defaults: seconds to the goal, start-up included, over {plan.seeds} seeds, "
        f"and {plan.repeats} of the tuned configuration"
    )
    cases = [(c, d) for c in configs for d in devices if d != "cpu" or not _TASKS[c].needs_gpu]
    return Table(title, _COLUMNS, collect(_row(plan, *case) for case in cases))


def _pong_rate(plan: Plan) -> float:
    env, kwargs = gpu_ppo.PONG
    # The final evaluation comes after the time is up, and would only prolong the wait.
    settings = [f"env=gym:{env}", f"gym.kwargs={kwargs}", "eval.final_episodes=1"]
    seconds = 3 * plan.seconds
    settings.append(f"stop.seconds={seconds}")
    return plan.hogpen.run(None, settings, seconds + child.STARTUP_SECONDS).steps_per_second


def atari(plan: Plan) -> Table:
    bare, ours = Series("The emulator alone"), Series("Pong on defaults")
    # Before and after, as the machine's speed drifts.
    bare.take(partial(gpu_ppo.emulator_rate, plan))
    ours.take(partial(_pong_rate, plan))
    bare.take(partial(gpu_ppo.emulator_rate, plan))
    row = ours.cells() | {"share_of_limit": ratio(ours.median, bare.median)}
    return Table("atari_defaults: PPO's training rate", _ATARI_COLUMNS, [bare.cells(), row])
