"""A whole training step on a GPU, with its update: the fused engine against the torch one."""

from functools import partial

from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites.backprop import ENGINES
from benchmarks.table import Column, Table

_OVERRIDES = ("device=cuda", "actors.layout=streams", "actors.count=1", "backprop.update=true")

_COLUMNS = (
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("step_us", "µs a step"),
    Column("over_torch", "vs torch", "{:.2f}×"),
)


def _hogpen(plan: Plan, engine: str) -> float:
    overrides = [*_OVERRIDES, f"engine={engine}"]
    return plan.hogpen.run_for(plan.seconds, "backprop", overrides).steps_per_second


def rows(series: dict[str, Series]) -> list[dict[str, object]]:
    torch = series["torch"].median
    return [
        each.cells() | {"step_us": ratio(1e6, each.median), "over_torch": ratio(each.median, torch)}
        for each in series.values()
    ]


def run(plan: Plan) -> Table:
    if plan.machine.gpu is None:
        return Table("train: skipped, as it needs a GPU", _COLUMNS)
    series = {engine: Series(f"hogpen {engine}") for engine in ENGINES}
    # In rounds, so that a drift in the machine's speed falls on all rows alike.
    for _ in range(plan.repeats):
        for engine, each in series.items():
            each.take(partial(_hogpen, plan, engine))
    return Table("train: backprop with updates, one actor on a GPU", _COLUMNS, rows(series))
