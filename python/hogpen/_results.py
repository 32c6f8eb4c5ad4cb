"""The folders of runs, sweeps and searches, as typed values. Their pages in docs/ define them."""

import bisect
import contextlib
import dataclasses
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from ._errors import UsageError

StrPath = str | os.PathLike[str]
TEAMS = "teams"
_T = TypeVar("_T")


@dataclass(frozen=True)
class Evaluation:
    episodes: int
    mean_return: float
    steps: int
    cut_short: int | None = None
    """The episodes that lasted eval.max_steps. None if the run did not count them."""
    periodic_return: float | None = None
    """Of a final evaluation: the same weights' score on the periodic evaluations' episodes."""
    info: Mapping[str, float] = field(default_factory=dict, repr=False)
    """The means of the numbers in the environments' info, over all steps."""
    final_info: Mapping[str, float] = field(default_factory=dict, repr=False)
    """The same over the last steps of episodes."""
    figures: Mapping[str, float] = field(default_factory=dict, repr=False)
    """With `eval_env`: each one's return as "NAME/return", and its final info as "NAME/KEY".

    With teams, the same for each team.
    """


@dataclass(frozen=True)
class Metrics:
    """A report: a line of metrics.jsonl, or an evaluation at another step than its line's.

    It has at most one evaluation, in `evals` or as `final_eval`. `raw` has every field.
    """

    seconds: float
    steps: int
    steps_per_second: float
    episodes: int
    updates: int
    mean_return: float | None
    loss: float | None
    policy_lag: float | None
    evals: tuple[Evaluation, ...]
    raw: Mapping[str, Any] = field(repr=False)
    mean_return_100: float | None = None
    mean_length_100: float | None = None
    final_eval: Evaluation | None = None

    @property
    def stats(self) -> Mapping[str, float]:
        """The algorithm's statistics, by name. Empty if there was no update."""
        return dict(self.raw.get("stats", {}))

    @property
    def info(self) -> Mapping[str, float]:
        """The means of the numbers in the environments' info, over all steps."""
        return dict(self.raw.get("info", {}))

    @property
    def final_info(self) -> Mapping[str, float]:
        """The same over the last steps of episodes."""
        return dict(self.raw.get("final_info", {}))

    def __getitem__(self, name: str) -> Any:
        return self.raw[name]

    def scalars(self) -> dict[str, float]:
        """Every figure that it has, under flat names such as "stats/entropy", for a logger."""
        figures = {name: value for name, value in self.raw.items() if name != "format"}
        for group in ("stats", "info", "final_info"):
            figures |= {f"{group}/{name}": value for name, value in figures.pop(group, {}).items()}
        if self.evals:
            figures["eval_return"] = self.evals[-1].mean_return
        if evaluation := self.final_eval or next(reversed(self.evals), None):
            named = evaluation.figures or evaluation.final_info
            figures |= {f"eval/{name}": value for name, value in named.items()}
        if self.final_eval:
            figures["eval_return"] = figures["final_eval_return"] = self.final_eval.mean_return
        return {name: value for name, value in figures.items() if isinstance(value, (int, float))}


@dataclass(frozen=True)
class Run:
    """A run that has ended. `raw` is the whole of result.json."""

    folder: Path
    status: Literal["finished", "interrupted", "failed"]
    reason: str
    steps: int
    seconds: float
    steps_per_second: float
    startup_seconds: float
    engine: str
    layout: str
    device: str
    eval: Evaluation | None
    metrics: tuple[Metrics, ...] = field(repr=False)
    raw: Mapping[str, Any] = field(repr=False)

    @property
    def teams(self) -> dict[str, "Run"]:
        """With agents.policies: the part of each team that has learned."""
        results = sorted(self.folder.glob(f"{TEAMS}/*/result.json"))
        return {path.parent.name: read_run(path.parent) for path in results}

    def to_pandas(self) -> Any:
        """A DataFrame with the `scalars` of each report, in the order of their steps."""
        return _frame(self.metrics)


@dataclass(frozen=True)
class Scores:
    """What `hogpen eval --json` prints. `raw` is all of it."""

    mean_return: float
    std_return: float
    cut_short: int
    returns: tuple[float, ...] = field(repr=False)
    raw: Mapping[str, Any] = field(repr=False)
    info: Mapping[str, float] = field(default_factory=dict, repr=False)
    """The means of the numbers in the environment's info, over all steps."""
    final_info: Mapping[str, float] = field(default_factory=dict, repr=False)
    """The same over the last steps of episodes."""
    figures: Mapping[str, float] = field(default_factory=dict, repr=False)
    """With teams: each one's mean return, as "TEAM/return"."""


