"""What it costs to make one PPO batch over several ranks, with Atari's network on CPUs."""

from functools import partial

from benchmarks.hogpen import Result
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites.bridge import NO_EVALUATION
from benchmarks.table import Column, Table

_ACTORS_IN_A_RANK = 4
# Of each actor: with pong.yaml's rollout and minibatches, 64 rows of each gradient.
_ENVS = 8

_COLUMNS = (
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("over_one_rank", "vs one rank", "{:.0%}"),
    Column("averaging_ms", "ms a gradient", "{:.1f}"),
    Column("return", "return", "{:.1f}"),
)


def run(plan: Plan) -> Table:
    most = max(2, *plan.processes)
    split = max(2, most // _ACTORS_IN_A_RANK)
    actors = most // split * split
    group = {ranks: Series(f"{ranks} x {actors // ranks} actors") for ranks in (1, split)}
    last: dict[int, Result] = {}

    def rate(ranks: int) -> float:
        settings = [
            "device=cpu",
            f"actors.count={actors // ranks}",
            f"learn={{total_envs: {actors * _ENVS}, overlap: false, precision: float32}}",
            *NO_EVALUATION,
        ]
        last[ranks] = plan.hogpen.run_ranks_for(plan.seconds, ranks, "pong", settings)
        return last[ranks].steps_per_second

    for _ in range(plan.repeats):
        for ranks, series in group.items():
            series.take(partial(rate, ranks))
    rows = []
    for ranks, series in group.items():
        rows.append(series.cells() | {"over_one_rank": ratio(series.median, group[1].median)})
        if result := last.get(ranks):
            seconds = result.averaging_seconds
            rows[-1] |= {
                "averaging_ms": seconds and 1e3 * seconds,
                "return": result.training_return,
            }
    return Table("ranks: one batch of Pong under sync", _COLUMNS, rows)
