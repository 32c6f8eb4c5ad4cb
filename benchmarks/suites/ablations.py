"""What each part of SAC and DQN gives, at a fixed number of steps."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from benchmarks.hogpen import Hogpen, Result
from benchmarks.peers.install import python_of
from benchmarks.plan import Plan
from benchmarks.series import Series
from benchmarks.table import Column, Table, collect

_TIMEOUT_SECONDS = 1800


class _Study(NamedTuple):
    algorithm: str
    steps: Mapping[str, int]
    changes: Mapping[str, str]


_STUDIES = (
    _Study(
        "sac",
        {"HalfCheetah-v4": 30_000, "Walker2d-v4": 50_000},
        {
            "without bins": "learn.bins=1",
            "without unit norms": "learn.unit_norm=false",
            "without the delay": "learn.policy_delay=1",
            "without the residual network": "model=mlp_wide",
        },
    ),
    _Study(
        "dqn",
        {
            "CartPole-v1": 40_000,
            "Acrobot-v1": 40_000,
            "MountainCar-v0": 120_000,
            "LunarLander-v3": 100_000,
        },
        {
            "without Munchausen targets": "learn.munchausen=0",
            "with a slower target": "learn.target_every=125",
            "with bins": "learn.bins=51",
            "with priorities": "learn.replay.priority=0.5",
            "with 3-step returns": "learn.replay.n_step=3",
        },
    ),
)
_COLUMNS = (
    Column("median", "greedy return"),
    Column("each", "of each seed", "{}"),
    Column("seconds", "s", "{:.0f}"),
)


def _row(plan: Plan, study: _Study, env: str, part: str | None) -> dict[str, object]:
    def train(seed: int) -> Result:
        settings = [f"env=gym:{env}", f"learn.algorithm={study.algorithm}", f"seed={seed}"]
        settings += [f"stop.steps={study.steps[env]}", "eval={every: none, final_episodes: 10}"]
        settings += ["device=cpu", "actors.count=1", *([study.changes[part]] if part else [])]
        return Hogpen(plan.hogpen.program, python_of("physics")).run(
            None, settings, _TIMEOUT_SECONDS
        )

    def score(index: int) -> float:
        result = runs[index].result()
        seconds.samples.append(result.wall_seconds)
        return result.mean_return or 0

    name = f"{study.algorithm}, {env}, {part or 'defaults'}"
    returns, seconds = Series(name), Series(name)
    with ThreadPoolExecutor(plan.machine.cores) as pool:
        runs = [pool.submit(train, seed) for seed in range(1, plan.seeds + 1)]
    for index in range(plan.seeds):
        returns.take(partial(score, index))
    each = "; ".join(f"{sample:,.0f}" for sample in returns.samples)
    return returns.cells() | {"each": each, "seconds": seconds.median}


def run(plan: Plan) -> Table:
    rows = collect(
        _row(plan, study, env, part)
        for study in _STUDIES
        for env in study.steps
        if not plan.configs or {study.algorithm, env} & set(plan.configs)
        for part in (None, *study.changes)
    )
    return Table("ablations: each run has one core", _COLUMNS, rows)
