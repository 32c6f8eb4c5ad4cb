"""The time to a return, beside that of Stable-Baselines3."""

import json
import math
import time
from collections.abc import Sequence

from benchmarks import child
from benchmarks.peers.install import python_of
from benchmarks.series import Series, ratio
from benchmarks.table import Column

COLUMNS = (
    Column("target", "return", "{:g}"),
    Column("solved", "seeds that reach it"),
    Column("median", "median s", "{:.2f}"),
    Column("peer", "Stable-Baselines3, median s", "{:.1f}"),
    Column("sooner", "sooner", "{:.1f}×"),
)


def peer_solves(
    packages: str, script: str, task: Sequence[str | float], seconds: int, seed: int
) -> float:
    """The seconds from the launch of a script of benchmarks/peers, or infinity if it runs out."""
    command = [python_of(packages), "-m", f"benchmarks.peers.{script}"]
    launched_at = time.time()
    printed = child.run([*command, *task, seconds, seed], 2 * seconds)
    return float(json.loads(printed.splitlines()[-1])["solved_at"] or math.inf) - launched_at


def row(ours: Series, peer: Series, target: float) -> dict[str, object]:
    return ours.cells() | {
        "target": target,
        "solved": sum(map(math.isfinite, ours.samples)),
        "peer": peer.median,
        "peer_samples": peer.samples,
        "sooner": ratio(peer.median, ours.median),
        "error": ours.error or peer.error,
    }
