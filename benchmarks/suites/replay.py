"""How fast runs learn from replay: against peers on a CPU, on a GPU, and on a crowded machine."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import child
from benchmarks.peers.install import python_of
from benchmarks.plan import Plan
from benchmarks.series import Series, ratio
from benchmarks.table import Column, Table

_TIMEOUT_SECONDS = 1800
_PEERS = {"Stable-Baselines3": "sb3", "SBX": "sbx", "rl-tools": "rltools"}
_SHARED = (Column("spread", "spread", "{:.0%}"), Column("returns", "return of each", "{}"))


def against_peers(plan: Plan) -> Table:
    returns: dict[str, list[str]] = defaultdict(list)

    def seconds(name: str, seed: int) -> float:
        if peer := _PEERS.get(name):
            command = [python_of(peer), "-m", "benchmarks.peers.sac", peer, seed]
            found = json.loads(child.run(command, _TIMEOUT_SECONDS).splitlines()[-1])
        else:
            result = plan.hogpen.run("pendulum_sac", [f"seed={seed}"], _TIMEOUT_SECONDS)
            whole.samples.append(result.wall_seconds)
            training = result.steps / result.steps_per_second
            found = {"seconds": training, "return": result.mean_return}
        returns[name].append(f"{found['return']:.0f}")
        return float(found["seconds"])

    peers = [name for name in _PEERS if not plan.configs or name in plan.configs]
    group, whole = [Series(name) for name in (*peers, "hogpen")], Series("Its whole command")
    for seed in range(1, plan.seeds + 1):
        for series in group:
            series.take(partial(seconds, series.name, seed))
    rows = [
        each.cells()
        | {"returns": "; ".join(returns[each.name]), "sooner": ratio(group[0].median, each.median)}
        for each in (*group, whole)
    ]
    columns = (Column("median", "s", "{:.2f}"), *_SHARED, Column("sooner", "sooner", "{:.1f}×"))
    note = "Times are of training alone, and leave out rl-tools' compiler."
    return Table("sac_peers: configs/pendulum_sac.yaml", columns, rows, [note])


def updates(plan: Plan) -> Table:
    returns: dict[str, list[str]] = defaultdict(list)

    def rate(device: str, seed: int) -> float:
        # Each step has one update.
        learn = "learn={algorithm: sac, bins: 1, policy_delay: 1, replay: {start: 0}}"
        task = ["env=pendulum", "model=mlp_wide", learn, "eval.every=none"]
        timed = [f"device={device}", f"seed={seed}", f"stop.seconds={plan.seconds}"]
        result = plan.hogpen.run(None, [*task, *timed], _TIMEOUT_SECONDS)
        returns[device].append(f"{result.mean_return:.0f}")
        return result.steps_per_second

    group = [Series(device) for device in (("cpu", "cuda") if plan.machine.gpu else ("cpu",))]
    for seed in range(1, plan.repeats + 1):
        for series in group:
            series.take(partial(rate, series.name, seed))
    rows = [each.cells() | {"returns": "; ".join(returns[each.name])} for each in group]
    title = "sac_updates: Pendulum, with two layers of 256 and batches of 256"
    return Table(title, (Column("median", "updates/s"), *_SHARED), rows)


def crowded(plan: Plan) -> Table:
    def rate(runs: int, actors: str) -> float:
        def one(seed: int) -> float:
            task = ["env=catch", "learn={algorithm: dqn, replay: {start: 100}}", "device=cpu"]
            short = "eval={every: none, final_episodes: 1}"
            settings = [*task, short, f"actors.count={actors}", f"seed={seed}"]
            return plan.hogpen.run_for(plan.seconds, None, settings).steps_per_second

        with ThreadPoolExecutor(runs) as pool:
            return min(pool.map(one, range(runs)))

    group = {
        (runs, actors): Series(f"{runs} at a time, actors.count={actors}")
        for runs in (1, max(2, plan.machine.cores // 2))
        for actors in ("auto", "1")
    }
    for _ in range(plan.repeats):
        for settings, series in group.items():
            series.take(partial(rate, *settings))
    columns = (Column("median", "steps/s of the slowest"), _SHARED[0])
    rows = [series.cells() for series in group.values()]
    return Table("crowded: runs of DQN on Catch, side by side", columns, rows)
