"""hogpen against the tools that a user might pick instead, on the same cores and environments."""

import json
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import child, plots
from benchmarks.peers.install import python_of
from benchmarks.peers.judge import ENVIRONMENT, TARGET
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites.bridge import NO_EVALUATION
from benchmarks.table import Column, Table

_TIMEOUT_SECONDS = 600
_MINATAR = "MinAtar/Breakout-v0"
_ENVS = 32
# The network, the batch and the single pass of peers/appo.py.
_LIKE_APPO = (
    "model=[conv: {channels: 16, kernel: 3}, relu, flatten, linear: 128, relu]",
    f"learn={{algorithm: actor_critic, envs: {_ENVS}, rollout: 16, minibatches: 1, epochs: 1}}",
)
# RL Zoo's settings, as peers/sb3.py has them.
_LIKE_SB3 = {
    "total_envs": 8,
    "rollout": 32,
    "minibatches": 1,
    "epochs": 20,
    "gamma": 0.98,
    "lambda": 0.8,
    "learning_rate": 1e-3,
    "decay_steps": 100_000,
    "clip_decays": True,
    "entropy_weight": 0,
    "value_weight": 1,
    "normalize": {"observations": False, "rewards": False},
}
_SERIAL = ("--serial_mode=True",)

_SOLVE_COLUMNS = (
    Column("seeds", "seeds"),
    Column("solved", "solved"),
    Column("median", "median s", "{:.2f}"),
    Column("worst", "worst s", "{:.2f}"),
    Column("over_peer", "of the fastest peer's", "{:.1%}"),
)
_RATE_COLUMNS = (
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("over_peer", "vs the faster peer", "{:.2f}×"),
    Column("share_of_limit", "of the environment alone", "{:.0%}"),
)


# The seconds that it took, and its evaluations.
_Solving = tuple[float, plots.Curve]


def _peer(peer: str, module: str, *arguments: object) -> tuple[float, Any]:
    """When it was launched, and what it reports."""
    command = [python_of(peer), "-m", f"benchmarks.peers.{module}", *arguments]
    return time.time(), json.loads(child.run(command, _TIMEOUT_SECONDS).splitlines()[-1])


def _peer_solves(peer: str, module: str, mode: str, flags: tuple[str, ...], seed: int) -> _Solving:
    launched_at, report = _peer(peer, module, mode, seed, *flags)
    curve = [(at - launched_at, score) for at, score in report["curve"]]
    return (report["solved_at"] or math.inf) - launched_at, curve


def _hogpen_solves(plan: Plan, learn: dict[str, Any], seed: int) -> _Solving:
    settings = [f"env=gym:{ENVIRONMENT}", f"learn={json.dumps(learn)}", f"seed={seed}"]
    settings += ["eval.every=8192", f"stop.mean_return={TARGET}"]
    result = plan.hogpen.run(None, settings, _TIMEOUT_SECONDS)
    return result.seconds_to(TARGET), result.curve


def solve_rows(peers: list[Series], ours: list[Series]) -> list[dict[str, object]]:
    """An unsolved seed takes for ever."""
    fastest = min((each.median for each in peers if each.median), default=None)
    return [
        each.cells()
        | {
            "spread": None,
            "seeds": len(each.samples),
            "solved": sum(map(math.isfinite, each.samples)),
            "worst": max(each.samples, default=None),
            "over_peer": ratio(each.median, fastest),
        }
        for each in peers + ours
    ]


def outpaced(series: Series, peers: list[Series]) -> bool:
    """Whether three seeds or more have shown a peer to take twice the fastest one's time."""
    if series not in peers or len(series.samples) < 3:
        return False
    return (series.median or 0) > 2 * min(each.median or math.inf for each in peers)


def solve(plan: Plan) -> Table:
    measures: dict[str, Callable[[int], _Solving]] = {
        "Stable-Baselines3 PPO": partial(_peer_solves, "sb3", "sb3", "ppo", ()),
        "Stable-Baselines3 DQN": partial(_peer_solves, "sb3", "sb3", "dqn", ()),
        "Sample Factory, serial": partial(
            _peer_solves, "sample_factory", "appo", "cartpole", _SERIAL
        ),
        "hogpen PPO, Stable-Baselines3's settings": partial(_hogpen_solves, plan, _LIKE_SB3),
        "hogpen PPO, its defaults": partial(_hogpen_solves, plan, {}),
    }
    group = [Series(name) for name in measures]
    curves: dict[str, list[plots.Curve]] = {name: [] for name in measures}

    def seconds(name: str, seed: int) -> float:
        took, curve = measures[name](seed)
        curves[name].append(curve)
        return took

    for seed in range(1, plan.seeds + 1):
        for series in group:
            if not outpaced(series, group[:-2]):
                series.take(partial(seconds, series.name, seed))
    if plan.docs:
        title = f"CartPole on {plan.machine.cores} cores, a line for each seed"
        plots.race(plan.docs / "plots/solve.svg", title, TARGET, curves)
    title = (
        f"solve: from launch to a greedy mean return of {TARGET} in CartPole, {plan.seeds} seeds"
    )
    note = "hogpen's times are of the whole command. Peers' leave out evaluation and shutting down."
    return Table(title, _SOLVE_COLUMNS, solve_rows(group[:-2], group[-2:]), [note])


def images(plan: Plan) -> Table:
    def appo(*flags: str) -> float:
        _, report = _peer("sample_factory", "appo", "minatar", plan.seconds, *flags)
        return float(report["steps_per_second"])

    def hogpen() -> float:
        overrides = [*_LIKE_APPO, *NO_EVALUATION]
        return plan.hogpen.run_for(plan.seconds, "minatar_breakout", overrides).steps_per_second

    def alone() -> float:
        loop = child.python_module(
            "baselines.gym_loop", _MINATAR, "{}", _ENVS, plan.machine.cores, plan.seconds
        )
        return float(child.run(loop, _TIMEOUT_SECONDS).split()[0])

    measures: dict[str, Callable[[], float]] = {
        "Sample Factory": appo,
        "Sample Factory, serial": partial(appo, *_SERIAL),
        "hogpen": hogpen,
        "The environment alone": alone,
    }
    group = [Series(name) for name in measures]
    for _ in range(plan.repeats):
        for series in group:
            series.take(measures[series.name])
    peer = max(series.median or 0 for series in group[:2])
    rows = [
        each.cells()
        | {
            "over_peer": ratio(each.median, peer),
            "share_of_limit": ratio(each.median, group[-1].median),
        }
        for each in group
    ]
    return Table(f"images: training the same network on {_MINATAR}", _RATE_COLUMNS, rows)
