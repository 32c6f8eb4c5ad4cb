"""The manual's plots, as SVG files that are the same whenever their data is."""

import contextlib
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

# Okabe and Ito's, as in the reports.
_COLOURS = ("#e69f00", "#cc79a7", "#009e73", "#0072b2", "#56b4e9")
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hogpen",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_COLUMNS = 4

Curve = Sequence[Sequence[float]]


@contextlib.contextmanager
def _figure(file: Path, width: float, height: float) -> Iterator[Any]:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE):
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(file, metadata={"Date": None, "Creator": None})


def race(file: Path, title: str, target: float, tools: Mapping[str, Sequence[Curve]]) -> None:
    """A line for each run of each tool, whose points are seconds and returns."""
    with _figure(file, 6.4, 3.4) as figure:
        axes = figure.subplots()
        for (name, runs), colour in zip(tools.items(), _COLOURS, strict=False):
            for index, run in enumerate(filter(None, runs)):
                label = None if index else name
                axes.plot(*zip(*run, strict=True), color=colour, linewidth=1, label=label)
        axes.axhline(target, color="black", linewidth=0.6, linestyle="--")
        axes.set(title=title, xscale="log", xlabel="seconds since launch", ylabel="greedy return")
        axes.xaxis.set_major_formatter("{x:g}")
        figure.legend(loc="outside lower center", ncols=3, frameon=False)


def learning_curves(file: Path, rows: Mapping[str, Mapping[str, Any]]) -> None:
    """Each row has a "curve" of steps, returns and their bounds, and a "published" score."""
    from matplotlib.ticker import EngFormatter

    height = math.ceil(len(rows) / _COLUMNS)
    with _figure(file, 10, 2.1 * height) as figure:
        for place, (name, row) in enumerate(rows.items(), start=1):
            axes = figure.add_subplot(height, _COLUMNS, place, title=name)
            steps, middle, low, high = zip(*row["curve"], strict=True)
            axes.fill_between(steps, low, high, color=_COLOURS[3], alpha=0.2, linewidth=0)
            axes.plot(steps, middle, color=_COLOURS[3], linewidth=1.2)
            if row["published"] is not None:
                axes.axhline(row["published"], color="black", linewidth=0.6, linestyle="--")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.locator_params(nbins=4)


def times(file: Path, title: str, rows: Mapping[str, Sequence[float]]) -> None:
    """A bar for the median seconds of each row, and a dot for each of its runs."""
    with _figure(file, 6.4, 1 + 0.35 * len(rows)) as figure:
        axes = figure.subplots()
        medians = [statistics.median(seconds) for seconds in rows.values()]
        axes.barh(list(rows), medians, color=_COLOURS[4])
        for place, seconds in enumerate(rows.values()):
            axes.plot(seconds, [place] * len(seconds), ".", color="black", markersize=4)
        axes.set(title=title, xlabel="seconds since launch")
        axes.invert_yaxis()
