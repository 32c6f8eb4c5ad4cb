"""Draws the groups of run_groups.cc, for figure.cc. Its reply to a request is the file."""

from __future__ import annotations

import io
import textwrap
from typing import Any

import _hogpen_owner as owner

_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    # Publishers ask for TrueType, and editors for text that is text.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    # A name may have a dollar sign.
    "text.parse_math": False,
}
_LONGEST_LINE = 60


def _look(index: int) -> dict[str, str]:
    return {"color": f"C{index % 10}", "linestyle": ("-", "--", ":", "-.")[index // 10 % 4]}


def _draw_row(curves: Any, finals: Any, environment: dict[str, Any]) -> None:
    from matplotlib.ticker import EngFormatter

    groups = environment["groups"]
    # Runs that were only evaluated at their end have no curve of that.
    kind = "evaluation" if all(len(g["evaluation"]["steps"]) > 2 for g in groups) else "training"
    labels = []
    for index, group in enumerate(groups):
        look, points = _look(index), group[kind]["steps"]
        steps, middle, low, high = zip(*points, strict=True) if points else [()] * 4
        curves.plot(steps, middle, **look)
        curves.fill_between(steps, low, high, color=look["color"], alpha=0.2, linewidth=0)
        labels.append(textwrap.fill(f"{group['label']} (n = {len(group['runs'])})", _LONGEST_LINE))
        if final := group["final_return"]:
            finals.barh(index, final[2] - final[1], 0.5, final[1], color=look["color"], alpha=0.5)
            finals.vlines(final[0], index - 0.3, index + 0.3, color=look["color"])
    curves.set(title=environment["env"], xlabel="Environment steps")
    curves.set(ylabel=f"{kind.capitalize()} return")
    curves.xaxis.set_major_formatter(EngFormatter())
    curves.legend(
        curves.get_lines(), labels, frameon=False, loc="upper left", bbox_to_anchor=(0, -0.2)
    )
    finals.use_sticky_edges = False
    finals.locator_params("x", nbins=3)
    finals.set(title="IQM, 95% interval", xlabel="Final return", yticks=[])
    finals.set(ylim=(len(groups) - 0.5, -0.5))


def _draw(setup: dict[str, Any]) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    environments, file = setup["environments"], io.BytesIO()
    height = sum(2.8 + 0.2 * len(each["groups"]) for each in environments)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((6.5, height), layout="constrained")
        rows = figure.subplots(len(environments), 2, squeeze=False, width_ratios=(5, 2))
        for (curves, finals), environment in zip(rows, environments, strict=True):
            _draw_row(curves, finals, environment)
        figure.savefig(file, format=setup["format"], dpi=300)
    return file.getvalue()


def main() -> None:
    setup = owner.settle()
    try:
        import matplotlib  # noqa: F401
    except ModuleNotFoundError:
        owner.reply(b"missing")
        return
    owner.done()
    for _ in owner.requests():
        owner.reply(_draw(setup))
