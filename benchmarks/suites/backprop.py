"""The backprop workload: Python against both engines, and each against the FMA peak."""

from collections.abc import Callable
from functools import partial

from benchmarks import child, workloads
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.table import Column, Table

ENGINES = ("torch", "fused")

_COLUMNS = (
    Column("processes", "processes"),
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("over_python", "vs Python", "{:.2f}×"),
    Column("share_of_limit", "of limit", "{:.0%}"),
    Column("gflops", "GFLOP/s", "{:,.1f}"),
)


def overrides(engine: str, processes: int) -> list[str]:
    return [
        "device=cpu",
        f"engine={engine}",
        "actors.layout=processes",
        f"actors.count={processes}",
    ]


def _python(plan: Plan, processes: int) -> float:
    command = child.python_module("baselines.backprop", processes, plan.seconds)
    return float(child.run(command, plan.seconds + child.STARTUP_SECONDS))


def _hogpen(plan: Plan, engine: str, processes: int) -> float:
    result = plan.hogpen.run_for(plan.seconds, "backprop", overrides(engine, processes))
    return result.steps_per_second


def _limit(plan: Plan, processes: int, instruction_sets: set[str]) -> float:
    # Measured with as many cores busy, since they may be hyperthreads or share a power budget.
    flops, instruction_set = plan.measure_fma_peak(processes)
    instruction_sets.add(instruction_set)
    return flops / workloads.backprop_step_flops()


def rows(processes: int, group: list[Series]) -> list[dict[str, object]]:
    """`group` starts with the baseline and ends with the limit."""
    python, limit = group[0].median, group[-1].median
    return [
        series.cells()
        | {
            "processes": processes,
            "over_python": ratio(series.median, python),
            "share_of_limit": ratio(series.median, limit),
            "gflops": ratio(series.median, 1e9 / workloads.backprop_step_flops()),
        }
        for series in group
    ]


def run(plan: Plan) -> Table:
    table = Table(f"backprop: {workloads.backprop_step_flops() / 1e6:.1f} MFLOP a step", _COLUMNS)
    instruction_sets: set[str] = set()
    for processes in plan.processes:
        measures: dict[str, Callable[[], float]] = {
            "Python": partial(_python, plan, processes),
            **{f"hogpen {engine}": partial(_hogpen, plan, engine, processes) for engine in ENGINES},
            "FMA limit": partial(_limit, plan, processes, instruction_sets),
        }
        group = [Series(name) for name in measures]
        # In rounds, so that a drift in the machine's speed falls on all rows alike.
        for _ in range(plan.repeats):
            for series in group:
                series.take(measures[series.name])
        table.rows += rows(processes, group)
    table.notes += [f"The limit is the float32 peak of {name} code." for name in instruction_sets]
    return table
