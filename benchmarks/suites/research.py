"""What it costs to change the algorithm: a loss of one's own, and the actors alone."""

from functools import partial

from benchmarks import child
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.table import Column, Table

_COLUMNS = (
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("ratio", "of the baseline", "{:.2f}×"),
)


def _rate(plan: Plan, loop: str, word: str) -> float:
    arguments = (plan.hogpen.program, plan.seconds, loop, word)
    command = child.python_module("baselines.research_loops", *arguments)
    return float(child.run(command, 4 * plan.seconds + child.STARTUP_SECONDS).splitlines()[-1])


def _rows(
    plan: Plan, baselines: list[tuple[str, str]], ours: list[tuple[str, str]]
) -> list[dict[str, object]]:
    series = {case: Series(", ".join(case)) for case in (*baselines, *ours)}
    for _ in range(plan.repeats):
        for case, each in series.items():
            each.take(partial(_rate, plan, *case))
    best = max(series[case].median or 0 for case in baselines)
    return [each.cells() | {"ratio": ratio(each.median, best)} for each in series.values()]


def own_loss(plan: Plan) -> Table:
    devices = ["cpu", "cuda"] if plan.machine.gpu else ["cpu"]
    groups = [_rows(plan, [("builtin", device)], [("loss", device)]) for device in devices]
    rows = [row for group in groups for row in group]
    return Table("own_loss: PPO on bricks, and its loss written with loss=", _COLUMNS, rows)


def own_learner(plan: Plan) -> Table:
    vectors = [("sync", "python"), ("async", "python")]
    rows = _rows(plan, vectors, [("actors", "python"), ("actors", "compiled")])
    return Table("own_learner: collecting PPO's batch from Trading", _COLUMNS, rows)
