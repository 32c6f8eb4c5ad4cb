"""SAC and DQN on defaults, beside the best published scores at such budgets."""

import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.hogpen import Hogpen
from benchmarks.peers.install import python_of
from benchmarks.plan import Plan
from benchmarks.table import Column, Table, collect

_TIMEOUT_SECONDS = 1800
# SAC has its defaults. PPO has the number of environments with which it is quickest, and steps for
# about twice SAC's time.
_SIMULATED = {
    "sac": ("{algorithm: sac}", "1.1M"),
    "ppo": ("{algorithm: ppo, total_envs: 4096}", "10M"),
}


class _Case(NamedTuple):
    env: str
    algorithm: str
    steps: str
    published: float
    by: str
    device: str = "cuda"
    one_seed: bool = False


_CASES = (
    _Case("HalfCheetah-v4", "sac", "100k", 7679, "SAC, 200 k", device="cpu"),
    _Case("HalfCheetah-v4", "sac", "200k", 10835, "FlashSAC"),
    _Case("Walker2d-v4", "sac", "200k", 5311, "FlashSAC"),
    _Case("Humanoid-v4", "sac", "200k", 9640, "FlashSAC"),
    _Case("Humanoid-v4", "sac", "1M", 12606, "FlashSAC", one_seed=True),
    _Case("ALE/NameThisGame-v5", "dqn", "2.8M", 8049, "a human", one_seed=True),
    _Case("ALE/Phoenix-v5", "dqn", "1.8M", 7243, "a human", one_seed=True),
)
_COLUMNS = (
    Column("return", "greedy return"),
    Column("each", "of each seed", "{}"),
    Column("seconds", "s", "{:.1f}"),
    Column("published", "published"),
    Column("by", "by", "{}"),
)


def _returns(results: list[dict[str, Any]]) -> dict[str, Any]:
    returns = [each["eval"]["mean_return"] for each in results]
    return {"return": statistics.median(returns), "each": "; ".join(map("{:,.0f}".format, returns))}


def _fixed_budget(plan: Plan, name: str, case: _Case) -> dict[str, Any]:
    hogpen = Hogpen(plan.hogpen.program, python_of("physics"))
    settings = [f"env=gym:{case.env}", f"learn.algorithm={case.algorithm}"]
    settings += [f"stop.steps={case.steps}", f"device={case.device}"]
    row = {"name": name, "published": case.published, "by": case.by}
    if case.one_seed:
        alone = hogpen.run(None, [*settings, "seed=1"], _TIMEOUT_SECONDS)
        return row | {"seconds": alone.wall_seconds, "return": alone.mean_return}
    seconds, results = hogpen.run_many(settings, range(1, plan.seeds + 1), _TIMEOUT_SECONDS)
    return row | {"seconds": seconds} | _returns(results)


def _simulated(plan: Plan, name: str, learn: str, steps: str) -> dict[str, Any]:
    hogpen = Hogpen(plan.hogpen.program, python_of("playground"))
    settings = ["env=playground:CheetahRun", "gym.kwargs={impl: jax}", f"learn={learn}"]
    settings += [f"stop.steps={steps}", "eval.every=none"]
    seeds = range(1, plan.seeds + 1)
    results = [hogpen.run_many(settings, [seed], _TIMEOUT_SECONDS)[1][0] for seed in seeds]
    seconds = statistics.median(each["seconds"] for each in results)
    return {"name": name, "seconds": seconds, **_returns(results)}


def _rows(plan: Plan) -> Iterator[dict[str, Any]]:
    def wanted(name: str, device: str) -> bool:
        named = not plan.configs or any(word in name for word in plan.configs)
        return named and (device == "cpu" or bool(plan.machine.gpu))

    for case in _CASES:
        name = f"{case.env} for {case.steps} steps, {case.algorithm} on {case.device}"
        if wanted(name, case.device):
            yield _fixed_budget(plan, name, case)
    for algorithm, (learn, steps) in _SIMULATED.items():
        if wanted(name := f"CheetahRun for {steps} steps, {algorithm}", "cuda"):
            yield _simulated(plan, name, learn, steps)


def run(plan: Plan) -> Table:
    notes = [
        "A time is that of the whole command, which trains the seeds side by side.",
        "CheetahRun's seeds run one at a time, and its time is the median of their training alone.",
    ]
    return Table("published: returns on defaults", _COLUMNS, collect(_rows(plan)), notes)
