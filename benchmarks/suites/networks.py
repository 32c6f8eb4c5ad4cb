"""Many networks and algorithms on a GPU, against whole iterations under one jax.jit."""

import contextlib
import json
import statistics
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks import child
from benchmarks.child import MeasurementError
from benchmarks.peers.network_workloads import BURN_IN, SEQUENCE, Workload, workloads
from benchmarks.plan import Plan
from benchmarks.table import Column, Table, collect

_TIMEOUT_SECONDS = 1800

_COLUMNS = (
    Column("peer", "JAX, steps/s"),
    Column("steps_per_second", "hogpen"),
    Column("over_peer", "vs JAX", "{:.2f}×"),
    Column("share_of_limit", "of limit", "{:.1%}"),
    Column("peer_return", "JAX's return", "{:.4g}"),
    Column("return", "hogpen's", "{:.4g}"),
)


def overrides(work: Workload) -> list[str]:
    """The peer's settings."""
    learn: dict[str, Any] = {
        "algorithm": work.algorithm,
        "precision": work.precision,
        "total_envs": work.envs,
        "learning_rate": work.learning_rate,
        "normalize": {"observations": False, "rewards": False},
    }
    if work.algorithm == "ppo":
        learn |= {"rollout": work.rollout, "minibatches": work.minibatches, "epochs": work.epochs}
        learn |= {"value_network": "shared", "entropy_weight": 0.001}
        learn |= {"reward_scale": 0.05 if work.env == "cartpole" else 1}
    else:
        learn["replay"] = {"batch": work.batch, "updates_per_step": work.updates / work.envs}
        learn["replay"] |= {"start": work.envs, "size": 200_000}
    if work.algorithm == "sac":
        learn |= {"policy_delay": 1, "tau": 0.005}
    if work.algorithm == "dqn":
        learn |= {"duelling": False, "target_every": 50 * work.envs // work.updates}
    if work.recurrent:
        learn["sequence"] = work.rollout if work.algorithm == "ppo" else SEQUENCE
    if work.recurrent and work.algorithm != "ppo":
        learn["replay"]["burn_in"] = BURN_IN
    words = [f"env={work.env}", f"model={json.dumps(work.layers)}", f"learn={json.dumps(learn)}"]
    return [*words, "device=cuda", "eval={every: none, final_episodes: 1}", "checkpoint.keep=0"]


def _compile(plan: Plan, work: Workload) -> None:
    # The timed run reports a failure.
    with contextlib.suppress(MeasurementError):
        plan.hogpen.run(None, [*overrides(work), "stop.steps=1"], _TIMEOUT_SECONDS)


def _row(plan: Plan, work: Workload, peer: Any, limit: float) -> dict[str, Any]:
    row = {"name": work.name, "peer": peer["steps_per_second"], "peer_return": peer["return"]}
    try:
        result = plan.hogpen.run_for(plan.seconds, None, overrides(work))
    except MeasurementError as error:
        return row | {"error": str(error)}
    return row | {
        "steps_per_second": result.steps_per_second,
        "over_peer": result.steps_per_second / peer["steps_per_second"],
        "share_of_limit": result.steps_per_second * work.flops / limit,
        "return": result.training_return,
    }


def against_jax(plan: Plan) -> Table:
    if plan.machine.gpu is None:
        return Table("networks: skipped, as it needs a GPU", _COLUMNS)
    works = workloads(plan.draw, plan.configs)
    limit = float(child.run(child.python_module("limits.card"), child.STARTUP_SECONDS).split()[0])
    command = child.python_module("peers.jax_networks", plan.draw, plan.seconds, *plan.configs)
    lines = child.run(command, _TIMEOUT_SECONDS).splitlines()
    peers = {peer["name"]: peer for peer in map(json.loads, lines)}
    with ThreadPoolExecutor(max(1, plan.machine.cores // 2)) as pool:
        list(pool.map(lambda work: _compile(plan, work), works))
    rows = collect(_row(plan, work, peers[work.name], limit) for work in works)
    rows.sort(key=lambda row: row.get("over_peer", 0))
    ratios = [row["over_peer"] for row in rows if "over_peer" in row]
    notes = [
        f"Single runs, the worst first, with seed {plan.draw} for the drawn ones.",
        "Returns are of training.",
        f"The limit is arithmetic: the card multiplies at {limit / 1e12:.0f} TFLOP/s.",
    ]
    if ratios:
        notes.append(f"The geometric mean is {statistics.geometric_mean(ratios):.2f} times JAX.")
    return Table("networks: any network and algorithm, on the device", _COLUMNS, rows, notes)
