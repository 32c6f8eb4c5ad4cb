"""What every suite is given."""

import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks import child
from benchmarks.hogpen import Hogpen
from benchmarks.machine import Machine


@dataclass(frozen=True)
class Plan:
    machine: Machine
    hogpen: Hogpen
    fma_peak: Path
    bridge_rate: Path
    seconds: float
    repeats: int
    processes: list[int]
    threads: list[int]
    seeds: int
    minutes: float
    # The manual's folder, if its pages and plots are to be written.
    docs: Path | None = None
    configs: tuple[str, ...] = ()
    draw: int = 1

    def measure_fma_peak(self, cores: int) -> tuple[float, str]:
        """The FLOP/s of so many cores at once, and the instruction set that reached them."""
        command = [self.fma_peak, cores, min(self.seconds, 1)]
        peak = json.loads(child.run(command, child.STARTUP_SECONDS))
        return float(peak["flops"]), peak["instruction_set"]
