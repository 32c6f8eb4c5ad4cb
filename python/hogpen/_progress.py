"""Follows a run's reports as they are written, with a progress bar and the user's callback."""

import contextlib
import json
import re
import sys
import warnings
from pathlib import Path
from typing import Any

from ._backlog import Backlog, Callback
from ._results import Metrics, Reports

# A log gets the whole bar again each time.
_LOG_SECONDS = 10


def progress_bar() -> Any:
    with warnings.catch_warnings():
        # In a notebook without ipywidgets it says so, and draws the bar as text.
        warnings.simplefilter("ignore")
        from tqdm.auto import tqdm
    return tqdm


def _last_launch(metrics: Path) -> int:
    with contextlib.suppress(OSError):
        for line in reversed(metrics.read_bytes().splitlines()):
            with contextlib.suppress(ValueError, AttributeError):
                return int(json.loads(line).get("launch", 0))
    return -1


class Progress:
    """Make it before the run starts."""

    def __init__(self, folder: Path, callback: Callback | None, quiet: bool, scratch: Path) -> None:
        self._folder, self._scratch = folder, f"{scratch}/"
        self._backlog = None if callback is None else Backlog(callback)
        self._metrics = folder / "metrics.jsonl"
        self._earlier_launch = _last_launch(self._metrics)
        self._tqdm = None if quiet else progress_bar()
        self._bar: Any = None
        self._figures: dict[str, str] = {}
        self._inode = self._offset = 0
        self._reports = Reports(self._metrics)
        self.started = False

    def _new_reports(self) -> list[Metrics]:
        try:
            inode = self._metrics.stat().st_ino
            # A run that resumes replaces the file.
            if inode != self._inode:
                self._inode, self._offset, self._reports = inode, 0, Reports(self._metrics)
            with self._metrics.open("rb") as file:
                file.seek(self._offset)
                *lines, _unfinished = file.read().split(b"\n")
        except OSError:
            return []
        self._offset += sum(len(line) + 1 for line in lines)
        reports = []
        for line in lines:
            # An earlier launch may have left a damaged line.
            with contextlib.suppress(ValueError, KeyError, TypeError):
                reports += self._reports.of_line(line.decode())
        return [each for each in reports if each.raw.get("launch", 0) > self._earlier_launch]

    def _draw(self, report: Metrics) -> None:
        if self._tqdm is None:
            return
        if report.steps_per_second:
            self._figures["steps/s"] = self._tqdm.format_sizeof(report.steps_per_second)
        if report.mean_return_100 is not None:
            self._figures["return"] = f"{report.mean_return_100:.4g}"
        if report.evals:
            self._figures["eval"] = f"{report.evals[-1].mean_return:.4g}"
        if self._bar is None:
            config = (self._folder / "config.yaml").read_text(encoding="utf-8", errors="replace")
            total = re.search(r"^ *stop:\n +steps: (\d+)", config, re.MULTILINE)
            live = sys.stderr.isatty() or "ipykernel" in sys.modules
            self._bar = self._tqdm(
                total=total and int(total[1]),
                initial=report.steps,
                # Reports are read in bursts, so its own clock would give any rate.
                bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]"
                if total
                else "{n_fmt} steps [{elapsed}{postfix}]",
                unit_scale=True,
                mininterval=0.1 if live else _LOG_SECONDS,
            )
        self._bar.set_postfix(self._figures, refresh=False)
        self._bar.update(max(report.steps - self._bar.n, 0))

    def goes_on(self, ended: bool) -> bool:
        reports = self._new_reports()
        for report in reports:
            self.started = True
            self._draw(report)
        if self._backlog is None:
            return True
        self._backlog.serve(reports, ended)
        return not self._backlog.stopping

    def show(self, line: str, error: bool = False) -> None:
        if self._tqdm is None:
            return
        if self.started and (self._folder / "result.json").exists():
            self.close()  # This is the summary.
        self._tqdm.write(line.replace(self._scratch, ""), sys.stderr if error else sys.stdout)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
