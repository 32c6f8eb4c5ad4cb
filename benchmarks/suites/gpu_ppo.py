"""PPO with whole iterations on a GPU: against JAX on CartPole, and on bricks and Pong."""

import json
import statistics
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import child, plots
from benchmarks.child import MeasurementError
from benchmarks.hogpen import Result
from benchmarks.peers.cartpole_workloads import WORKLOADS, Workload
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.suites import scores
from benchmarks.suites.learn import summary
from benchmarks.table import Column, Table

_TIMEOUT_SECONDS = 600
# A run that is timed is scored only at its end.
_UNSCORED = ("eval.every=none", "stop.mean_return=none")
PONG = ("ALE/Pong-v5", '{"repeat_action_probability": 0}')

_COLUMNS = (
    Column("median", "steps/s"),
    Column("spread", "spread", "{:.0%}"),
    Column("returns", "return of each", "{}"),
    Column("over_peer", "vs JAX", "{:.2f}×"),
    Column("share_of_limit", "of limit", "{:.1%}"),
    Column("seeds", "seeds"),
    Column("solved", "solved"),
    Column("median_seconds", "median s", "{:.2f}"),
    Column("worst_seconds", "worst s", "{:.2f}"),
    Column("median_steps", "median steps"),
)


def overrides(work: Workload) -> list[str]:
    layers = ", ".join(f"linear: {width}, relu" for width in work.hidden)
    sizes = f"total_envs: {work.envs}, rollout: {work.rollout}"
    minibatches = work.envs * work.rollout // work.minibatch
    return [f"model=[{layers}]", f"learn={{{sizes}, minibatches: {minibatches}}}"]


def _listed(returns: Sequence[float | None]) -> str:
    return "; ".join(f"{each:.4g}" for each in returns if each is not None)


def _rate(plan: Plan, name: str, config: str, settings: Sequence[str]) -> dict[str, object]:
    series, results = Series(name), []

    def measure(seed: int) -> float:
        words = ["device=cuda", *_UNSCORED, *settings, f"seed={seed}"]
        results.append(plan.hogpen.run_for(plan.seconds, config, words))
        return results[-1].steps_per_second

    for seed in range(1, plan.repeats + 1):
        series.take(partial(measure, seed))
    return series.cells() | {"returns": _listed([each.mean_return for each in results])}


def _solve(
    plan: Plan, name: str, config: str, target: float, settings: Sequence[str] = ()
) -> dict[str, object]:
    results: list[Result] = []
    try:
        # This fills the kernel cache.
        plan.hogpen.run(config, ["device=cuda", *settings, "stop.steps=1"], _TIMEOUT_SECONDS)
        for seed in range(1, plan.seeds + 1):
            words = ["device=cuda", *settings, f"seed={seed}"]
            results.append(plan.hogpen.run(config, words, _TIMEOUT_SECONDS))
    except MeasurementError as error:
        return {"name": name, "error": str(error)}
    return {"name": name, "seeds": plan.seeds, **summary(results, target)}


def _jax(plan: Plan, name: str) -> dict[str, object]:
    row: dict[str, object] = {"name": f"{name}, JAX"}
    command = child.python_module("peers.jax_ppo", name, "bfloat16", plan.seconds, 1)
    try:
        found: dict[str, object] = json.loads(child.run(command, _TIMEOUT_SECONDS))
    except MeasurementError as error:
        return row | {"error": str(error)}
    return row | found | {"median": found["steps_per_second"], "returns": f"{found['return']:.4g}"}


def _median(row: dict[str, object]) -> float | None:
    median = row.get("median")
    return median if isinstance(median, float) else None


