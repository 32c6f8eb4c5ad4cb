"""PPO with a small model on PettingZoo and EnvPool, against their bare environments."""

import json

from benchmarks import child
from benchmarks.hogpen import Hogpen
from benchmarks.peers.install import python_of
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.table import Column, Table

_VECTOR = "[flatten, linear: 64, tanh]"
_IMAGE = "[conv: {channels: 8, kernel: 8, stride: 8}, relu]"
# The keyword arguments, the environments of each process, and the model.
_WORLDS: dict[str, tuple[dict[str, object], int, str]] = {
    "pettingzoo:mpe2.simple_spread_v4": ({}, 16, _VECTOR),
    "pettingzoo:pettingzoo.classic.connect_four_v3": ({}, 32, _VECTOR),
    "envpool:HalfCheetah-v4": ({}, 32, _VECTOR),
    "envpool:CartPole-v1": ({}, 256, _VECTOR),
    "envpool:Pong-v5": ({}, 8, _IMAGE),
    "gym:ALE/Pong-v5": ({"repeat_action_probability": 0}, 8, _IMAGE),
}
_TRAINING = (
    "learn={algorithm: ppo, update: hogwild, rollout: 64, epochs: 1, minibatches: 2}",
    "eval={every: none, final_episodes: 1, max_steps: 1}",
)
_COLUMNS = (
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("bare", "bare"),
    Column("over_bare", "vs bare", "{:.0%}"),
    Column("training_return", "last training return", "{:,.4g}"),
)


def _row(plan: Plan, name: str) -> dict[str, object]:
    kwargs, envs, model = _WORLDS[name]
    python = python_of("envpool") if name.startswith("envpool:") else plan.hogpen.python
    hogpen, processes = Hogpen(plan.hogpen.program, python), max(plan.processes)
    settings = [f"env={name}", f"gym.kwargs={json.dumps(kwargs)}", f"model={model}", *_TRAINING]
    settings += [
        f"learn.envs={envs}",
        f"actors.count={processes}",
        f"report_seconds={plan.seconds / 4}",
    ]
    module = "gym_loop" if name.startswith("gym:") else "world_loop"
    loop: list[object] = [python, "-m", f"benchmarks.baselines.{module}", name.removeprefix("gym:")]
    loop += [json.dumps(kwargs), envs, processes, plan.seconds]
    returns = []

    def train() -> float:
        result = hogpen.run_for(2 * plan.seconds, None, settings)
        returns.append(result.training_return)
        return result.settled_steps_per_second or result.steps_per_second

    def play() -> float:
        return float(child.run(loop, plan.seconds + child.STARTUP_SECONDS).split()[0])

    ours, bare = Series(name), Series(name)
    # In rounds, so that a drift in the machine's speed falls on both alike.
    for _ in range(plan.repeats):
        bare.take(play)
        ours.take(train)
    return ours.cells() | {
        "bare": bare.median,
        "over_bare": ratio(ours.median, bare.median),
        "training_return": returns[-1] if returns else None,
        "error": ours.error or bare.error,
    }


def run(plan: Plan) -> Table:
    title = f"worlds: PPO with a small model, in {max(plan.processes)} processes"
    return Table(title, _COLUMNS, [_row(plan, name) for name in _WORLDS])
