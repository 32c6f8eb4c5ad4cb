"""Runs `hogpen run` and reads the folder that it writes."""

import json
import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import child
from benchmarks.child import MeasurementError


@dataclass(frozen=True)
class Result:
    steps: int
    steps_per_second: float
    engine: str
    precision: str | None
    mean_return: float | None
    # Of the whole process, start-up and the final evaluation included.
    wall_seconds: float
    # In microseconds, by percentile: "p50" and "p99".
    latency_us: dict[str, float] = field(default_factory=dict)
    # Of the last 100 training episodes.
    training_return: float | None = None
    # The periodic evaluations: seconds since the launch, and the mean return.
    curve: tuple[tuple[float, float], ...] = ()
    # The mean of the ranks' averagings, of their weights or of a gradient.
    averaging_seconds: float | None = None
    # Over the second half of the reports. In the first, the evaluation's worker is still starting.
    settled_steps_per_second: float | None = None

    def seconds_to(self, goal: float) -> float:
        """`wall_seconds` if the final evaluation reached that mean return, and else infinity."""
        reached = self.mean_return is not None and self.mean_return >= goal
        return self.wall_seconds if reached else math.inf


def page_data(page: Path) -> Any:
    """What a report shows."""
    return json.loads(page.read_text("utf-8").split('id="data">')[1].split("</script>")[0])


def _curve(folder: Path, startup: float) -> tuple[tuple[float, float], ...]:
    page = folder / "report.html"
    points = page_data(page)["curve"] if page.exists() else []
    return tuple((startup + at["seconds"], at["mean_return"]) for at in points)


def _settled_rate(folder: Path) -> float | None:
    metrics = folder / "metrics.jsonl"
    lines = metrics.read_text().splitlines() if metrics.exists() else []
    if len(lines) < 3:
        return None
    middle, last = json.loads(lines[(len(lines) - 1) // 2]), json.loads(lines[-1])
    return float((last["steps"] - middle["steps"]) / (last["seconds"] - middle["seconds"]))


def read_result(folder: Path, wall_seconds: float) -> Result:
    try:
        result = json.loads((folder / "result.json").read_text())
        if result["status"] != "finished":
            raise MeasurementError(f'the status is "{result["status"]}"; expected "finished"')
        averaging = result.get("averaging")
        return Result(
            steps=int(result["steps"]),
            steps_per_second=float(result["steps_per_second"]),
            engine=result["engine"],
            precision=result.get("precision"),
            mean_return=(result.get("eval") or {}).get("mean_return"),
            wall_seconds=wall_seconds,
            latency_us=result.get("latency_us") or {},
            training_return=result.get("mean_return_100"),
            curve=_curve(folder, result.get("startup_seconds", 0)),
            averaging_seconds=averaging["seconds"] / averaging["count"] if averaging else None,
            settled_steps_per_second=_settled_rate(folder),
        )
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise MeasurementError(f"cannot read the run's folder: {error!r}") from error


@dataclass(frozen=True)
class Hogpen:
    program: Path
    # The one that has the environments' packages.
    python: Path = Path(sys.executable)

    def run(
        self,
        config: str | Path | None,
        overrides: Sequence[str],
        timeout: float,
        watch: Callable[[int], None] | None = None,
    ) -> Result:
        """Runs a file, configs/`config`.yaml or the overrides alone, until it stops by itself."""
        with tempfile.TemporaryDirectory(prefix="hogpen-benchmark-") as folder:
            bare = Path(folder) / "bare.yaml"
            bare.write_text("task: learn\n")
            file = f"configs/{config}.yaml" if isinstance(config, str) else config or bare
            command = [self.program, "run", file, *overrides, "--out", folder]
            start = time.monotonic()
            child.run(command, timeout, watch, self.python)
            return read_result(Path(folder), time.monotonic() - start)

    def run_many(
        self, overrides: Sequence[str], seeds: Iterable[int], timeout: float
    ) -> tuple[float, list[dict[str, Any]]]:
        """As hogpen.train_many does. Returns the whole command's seconds, and each result.json."""
        with tempfile.TemporaryDirectory(prefix="hogpen-benchmark-") as scratch:
            config, listed = Path(scratch, "bare.yaml"), Path(scratch, "runs.json")
            config.write_text("task: learn\n")
            folders = [Path(scratch, str(seed)) for seed in seeds]
            runs = [{"folder": str(at), "seed": int(at.name), "overrides": []} for at in folders]
            listed.write_text(json.dumps(runs))
            began = time.monotonic()
            command = [self.program, "run", config, *overrides, "--caller-runs", listed]
            child.run(command, timeout, python=self.python)
            seconds = time.monotonic() - began
            results = [json.loads((at / "result.json").read_text()) for at in folders]
        if failed := [each["reason"] for each in results if each["status"] == "failed"]:
            raise MeasurementError(failed[0])
        return seconds, results

    def run_for(
        self,
        seconds: float,
        config: str | None,
        overrides: Sequence[str],
        watch: Callable[[int], None] | None = None,
    ) -> Result:
        timed = [*overrides, "stop.steps=none", f"stop.seconds={seconds}"]
        return self.run(config, timed, seconds + child.STARTUP_SECONDS, watch)

    def run_ranks_for(
        self, seconds: float, ranks: int, config: str, overrides: Sequence[str]
    ) -> Result:
        """They share this host, and talk over loopback."""
        with tempfile.TemporaryDirectory(prefix="hogpen-benchmark-") as scratch:
            folder = Path(scratch, "run")
            settings = [*overrides, f"ranks.rendezvous=file://{scratch}/store"]
            settings += ["stop.steps=none", f"stop.seconds={seconds}", "--out", str(folder)]

            def rank(index: int) -> None:
                place = {"RANK": index, "WORLD_SIZE": ranks}
                variables = [f"{of}{name}={place[name]}" for name in place for of in ("", "LOCAL_")]
                run = [self.program, "run", f"configs/{config}.yaml", *settings]
                command = ["env", "GLOO_SOCKET_IFNAME=lo", *variables, *run]
                child.run(command, seconds + child.STARTUP_SECONDS, python=self.python)

            start = time.monotonic()
            with ThreadPoolExecutor(ranks) as pool:
                list(pool.map(rank, range(ranks)))
            return read_result(folder, time.monotonic() - start)
