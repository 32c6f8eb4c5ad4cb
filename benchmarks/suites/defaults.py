"""PPO with only the environment and `stop` set, beside configurations that were tuned by hand."""

import math
from collections.abc import Sequence
from functools import partial

from benchmarks import child
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites import gpu_ppo
from benchmarks.table import Column, Table, collect

_TIMEOUT_SECONDS = 600
# The environment, the goal and the most steps, as each configuration has them.
_TUNED = {
    "bricks": ("bricks", 102.6, "200M"),
    "cartpole_gpu": ("cartpole", 475, "200M"),
    "pendulum": ("pendulum", -200, "1M"),
    "minatar_breakout_ppo": ("gym:MinAtar/Breakout-v0", 15, "10M"),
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


def _solve(plan: Plan, config: str | None, settings: Sequence[str], goal: float) -> float:
    return plan.hogpen.run(config, settings, _TIMEOUT_SECONDS).seconds_to(goal)


def _row(plan: Plan, config: str, device: str) -> dict[str, object]:
    env, goal, steps = _TUNED[config]
    bare = [f"env={env}", f"stop={{mean_return: {goal}, steps: {steps}}}", f"device={device}"]
    ours, tuned = Series(f"{config}, {device}"), Series(config)
    for seed in range(1, plan.seeds + 1):
        ours.take(partial(_solve, plan, None, [*bare, f"seed={seed}"], goal))
    for seed in range(1, plan.repeats + 1):
        tuned.take(partial(_solve, plan, config, [f"device={device}", f"seed={seed}"], goal))
    return ours.cells() | {
        "solved": sum(map(math.isfinite, ours.samples)),
        "tuned": tuned.median,
        "over_tuned": ratio(ours.median, tuned.median),
        "error": ours.error or tuned.error,
    }


def against_tuned(plan: Plan) -> Table:
    configs = [each for each in _TUNED if not plan.configs or each in plan.configs]
    devices = ["cpu", "auto"] if plan.machine.gpu else ["cpu"]
    title = (
        f"defaults: seconds to the goal, start-up included, over {plan.seeds} seeds, "
        f"and {plan.repeats} of the tuned configuration"
    )
    return Table(title, _COLUMNS, collect(_row(plan, c, d) for c in configs for d in devices))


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
