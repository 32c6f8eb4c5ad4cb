"""What every suite is given."""

from dataclasses import dataclass
from pathlib import Path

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
