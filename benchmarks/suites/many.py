"""Many seeds in one launch, against JAX's `vmap`, and many trials in one search."""

import dataclasses
import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import child
from benchmarks.peers.network_workloads import workloads
from benchmarks.plan import Plan
from benchmarks.suites.networks import overrides
from benchmarks.table import Column, Table, collect

_TIMEOUT_SECONDS = 1800
# A word of the workload's name, a precision, its seeds, and the steps of each.
_AGAINST_JAX = (
    ("32 x 128 steps", "bfloat16", 256, "20M"),
    ("SAC 256, 256", "float32", 32, "10k"),
    ("SAC 256, 256", "bfloat16", 32, "20k"),
)
_CARTPOLE = ("env=cartpole", "stop={mean_return: 475, steps: 1M}")

_COLUMNS = (
    Column("seconds", "seconds", "{:.1f}"),
    Column("steps_per_second", "steps/s in all"),
    Column("while_training", "while training"),
    Column("peer", "JAX's"),
    Column("over_peer", "vs JAX", "{:.2f}×"),
    Column("return", "median return", "{:.4g}"),
    Column("peer_return", "JAX's", "{:.4g}"),
    Column("solved", "solved"),
)


def _launch(plan: Plan, settings: list[str], seeds: int) -> dict[str, Any]:
    seconds, results = plan.hogpen.run_many(settings, range(seeds), _TIMEOUT_SECONDS)
    starts = [each["startup_seconds"] for each in results]
    ends = [each["startup_seconds"] + each["seconds"] for each in results]
    return {
        "seconds": seconds,
        "steps_per_second": sum(each["steps"] for each in results) / seconds,
        "while_training": sum(each["steps"] for each in results) / (max(ends) - min(starts)),
        "return": statistics.median(each["mean_return_100"] or 0 for each in results),
        "solved": sum(each["reason"] == "stop.mean_return" for each in results),
    }


def _against_jax(plan: Plan, word: str, precision: str, seeds: int, steps: str) -> dict[str, Any]:
    work = dataclasses.replace(workloads(1, [word])[0], precision=precision)
    command = child.python_module("peers.jax_seeds", plan.seconds, seeds, word, precision)
    peer = json.loads(child.run(command, _TIMEOUT_SECONDS).splitlines()[-1])
    _launch(plan, [*overrides(work), "stop.steps=1"], seeds)  # It compiles the kernels.
    row = _launch(plan, [*overrides(work), f"stop.steps={steps}"], seeds)
    return row | {
        "name": f"{seeds} seeds of {work.name.removesuffix(', float32')}, {precision}",
        "peer": peer["steps_per_second"],
        "over_peer": row["while_training"] / peer["steps_per_second"],
        "peer_return": peer["return"],
    }


def seeds_at_once(plan: Plan) -> Table:
    rows = collect(_against_jax(plan, *case) for case in _AGAINST_JAX if plan.machine.gpu)
    seeds = 1000 if plan.machine.gpu else 50 * plan.machine.cores
    # These runs do not all start at once.
    own = {"name": f"{seeds} seeds of cartpole", "while_training": None}
    rows.append(_launch(plan, list(_CARTPOLE), seeds) | own)
    notes = [
        "The rate in all counts start-up and the folders.",
        "JAX's counts only its iterations, so the ratio is of the rate while training.",
    ]
    return Table("many: seeds in one launch", _COLUMNS, rows, notes)


def _search(plan: Plan, name: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="hogpen-benchmark-") as folder:
        began = time.monotonic()
        command = [plan.hogpen.program, "search", f"examples/search/{name}.yaml", "--out", folder]
        child.run(command, _TIMEOUT_SECONDS)
        seconds = time.monotonic() - began
        found = json.loads(Path(folder, "search.json").read_text())
    fresh = {each["number"]: each["figure"] for each in found["confirmations"]}
    return {
        "name": name,
        "seconds": seconds,
        "trials": len(found["trials"]),
        "runs": sum(len(each["runs"]) for each in found["trials"]),
        "winner": fresh[found["winner"]],
        "defaults": fresh[0],
    }


def searches(plan: Plan) -> Table:
    columns = (
        Column("seconds", "seconds", "{:.1f}"),
        Column("trials", "trials"),
        Column("runs", "their runs"),
        Column("winner", "the winner", "{:.4g}"),
        Column("defaults", "the defaults", "{:.4g}"),
    )
    names = plan.configs or (["pendulum", "bricks"] if plan.machine.gpu else ["pendulum"])
    rows = collect(_search(plan, name) for name in names)
    return Table("search: examples/search, with mean returns on fresh seeds", columns, rows)
