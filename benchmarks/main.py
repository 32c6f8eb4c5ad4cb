"""Runs hogpen beside the Python baselines and the machine's limits, and prints the ratios."""

import argparse
import dataclasses
import json
import math
import signal
import subprocess
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from benchmarks import machine
from benchmarks.child import ROOT
from benchmarks.hogpen import Hogpen
from benchmarks.plan import Plan
from benchmarks.suites import (
    ablations,
    backprop,
    bridge,
    compiled,
    defaults,
    endurance,
    gpu_ppo,
    hindsight,
    infer,
    learn,
    many,
    memory,
    networks,
    peers,
    ppo,
    ppo_speed,
    published,
    ranks,
    replay,
    research,
    scaling,
    scores,
    train,
    worlds,
)
from benchmarks.table import Table

_SUITES: dict[str, Callable[[Plan], Table]] = {
    "backprop": backprop.run,
    "infer": infer.run,
    "train": train.run,
    "memory": memory.run,
    "learn": learn.run,
    "bridge": bridge.run,
    "scaling": scaling.run,
    "endurance": endurance.run,
    "solve": peers.solve,
    "images": peers.images,
    "scores": scores.run,
    "ppo_scores": ppo.scores,
    "ppo_defaults": ppo.defaults,
    "defaults": defaults.against_tuned,
    "atari_defaults": defaults.atari,
    "ppo_peer": ppo_speed.against_peer,
    "ppo_cores": ppo_speed.on_cores,
    "ppo_networks": ppo.networks,
    "recurrent_peer": ppo_speed.against_recurrent_peer,
    "gpu_ppo": gpu_ppo.against_jax,
    "networks": networks.against_jax,
    "bricks": gpu_ppo.bricks,
    "bricks_layouts": gpu_ppo.layouts,
    "pong": gpu_ppo.pong,
    "sac_peers": replay.against_peers,
    "sac_updates": replay.updates,
    "hindsight": hindsight.against_peer,
    "ablations": ablations.run,
    "published": published.run,
    "many": many.seeds_at_once,
    "search": many.searches,
    "own_loss": research.own_loss,
    "own_learner": research.own_learner,
    "crowded": replay.crowded,
    "compiled": compiled.rates,
    "compiled_solve": compiled.solve,
    "worlds": worlds.run,
    "ranks": ranks.run,
}
# These take long, or install packages.
_ONLY_BY_NAME = tuple(_SUITES)[tuple(_SUITES).index("endurance") :]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'expected a whole number above 0, got "{text}"')
    return int(text)


def _counts(text: str) -> list[int]:
    return sorted({_count(word) for word in text.split(",")})


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    add = parser.add_argument
    add(
        "suites",
        nargs="*",
        metavar="SUITE",
        help=f"{', '.join(_SUITES)} (default: those before endurance)",
    )
    add("--seconds", type=float, default=5.0, metavar="S", help="of each timed run (default: 5)")
    add("--repeats", type=_count, default=3, metavar="N", help="runs of each row (default: 3)")
    add(
        "--processes",
        type=_counts,
        metavar="N,N",
        help="of backprop, scaling and ppo_cores; memory and bridge use the most "
        "(default: 1, and one per usable core)",
    )
    add(
        "--threads",
        type=_counts,
        default=[1, 2, 4, 8],
        metavar="N,N",
        help="of infer's eager Python loops (default: 1,2,4,8)",
    )
    add(
        "--seeds",
        type=_count,
        default=10,
        metavar="N",
        help="of the suites that learn (default: 10)",
    )
    add("--minutes", type=_count, default=1, metavar="N", help="of endurance (default: 1)")
    add("--draw", type=_count, default=1, metavar="SEED", help="of networks' drawn workloads")
    add(
        "--configs",
        metavar="NAME,NAME",
        default="",
        help="of scores, defaults and search, the classes of compiled, the peers of sac_peers, the "
        "algorithms of hindsight, those or the environments of ablations, or words in the names of "
        "the rows of networks and published (default: all)",
    )
    add(
        "--docs",
        action="store_true",
        help="have scores, solve, pong and bricks_layouts write their page and plots in docs/",
    )
    add("--json", type=Path, metavar="FILE", help="also write the results, with every sample")
    add("--hogpen", type=Path, metavar="FILE", help="measure this program, not the one here")
    options = parser.parse_intermixed_args(arguments)
    for name in options.suites:
        if name not in _SUITES:
            parser.error(f'unknown suite "{name}"; expected one of {", ".join(_SUITES)}')
    if not 0 < options.seconds < math.inf:
        parser.error(f"--seconds is {options.seconds:g}; expected a number above 0")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"--json is {options.json}; expected a file in a folder that exists")
    if options.hogpen and not options.hogpen.is_file():
        parser.error(f"--hogpen is {options.hogpen}, which is not a file")
    return options


def _build(targets: list[str]) -> Path:
    """Returns the folder that holds the programs. A bundle has them ready, and has no Bazel."""
    bazel = ROOT / "tools/bazel"
    if not bazel.exists():
        return ROOT
    if subprocess.call([str(bazel), "build", *targets], cwd=ROOT):
        sys.exit(f"benchmarks/run: cannot build {' '.join(targets)}")
    return (ROOT / "bazel-bin").resolve()


def _plan(options: argparse.Namespace) -> Plan:
    targets = ["//benchmarks:fma_peak", "//benchmarks:bridge_rate"]
    programs = _build(targets if options.hogpen else [*targets, "//:hogpen"])
    here = machine.describe()
    return Plan(
        machine=here,
        hogpen=Hogpen((options.hogpen or programs / "hogpen").absolute()),
        fma_peak=programs / "benchmarks/fma_peak",
        bridge_rate=programs / "benchmarks/bridge_rate",
        seconds=options.seconds,
        repeats=options.repeats,
        processes=options.processes or sorted({1, here.cores}),
        threads=options.threads,
        seeds=options.seeds,
        minutes=options.minutes,
        draw=options.draw,
        docs=ROOT / "docs" if options.docs else None,
        configs=tuple(filter(None, options.configs.split(","))),
    )


def _torch_version() -> str:
    try:
        return metadata.version("torch")
    except metadata.PackageNotFoundError:
        sys.exit(f"benchmarks/run: {sys.executable} has no PyTorch; name one in HOGPEN_PYTHON")


def _run(options: argparse.Namespace) -> int:
    torch_version = _torch_version()
    plan = _plan(options)
    print(f"{plan.machine}, PyTorch {torch_version}")
    print(f"Rates are medians of {plan.repeats} × {plan.seconds:g} s, after warm-up.", flush=True)
    suites: dict[str, object] = {}
    report = {
        "format": 1,
        "machine": {**dataclasses.asdict(plan.machine), "torch": torch_version},
        "seconds": plan.seconds,
        "repeats": plan.repeats,
        "suites": suites,
    }
    failed = False
    for name in dict.fromkeys(
        options.suites or (each for each in _SUITES if each not in _ONLY_BY_NAME)
    ):
        table = _SUITES[name](plan)
        print(f"\n{table}", flush=True)
        failed |= bool(table.failures)
        suites[name] = {"title": table.title, "rows": table.rows, "notes": table.notes}
        # After every suite, so that an interrupted run keeps what it has measured.
        if options.json:
            options.json.write_text(json.dumps(report, indent=2) + "\n")
    return 1 if failed else 0


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    # Exiting by an exception ends the measurement in progress, which no terminal's signal reaches.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    return _run(options)
