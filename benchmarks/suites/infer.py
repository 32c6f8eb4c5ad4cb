"""The infer workload on a GPU: the Python loops against hogpen, and each against the bus."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks import child, workloads
from benchmarks.child import MeasurementError
from benchmarks.hogpen import Result
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.table import Column, Table


@dataclass(frozen=True)
class Case:
    name: str
    actors: int
    # For Python, a key of baselines.infer_loops.LOOPS. For hogpen, overrides of configs/infer.yaml.
    setting: str
    # The bus does not bound frames that are already on the GPU.
    resident: bool = False
    batch: int = workloads.INFER_BATCH


_EAGER_LOOPS = (
    ("Python, default stream", "default_stream", False),
    ("Python, resident", "resident", True),
    ("Python, stream per thread", "stream_per_thread", False),
)
_TUNED = Case("Python, tuned", 8, "tuned")
_NEWEST_FRAME = "actors.layout=server infer.newest_frame=true"
_HOGPEN = (
    Case("hogpen streams", 8, "actors.layout=streams"),
    Case("hogpen server", 8, "actors.layout=server"),
    Case("hogpen async", 8, "actors.layout=async"),
    Case("hogpen processes", 4, "actors.layout=processes"),
    Case("hogpen server, newest frame", 8, _NEWEST_FRAME),
    Case("hogpen server, newest frame", 12, _NEWEST_FRAME),
    Case("hogpen streams, resident", 4, "actors.layout=streams", resident=True, batch=960),
    Case("hogpen streams, resident", 3, "actors.layout=streams", resident=True, batch=4224),
    Case("hogpen round trip", 1, "actors.layout=streams"),
)

_COLUMNS = (
    Column("actors", "actors"),
    Column("batch", "batch"),
    Column("median", "frames/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("over_python", "vs Python", "{:.2f}×"),
    Column("over_tuned", "vs tuned", "{:.2f}×"),
    Column("share_of_limit", "of limit", "{:.0%}"),
    Column("p50", "p50 µs"),
    Column("p99", "p99 µs"),
)


def python_cases(threads: Sequence[int]) -> list[Case]:
    eager = [
        Case(name, count, loop, resident)
        for name, loop, resident in _EAGER_LOOPS
        for count in threads
    ]
    return [*eager, _TUNED]


def python_round(series: dict[Case, Series], seconds: float) -> None:
    """Takes a sample of each case. They share a process, as starting CUDA takes seconds."""
    pending = [case for case in series if not series[case].error]
    # Every pass measures all that is pending, or gives up on one loop.
    while pending:
        loops = [f"{case.setting}:{case.actors}" for case in pending]
        command = child.python_module("baselines.infer", seconds, *loops)
        try:
            output = child.run(command, len(loops) * (seconds + 2) + child.STARTUP_SECONDS)
            failure = "it printed no rate"
        except MeasurementError as error:
            output, failure = error.output, str(error)
        for rate in output.split():
            series[pending.pop(0)].samples.append(float(rate))
        # A CUDA error spoils its process, so the other loops go on in a new one.
        broken = [case for case in pending if case.setting == pending[0].setting]
        for case in broken:
            series[case].error = failure if case == broken[0] else "failed with fewer threads"
            pending.remove(case)


def _hogpen(plan: Plan, case: Case, results: list[Result]) -> float:
    overrides = [
        "device=cuda",
        *case.setting.split(),
        f"actors.count={case.actors}",
        f"infer.batch={case.batch}",
        f"infer.resident={case.resident}",
    ]
    results.append(plan.hogpen.run_for(plan.seconds, "infer", overrides))
    return results[-1].steps_per_second


def _latencies(results: Sequence[Result]) -> dict[str, float]:
    timed = [result.latency_us for result in results if result.latency_us]
    return {key: statistics.median(each[key] for each in timed) for key in ("p50", "p99") if timed}


def _limit() -> float:
    bytes_per_second = float(child.run(child.python_module("limits.bus"), child.STARTUP_SECONDS))
    return bytes_per_second / workloads.FRAME_BYTES


def rows(
    series: dict[Case, Series], limit: Series, results: dict[Case, list[Result]]
) -> list[dict[str, object]]:
    best_python = max(
        (each.median or 0 for case, each in series.items() if case.setting == "stream_per_thread"),
        default=None,
    )
    measured = [
        each.cells()
        | _latencies(results.get(case, []))
        | {
            "actors": case.actors,
            "batch": case.batch,
            "over_python": ratio(each.median, best_python),
            "over_tuned": ratio(each.median, series[_TUNED].median),
            "share_of_limit": None if case.resident else ratio(each.median, limit.median),
        }
        for case, each in series.items()
    ]
    return [*measured, limit.cells()]


def run(plan: Plan) -> Table:
    if plan.machine.gpu is None:
        return Table("infer: skipped, as it needs a GPU", _COLUMNS)
    python = {case: Series(case.name) for case in python_cases(plan.threads)}
    hogpen = {case: Series(case.name) for case in _HOGPEN}
    limit = Series("Bus limit")
    results: dict[Case, list[Result]] = {case: [] for case in _HOGPEN}
    # In rounds, so that a drift in the machine's speed falls on all rows alike.
    for _ in range(plan.repeats):
        python_round(python, plan.seconds)
        for case, series in hogpen.items():
            series.take(partial(_hogpen, plan, case, results[case]))
        limit.take(_limit)
    used = {(each.engine, each.precision) for runs in results.values() for each in runs}
    notes = [
        '"vs Python" compares with the best stream-per-thread loop.',
        '"of limit" is of the bus carrying whole stacks, which the newest frame alone can exceed.',
        "p50 and p99 are of one batch, from submitting it to having its actions.",
        *(f"hogpen: engine {engine}, precision {precision}." for engine, precision in used),
    ]
    if limit.median:
        gigabytes = limit.median * workloads.FRAME_BYTES / 1e9
        notes.append(f"The bus carries {gigabytes:.1f} GB/s from pinned memory.")
    title = f"infer: frames of {workloads.FRAME_BYTES:,} bytes"
    return Table(title, _COLUMNS, rows(python | hogpen, limit, results), notes)