def against_jax(plan: Plan) -> Table:
    if plan.machine.gpu is None:
        return Table("gpu_ppo: skipped, as it needs a GPU", _COLUMNS)
    limits = child.run(child.python_module("limits.card"), child.STARTUP_SECONDS)
    flops, bandwidth = map(float, limits.split())
    rows = []
    for name, work in WORKLOADS.items():
        peer = _jax(plan, name)
        ours = _rate(plan, f"{name}, hogpen", "cartpole_gpu", overrides(work))
        ours["over_peer"] = ratio(_median(ours), _median(peer))
        rows += [
            row | {"share_of_limit": ratio(_median(row), flops / work.flops)}
            for row in (peer, ours)
        ]
    rows.append(_solve(plan, "A, to a return of 475", "cartpole_gpu", 475))
    notes = [
        "Both sides use bfloat16. JAX runs once, and its return is that of training.",
        f"The limit is arithmetic: the card multiplies at {flops / 1e12:.0f} TFLOP/s. "
        f"It copies {bandwidth / 1e12:.1f} TB/s.",
    ]
    return Table("gpu_ppo: PPO on CartPole, on the device", _COLUMNS, rows, notes)


def bricks(plan: Plan) -> Table:
    if plan.machine.gpu is None:
        return Table("bricks: skipped, as it needs a GPU", _COLUMNS)
    cases = {
        "On the device": ("bricks", ()),
        "On the host": ("bricks", ("learn.env_device=cpu",)),
        "On the host, overlapped": ("bricks", ("learn.env_device=cpu", "learn.overlap=true")),
        "GRU, on the device": ("bricks_gru", ()),
    }
    rows = [
        _rate(plan, name, config, settings) | _solve(plan, name, config, 102.6, settings)
        for name, (config, settings) in cases.items()
    ]
    note = "Rates leave evaluations out. Times are of the whole command."
    return Table("bricks: to 95% of the wall", _COLUMNS, rows, [note])


def _of_sweep(name: str, samples: Sequence[Any]) -> dict[str, object]:
    results = [each["result"] for each in samples]
    seconds = [each["wall_seconds"] for each in samples]
    rates = Series(name)
    rates.samples += [each["steps_per_second"] for each in results]
    return rates.cells() | {
        "returns": _listed([each["eval"]["mean_return"] for each in results]),
        "seeds": len(results),
        "solved": sum(each["reason"] == "stop.mean_return" for each in results),
        "seconds": seconds,
        "median_seconds": statistics.median(seconds),
        "worst_seconds": max(seconds),
        "median_steps": statistics.median(each["steps"] for each in results),
    }


def layouts(plan: Plan) -> Table:
    if plan.machine.gpu is None:
        return Table("bricks_layouts: skipped, as it needs a GPU", _COLUMNS)
    for place in ("cuda", "cpu"):
        plan.hogpen.run("bricks", [f"learn.env_device={place}", "stop.steps=1"], _TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory(prefix="hogpen-layouts-") as folder:
        sweep = ["sweep", "configs/sweeps/gpu_bricks.yaml", "seed=1", f"sweep.seeds={plan.seeds}"]
        child.run([plan.hogpen.program, *sweep, "--out", folder], plan.seeds * _TIMEOUT_SECONDS)
        points = json.loads(Path(folder, "sweep.json").read_text())["points"]
    rows = [_of_sweep(point["name"], point["samples"]) for point in points]
    if plan.docs:
        seconds = {
            point["name"]: [each["wall_seconds"] for each in point["samples"]] for point in points
        }
        title = f"Solving bricks on one {plan.machine.gpu} with {plan.machine.cores} cores"
        plots.times(plan.docs / "plots/bricks_layouts.svg", title, seconds)
    return Table("bricks_layouts: to 95% of the wall", _COLUMNS, rows)


def emulator_rate(plan: Plan) -> float:
    loop = child.python_module("baselines.gym_loop", *PONG, 8, plan.machine.cores, plan.seconds)
    return float(child.run(loop, child.STARTUP_SECONDS + plan.seconds).split()[0])


def pong(plan: Plan) -> Table:
    if plan.machine.gpu is None:
        return Table("pong: skipped, as it needs a GPU", _COLUMNS)
    bare = Series("The emulator alone")
    # Before and after, as the machine's speed drifts.
    bare.take(partial(emulator_rate, plan))
    try:
        row = _of_sweep("hogpen", scores.measure(plan, "pong")[1])
    except MeasurementError as error:
        row = {"name": "hogpen", "error": str(error)}
    bare.take(partial(emulator_rate, plan))
    row["share_of_limit"] = ratio(_median(row), bare.median)
    return Table("pong: to a greedy mean return of 18", _COLUMNS, [bare.cells(), row])
