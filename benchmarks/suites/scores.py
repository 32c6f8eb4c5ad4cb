"""What every shipped configuration learns, beside published scores. It writes docs/scores.md."""

import importlib.util
import json
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import child, plots
from benchmarks.child import ROOT, MeasurementError
from benchmarks.hogpen import page_data
from benchmarks.peers.install import python_of
from benchmarks.plan import Plan
from benchmarks.table import Column, Table

_TIMEOUT_SECONDS = 6 * 3600
_CURVE_POINTS = 50
_CLEANRL, _ZOO, _MINATAR = "CleanRL's PPO, 1 M", "RL Zoo's PPO, ", "MinAtar's DQN, 5 M"

# For runs of a fixed length: the final score, and whose it is after how many steps.
PUBLISHED: dict[str, tuple[float, str]] = {
    "halfcheetah": (1443, _CLEANRL),
    "hopper": (2383, _CLEANRL),
    "lunar_lander": (242, _ZOO + "1 M"),
    "lunar_lander_continuous": (271, _ZOO + "1 M"),
    "minatar_breakout": (10, _MINATAR),
    "minatar_space_invaders": (44, _MINATAR),
    "pendulum_sac": (-157, "RL Zoo's SAC, 20 k"),
    "walker2d": (2288, _CLEANRL),
}
# The packages of benchmarks/peers/install.py, by the module that a configuration says to install.
_PACKAGES = {"mujoco": "physics", "Box2D": "physics", "minigrid": "memory", "popgym": "memory"}
_WHOLE = "## Runs of a fixed length"
_TABLE = re.compile(rf"^{_WHOLE}$.*?(?=^## Curves$)", re.MULTILINE | re.DOTALL)

_COLUMNS = (
    Column("each", "greedy return of each seed", "{}"),
    Column("median", "median", "{:,.4g}"),
    Column("training", "in training", "{:,.4g}"),
    Column("published", "published", "{:,g}"),
    Column("steps", "median steps"),
)


def _shipped() -> dict[str, str]:
    texts = {path.stem: path.read_text() for path in sorted(ROOT.glob("configs/*.yaml"))}
    return {name: text for name, text in texts.items() if "\ntask: learn\n" in text}


def measure(plan: Plan, name: str) -> tuple[dict[str, Any], list[Any]]:
    """Returns its row and the sweep's samples. With plan.docs it writes the row there."""
    text = _shipped()[name]
    packages = [
        group
        for module, group in _PACKAGES.items()
        if module.lower() in text.partition("\n")[0] and not importlib.util.find_spec(module)
    ]
    python = python_of(packages[0]) if packages else plan.hogpen.python
    with tempfile.TemporaryDirectory(prefix="hogpen-scores-") as scratch:
        folder, page, program = Path(scratch), Path(scratch, "curves.html"), plan.hogpen.program
        seeds = f"sweep={{seeds: {plan.seeds}, repeats: 1, warmup: 0}}"
        sweep = [program, "sweep", f"configs/{name}.yaml", "seed=1", seeds, "--out", folder]
        child.run(sweep, _TIMEOUT_SECONDS, python=python)
        (point,) = json.loads((folder / "sweep.json").read_text())["points"]
        if point["summary"]["status"] != "finished":
            raise MeasurementError(point["summary"]["reason"])
        child.run([program, "report", folder, "--out", page], child.STARTUP_SECONDS)
        curve = page_data(page)["environments"][0]["groups"][0]["training"]["steps"]
    samples = sorted(point["samples"], key=lambda each: each["seed"])
    results = [each["result"] for each in samples]
    returns = [each["eval"]["mean_return"] for each in results]
    thinned = curve[:: -max(1, len(curve) // _CURVE_POINTS)][::-1]
    row = {
        "algorithm": results[0]["algorithm"],
        "stops_at": point["target_return"],
        "each": "; ".join(f"{each:,.4g}" for each in returns),
        "median": statistics.median(returns),
        "training": statistics.median(each["mean_return_100"] for each in results),
        "steps": statistics.median(each["steps"] for each in results),
        "published": PUBLISHED.get(name, (None,))[0],
        "machine": str(plan.machine),
        "curve": [[float(f"{value:.4g}") for value in at] for at in thinned],
    }
    if plan.docs:
        _write(plan.docs, name, row)
    return row, samples


def markdown(names: list[str], rows: dict[str, dict[str, Any]]) -> str:
    """A run that stops at a goal has no final score, so it stands beside no published one."""
    start = "| Configuration | Algorithm | Steps | Greedy return | Of each seed | In training |"
    whole = [f"{start} Published | By, after steps |", "|---|---|--:|--:|--:|--:|--:|---|"]
    to_goal = [f"{start} Goal |", "|---|---|--:|--:|--:|--:|--:|"]
    for name in (name for name in names if name in rows):
        row = rows[name]
        steps = f"{row['steps'] / 1000:,.0f} k"
        cells = [f"`{name}`", row["algorithm"], steps, f"{row['median']:,.4g}", row["each"]]
        line = f"| {' | '.join(cells)} | {row['training']:,.4g} |"
        if row["stops_at"] is not None:
            to_goal.append(f"{line} {row['stops_at']:g} |")
            continue
        score, source = PUBLISHED.get(name, (None, ""))
        whole.append(f"{line} {'' if score is None else f'{score:,g}'} | {source} |")
    return "\n".join([_WHOLE, "", *whole, "", "## Runs that stop at a goal", "", *to_goal, "", ""])


def _write(docs: Path, name: str, row: dict[str, Any]) -> None:
    """The other configurations keep the rows that they have."""
    data, page = docs / "plots/scores.json", docs / "scores.md"
    known = (json.loads(data.read_text())["rows"] if data.exists() else {}) | {name: row}
    rows = {each: known[each] for each in _shipped() if each in known}
    lines = ",\n".join(f"{json.dumps(each)}: {json.dumps(rows[each])}" for each in rows)
    data.write_text(f'{{"format": 1, "rows": {{\n{lines}\n}}}}\n')
    page.write_text(_TABLE.sub(lambda _: markdown(list(_shipped()), rows), page.read_text()))
    plots.learning_curves(docs / "plots/scores.svg", rows)


def run(plan: Plan) -> Table:
    table = Table(f"scores: the shipped configurations, {plan.seeds} seeds", _COLUMNS)
    shipped = _shipped()
    for name in plan.configs or shipped:
        try:
            if name not in shipped:
                raise MeasurementError(f"expected one of {', '.join(shipped)}")
            if "needs a GPU" in shipped[name] and not plan.machine.gpu:
                table.notes.append(f"{name} is left out, as it needs a GPU.")
                continue
            row = measure(plan, name)[0]
        except MeasurementError as error:
            table.rows.append({"name": name, "error": str(error)})
            continue
        table.rows.append({"name": name} | row)
    return table