@dataclass(frozen=True)
class Search:
    """`raw` is all of search.json or population.json. Until it has ended there is no winner."""

    folder: Path
    best: Path | None
    """best.yaml, or the folder of a population's best run."""
    settings: Mapping[str, str] | None
    """The winner's, as YAML text. Empty if no trial beat the configuration as given."""
    raw: Mapping[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Estimate:
    """A median and its confidence interval."""

    median: float
    low: float
    high: float
    confidence: float
    count: int


@dataclass(frozen=True)
class Point:
    """A point of a sweep. `settings` has YAML text, and `folders` its samples' runs."""

    name: str
    settings: Mapping[str, str]
    status: Literal["finished", "skipped", "failed", "pending"]
    reason: str
    steps_per_second: Estimate | None
    seconds_to_target: Estimate | None
    steps_to_target: Estimate | None
    folders: tuple[Path, ...] = field(repr=False)
    raw: Mapping[str, Any] = field(repr=False)
    final_return: Estimate | None = None


@dataclass(frozen=True)
class Sweep:
    """`raw` is the whole of sweep.json."""

    folder: Path
    points: tuple[Point, ...]
    raw: Mapping[str, Any] = field(repr=False)


def _fill(kind: type[_T], source: Mapping[str, Any], **given: object) -> _T:
    values = {**source, **given}
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    names = (f.name for f in fields if f.name in values or f.default is f.default_factory)
    return kind(**{name: values[name] for name in names})


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[str]:
    try:
        yield path.read_text(encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged: {error!r}") from error


def _parse(text: str, path: Path) -> Any:
    document = json.loads(text)
    if document["format"] != 1:
        raise UsageError(f"{path} has format {document['format']}, which needs a newer hogpen")
    return document


def _to_metrics(line: Mapping[str, Any]) -> Metrics:
    evals = tuple(_fill(Evaluation, each) for each in line["evals"])
    final = _fill(Evaluation, line["final_eval"]) if "final_eval" in line else None
    return _fill(Metrics, line, evals=evals, final_eval=final, raw=line)


class Reports:
    """Takes the lines of a metrics.jsonl in turn. Each evaluation gets a report at its step."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # The running figures at every moment that the file has told of.
        self._moments: list[dict[str, Any]] = [
            {"steps": 0, "seconds": 0.0, "episodes": 0, "updates": 0}
            | {"mean_return_100": None, "mean_length_100": None}
        ]

    def of_line(self, text: str) -> list[Metrics]:
        line = _parse(text, self._path)
        for steps, seconds, mean_return in line.get("curve", ()):
            known = {"steps": steps, "seconds": seconds, "mean_return_100": mean_return}
            self._moments.append(self._moments[-1] | known)
        self._moments.append({name: line.get(name) for name in self._moments[0]})

        found = [(each["steps"], {"evals": [each]}) for each in line["evals"]]
        if final := line.pop("final_eval", None):
            found.append((final["steps"], {"final_eval": final}))
        line["evals"] = []
        own = found.pop()[1] if found and found[-1][0] == line["steps"] else {}
        apart = [self._at(steps, line) | evaluation for steps, evaluation in found]
        return [_to_metrics(each) for each in (*apart, line | own)]

    def _at(self, steps: int, line: dict[str, Any]) -> dict[str, Any]:
        """The line as of an earlier step, without what it says of its own interval."""
        latest = bisect.bisect_right(self._moments, steps, key=lambda moment: moment["steps"]) - 1
        means = {"mean_return": None, "loss": None, "policy_lag": None}
        groups: dict[str, Any] = {"stats": {}, "info": {}, "final_info": {}}
        lists: dict[str, Any] = {"curve": [], "restarts": []}
        return line | self._moments[latest] | means | groups | lists | {"steps": steps}


def _read_metrics(path: Path) -> tuple[Metrics, ...]:
    reports = Reports(path)
    with _reading(path) as text:
        # A run that was killed may have left half a line.
        return tuple(each for line in text.split("\n")[:-1] for each in reports.of_line(line))


def _frame(metrics: Iterable[Metrics]) -> Any:
    import pandas

    # A slow evaluation is reported after later steps.
    in_order = sorted(metrics, key=lambda report: report.steps)
    return pandas.DataFrame([report.scalars() for report in in_order])


def read_metrics(folder: StrPath) -> Any:
    """`Run.to_pandas` for a run that may still be going, or have been killed."""
    return _frame(_read_metrics(Path(folder, "metrics.jsonl")))


def to_scores(printed: Mapping[str, Any]) -> Scores:
    return _fill(Scores, printed, returns=tuple(printed["returns"]), raw=printed)


def read_run(folder: StrPath) -> Run:
    """Reads the folder of a run that has ended."""
    folder = Path(folder).absolute()
    path = folder / "result.json"
    with _reading(path) as text:
        result = _parse(text, path)
        final = _fill(Evaluation, result["eval"]) if result["eval"] else None
        metrics = _read_metrics(folder / "metrics.jsonl")
        return _fill(Run, result, folder=folder, eval=final, metrics=metrics, raw=result)


def _estimate(stored: Mapping[str, Any] | None) -> Estimate | None:
    if stored is None:
        return None
    return _fill(Estimate, {key: math.inf if at is None else at for key, at in stored.items()})


def _point(point: Mapping[str, Any], folder: Path) -> Point:
    summary = point["summary"]
    figures = ("steps_per_second", "seconds_to_target", "steps_to_target", "final_return")
    return _fill(
        Point,
        {**point, **summary},
        **{figure: _estimate(summary.get(figure)) for figure in figures},
        folders=tuple(folder / sample["folder"] for sample in point["samples"]),
        raw=point,
    )


def read_sweep(folder: StrPath) -> Sweep:
    """Reads the folder of a sweep, which may still be running."""
    folder = Path(folder).absolute()
    path = folder / "sweep.json"
    with _reading(path) as text:
        results = _parse(text, path)
        return Sweep(folder, tuple(_point(point, folder) for point in results["points"]), results)


def read_search(folder: StrPath) -> Search:
    """Reads the folder of a search, which may still be running."""
    folder = Path(folder).absolute()
    if (path := folder / "population.json").exists():
        with _reading(path) as text:
            results = _parse(text, path)
            if not (folder / "best").exists():
                return Search(folder, None, None, results)
            members = results["rounds"][-1]["members"]
            scored = [member for member in members if member["mean_return"] is not None]
            best = max(scored, key=lambda member: member["mean_return"])
            return Search(folder, folder / "best", best["settings"], results)
    path = folder / "search.json"
    with _reading(path) as text:
        results = _parse(text, path)
        for trial in results["confirmations"]:
            if trial["number"] == results["winner"]:
                return Search(folder, folder / "best.yaml", trial["settings"], results)
        return Search(folder, None, None, results)
