"""The classes of examples/compiled, with only the environment and `stop` set."""

import json
from functools import partial
from typing import NamedTuple

from benchmarks import child
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites import race
from benchmarks.table import Column, Table, collect

_PEER_SECONDS = 600
# The classes import hogpen, which need not be installed.
_PATH = f"gym.path={json.dumps([str(child.ROOT), str(child.ROOT / 'python')])}"


class _Class(NamedTuple):
    module: str
    name: str
    # A return that takes a good policy.
    target: float
    has_twin: bool = False

    @property
    def compiled(self) -> list[str]:
        return [f"env=gym:examples.compiled.{self.module}:{self.name}", _PATH]

    @property
    def plain(self) -> list[str]:
        which = json.dumps({"module": self.module, "name": self.name})
        factory = "env=gym:benchmarks.baselines.plain_classes:make"
        return [factory, _PATH, f"gym.kwargs={which}"]

    @property
    def twin(self) -> list[str]:
        return [f"env=source:{child.ROOT}/examples/source/{self.module}.h"]


_CLASSES = (
    _Class("warehouse", "Warehouse", 280, has_twin=True),
    _Class("maze", "Maze", 0.8),
    _Class("lander", "Lander", 140, has_twin=True),
    _Class("trading", "Trading", 25),
    _Class("courier", "Courier", 6),
    _Class("connect_four", "ConnectFour", 0.8),
)
_RATE_COLUMNS = (
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("plain", "in Python"),
    Column("over_plain", "vs Python", "{:.1f}×"),
    Column("twin", "as a header"),
    Column("over_twin", "vs header", "{:.0%}"),
    Column("training_return", "last training return", "{:,.4g}"),
)


def _chosen(plan: Plan) -> list[_Class]:
    return [each for each in _CLASSES if not plan.configs or each.module in plan.configs]


def _devices(plan: Plan) -> list[str]:
    return ["cpu", "cuda"] if plan.machine.gpu else ["cpu"]


def _rate_row(plan: Plan, cls: _Class, device: str) -> dict[str, object]:
    returns: dict[str, float | None] = {}

    def train(kind: str) -> float:
        result = plan.hogpen.run_for(plan.seconds, None, [*getattr(cls, kind), f"device={device}"])
        returns[kind] = result.training_return
        return result.settled_steps_per_second or result.steps_per_second

    series = {kind: Series(f"{cls.name}, {device}") for kind in ("compiled", "plain", "twin")}
    # In rounds, so that a drift in the machine's speed falls on all alike.
    for _ in range(plan.repeats):
        for kind in list(series)[: 2 + cls.has_twin]:
            series[kind].take(partial(train, kind))
    ours, plain, twin = series.values()
    return ours.cells() | {
        "plain": plain.median,
        "over_plain": ratio(ours.median, plain.median),
        "twin": twin.median,
        "over_twin": ratio(ours.median, twin.median),
        "training_return": returns.get("compiled"),
        "error": ours.error or plain.error or twin.error,
    }


def rates(plan: Plan) -> Table:
    rows = collect(
        _rate_row(plan, cls, device) for device in _devices(plan) for cls in _chosen(plan)
    )
    return Table("compiled: PPO's training rate on each class", _RATE_COLUMNS, rows)


def _hogpen_solves(plan: Plan, cls: _Class, device: str, seed: int) -> float:
    stop = f"stop={{mean_return: {cls.target}, seconds: {_PEER_SECONDS // 10}}}"
    settings = [*cls.compiled, stop, f"device={device}", f"seed={seed}"]
    return plan.hogpen.run(None, settings, _PEER_SECONDS).seconds_to(cls.target)


def _solve_rows(plan: Plan, cls: _Class) -> list[dict[str, object]]:
    peer, ours = Series(cls.name), {each: Series(f"{cls.name}, {each}") for each in _devices(plan)}
    for device, series in ours.items():
        # It fills the caches, so that the timed runs start warm.
        Series("").take(partial(_hogpen_solves, plan, cls._replace(target=-1e9), device, 0))
        for seed in range(1, plan.seeds + 1):
            series.take(partial(_hogpen_solves, plan, cls, device, seed))
    for seed in range(1, plan.seeds + 1):
        peer.take(partial(race.peer_solves, "memory", "sb3_classes", cls[:3], _PEER_SECONDS, seed))
    return [race.row(series, peer, cls.target) for series in ours.values()]


def solve(plan: Plan) -> Table:
    title = f"compiled_solve: seconds to a return, start-up included, over {plan.seeds} seeds"
    rows = collect(row for cls in _chosen(plan) for row in _solve_rows(plan, cls))
    note = f"Stable-Baselines3 runs on the host, and counts as inf after {_PEER_SECONDS} s."
    return Table(title, race.COLUMNS, rows, [note])
