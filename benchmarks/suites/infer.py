"""The infer workload on a GPU: the Python loops against hogpen, and each against the bus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks import child, workloads
from benchmarks.child import MeasurementError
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


_EAGER_LOOPS = (
    ("Python, default stream", "default_stream", False),
    ("Python, resident", "resident", True),
    ("Python, stream per thread", "stream_per_thread", False),
)
_TUNED = Case("Python, tuned", 8, "tuned")
_HOGPEN = (Case("hogpen streams", 8, "actors.layout=streams"),)

_COLUMNS = (
    Column("actors", "actors"),
    Column("median", "frames/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("over_python", "vs Python", "{:.2f}×"),
    Column("over_tuned", "vs tuned", "{:.2f}×"),
    Column("share_of_limit", "of limit", "{:.0%}"),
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


def _hogpen(plan: Plan, case: Case, notes: list[str]) -> float:
    overrides = ["device=cuda", *case.setting.split(), f"actors.count={case.actors}"]
    result = plan.hogpen.run_for(plan.seconds, "infer", overrides)
    note = f"{case.name}: engine {result.engine}, precision {result.precision}."
    if note not in notes:
        notes.append(note)
    return result.steps_per_second


def _limit() -> float:
    bytes_per_second = float(child.run(child.python_module("limits.bus"), child.STARTUP_SECONDS))
    return bytes_per_second / workloads.FRAME_BYTES


def rows(series: dict[Case, Series], limit: Series) -> list[dict[str, object]]:
    best_python = max(
        (each.median or 0 for case, each in series.items() if case.setting == "stream_per_thread"),
        default=None,
    )
    measured = [
        each.cells()
        | {
            "actors": case.actors,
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
    notes = ['"vs Python" compares with the best stream-per-thread loop.']
    # In rounds, so that a drift in the machine's speed falls on all rows alike.
    for _ in range(plan.repeats):
        python_round(python, plan.seconds)
        for case, series in hogpen.items():
            series.take(partial(_hogpen, plan, case, notes))
        limit.take(_limit)
    if limit.median:
        gigabytes = limit.median * workloads.FRAME_BYTES / 1e9
        notes.append(f"The bus carries {gigabytes:.1f} GB/s from pinned memory.")
    title = f"infer: batches of {workloads.INFER_BATCH} frames of {workloads.FRAME_BYTES:,} bytes"
    return Table(title, _COLUMNS, rows(python | hogpen, limit), notes)
