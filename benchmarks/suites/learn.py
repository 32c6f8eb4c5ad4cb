"""How reliably and how soon the shipped configurations solve their environments."""

import dataclasses
import statistics

from benchmarks.child import MeasurementError
from benchmarks.hogpen import Result
from benchmarks.plan import Plan
from benchmarks.table import Column, Table

# The greedy mean return that solves each configuration's environment.
_TARGETS = {"catch": 0.95, "cartpole": 475.0}

_TIMEOUT_SECONDS = 600

_COLUMNS = (
    Column("engine", "engine", "{}"),
    Column("target", "target", "{:g}"),
    Column("seeds", "seeds"),
    Column("solved", "solved"),
    Column("median_seconds", "median s", "{:.1f}"),
    Column("worst_seconds", "worst s", "{:.1f}"),
    Column("median_steps", "median steps"),
    Column("worst_steps", "worst steps"),
)


def summary(results: list[Result], target: float) -> dict[str, object]:
    if not results:
        return {"solved": 0}
    seconds = [result.wall_seconds for result in results]
    steps = [result.steps for result in results]
    returns = [result.mean_return for result in results if result.mean_return is not None]
    return {
        "engine": ", ".join(sorted({result.engine for result in results})),
        "solved": sum(mean_return >= target for mean_return in returns),
        "median_seconds": statistics.median(seconds),
        "worst_seconds": max(seconds),
        "median_steps": statistics.median(steps),
        "worst_steps": max(steps),
    }


def _measure(plan: Plan, config: str, target: float) -> dict[str, object]:
    results, errors = {}, []
    for seed in range(1, plan.seeds + 1):
        try:
            results[seed] = plan.hogpen.run(config, [f"seed={seed}"], _TIMEOUT_SECONDS)
        except MeasurementError as error:
            errors.append(f"seed {seed}: {error}")
    return {
        "name": config,
        "target": target,
        "seeds": plan.seeds,
        **summary(list(results.values()), target),
        "runs": [{"seed": seed, **dataclasses.asdict(each)} for seed, each in results.items()],
        "error": "\n".join(errors) or None,
    }


def run(plan: Plan) -> Table:
    rows = [_measure(plan, config, target) for config, target in _TARGETS.items()]
    note = "Times are of the whole command, and count the seeds that did not solve it too."
    return Table(
        "learn: the shipped configurations, to a greedy mean return", _COLUMNS, rows, [note]
    )
