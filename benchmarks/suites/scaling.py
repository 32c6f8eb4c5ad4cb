"""What more actors gain, beside what more cores gain, and what splitting them into ranks costs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites.bridge import NO_EVALUATION
from benchmarks.table import Column, Table

_ACTORS_IN_A_RANK = 4
_LEARNING = "catch, hogwild"
_CONFIGS = {"backprop": "backprop", _LEARNING: "catch"}

_COLUMNS = (
    Column("actors", "actors"),
    Column("median", "a second"),
    Column("spread", "spread", "{:.0%}"),
    Column("speed_up", "vs one", "{:.2f}×"),
    Column("over_apart", "vs separate runs", "{:.0%}"),
    Column("over_one_rank", "vs one rank", "{:.0%}"),
)


def _peak(plan: Plan, cores: int) -> float:
    return plan.measure_fma_peak(cores)[0] / 1e9


def _rate(plan: Plan, config: str, actors: int) -> float:
    overrides = [f"actors.count={actors}", *NO_EVALUATION]
    return plan.hogpen.run_for(plan.seconds, config, overrides).steps_per_second


def _rate_apart(plan: Plan, config: str, runs: int) -> float:
    """Of runs that share nothing, which is the most that this machine allows for the same code."""
    with ThreadPoolExecutor(runs) as pool:
        return sum(pool.map(lambda _: _rate(plan, config, 1), range(runs)))


def _rate_of_ranks(plan: Plan, ranks: int, actors: int) -> float:
    overrides = [f"actors.count={actors}", *NO_EVALUATION]
    return plan.hogpen.run_ranks_for(plan.seconds, ranks, "catch", overrides).steps_per_second


def run(plan: Plan) -> Table:
    kinds: dict[str, Callable[[int], float]] = {
        "FMA peak, GFLOP": partial(_peak, plan),
        **{name: partial(_rate, plan, config) for name, config in _CONFIGS.items()},
    }
    counts = sorted({1, *plan.processes})
    most = counts[-1]
    group = {(kind, count): Series(kind) for kind in kinds for count in counts}
    apart = {name: Series(f"{config}, separate runs") for name, config in _CONFIGS.items()}
    ranks = max(2, most // _ACTORS_IN_A_RANK)
    each = max(1, most // ranks)
    split = Series(f"catch, {ranks} ranks")
    for _ in range(plan.repeats):
        for (kind, count), series in group.items():
            series.take(partial(kinds[kind], count))
        split.take(partial(_rate_of_ranks, plan, ranks, each))
        for name, series in apart.items():
            series.take(partial(_rate_apart, plan, _CONFIGS[name], most))

    def row(series: Series, kind: str, count: int) -> dict[str, object]:
        speed_up = ratio(series.median, group[kind, 1].median)
        return series.cells() | {"actors": count, "speed_up": speed_up}

    rows = []
    for (kind, count), series in group.items():
        rows.append(row(series, kind, count))
        if count == most and kind in apart:
            rows[-1]["over_apart"] = ratio(series.median, apart[kind].median)
            rows.append(row(apart[kind], kind, count))
    rows.append(row(split, _LEARNING, ranks * each))
    rows[-1]["over_one_rank"] = ratio(split.median, group[_LEARNING, most].median)
    return Table("scaling: forked actors under the fused engine", _COLUMNS, rows)
