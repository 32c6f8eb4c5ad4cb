"""What more actors gain, beside what more cores gain, and what splitting them into ranks costs."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import child
from benchmarks.hogpen import read_result
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites.bridge import NO_EVALUATION
from benchmarks.table import Column, Table

_ACTORS_IN_A_RANK = 4

_COLUMNS = (
    Column("actors", "actors"),
    Column("median", "a second"),
    Column("spread", "spread", "{:.0%}"),
    Column("speed_up", "vs one", "{:.2f}×"),
    Column("over_one_rank", "vs one rank", "{:.0%}"),
)


def _peak(plan: Plan, cores: int) -> float:
    return plan.measure_fma_peak(cores)[0] / 1e9


def _rate(plan: Plan, config: str, actors: int) -> float:
    overrides = [f"actors.count={actors}", *NO_EVALUATION]
    return plan.hogpen.run_for(plan.seconds, config, overrides).steps_per_second


def _rate_of_ranks(plan: Plan, ranks: int, actors: int) -> float:
    with tempfile.TemporaryDirectory(prefix="hogpen-benchmark-") as scratch:
        folder = Path(scratch, "run")

        def rank(index: int) -> None:
            place = [
                f"RANK={index}",
                f"LOCAL_RANK={index}",
                f"WORLD_SIZE={ranks}",
                f"LOCAL_WORLD_SIZE={ranks}",
            ]
            settings = [
                f"actors.count={actors}",
                f"ranks.rendezvous=file://{scratch}/store",
                "stop.steps=none",
                f"stop.seconds={plan.seconds}",
            ]
            run = [plan.hogpen.program, "run", "configs/catch.yaml", *settings, *NO_EVALUATION]
            command = ["env", "GLOO_SOCKET_IFNAME=lo", *place, *run, "--out", folder]
            child.run(command, plan.seconds + child.STARTUP_SECONDS)

        with ThreadPoolExecutor(ranks) as pool:
            list(pool.map(rank, range(ranks)))
        return read_result(folder, 0).steps_per_second


def run(plan: Plan) -> Table:
    kinds: dict[str, Callable[[int], float]] = {
        "FMA peak, GFLOP": partial(_peak, plan),
        "backprop": partial(_rate, plan, "backprop"),
        "catch, hogwild": partial(_rate, plan, "catch"),
    }
    counts = sorted({1, *plan.processes})
    group = {(kind, count): Series(kind) for kind in kinds for count in counts}
    ranks = max(2, counts[-1] // _ACTORS_IN_A_RANK)
    each = max(1, counts[-1] // ranks)
    split = Series(f"catch, {ranks} ranks")
    for _ in range(plan.repeats):
        for (kind, count), series in group.items():
            series.take(partial(kinds[kind], count))
        split.take(partial(_rate_of_ranks, plan, ranks, each))
    rows = [
        series.cells() | {"actors": count, "speed_up": ratio(series.median, group[kind, 1].median)}
        for (kind, count), series in group.items()
    ]
    whole = group["catch, hogwild", counts[-1]].median
    rows.append(
        split.cells() | {"actors": ranks * each, "over_one_rank": ratio(split.median, whole)}
    )
    return Table("scaling: forked actors under the fused engine", _COLUMNS, rows)
