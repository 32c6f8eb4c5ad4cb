"""Trains many seeds and settings in one launch."""

import collections
import contextlib
import copy
import itertools
import json
import operator
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ._command import (
    Settings,
    config_arguments,
    output_folder,
    private_file,
    run_words,
    to_override,
    to_yaml,
)
from ._errors import UsageError
from ._process import execute
from ._progress import progress_bar
from ._results import Run, StrPath, read_run
from ._train import Parts, check_arguments, scratch_folder, train

# As cli/launch.cc writes it.
_PROGRESS = re.compile(r"runs over: (\d+)")


def _listed(values: Any, what: str) -> list[Any]:
    if isinstance(values, (str, bytes, Mapping)) or not isinstance(values, Iterable):
        raise UsageError(f"{what} needs a list of values, not {values!r}")
    if not (listed := list(values)):
        raise UsageError(f"{what} has no values")
    return listed


def _word(key: str, value: Any) -> str:
    """Only a number or a plain word is spelled out, as other values may hold credentials."""
    text = to_yaml(value, f".{key}")
    is_word = not key.startswith("gym.") and re.fullmatch(r'"[\w.-]{1,24}"', text)
    is_number = re.fullmatch(r"[-+.\de]{1,24}|true|false|null", text)
    shown = text.strip('"') if is_word or is_number else f"{zlib.crc32(text.encode()):08x}"
    return f"{key}={shown}"


def _points(seeds: Any, vary: Mapping[str, Any]) -> list[tuple[Path, int, dict[str, Any]]]:
    """Each run's folder within the launch's, its seed and its settings."""
    try:
        numbers = range(seeds) if isinstance(seeds, int) else seeds
        numbers = list(map(operator.index, _listed(numbers, "seeds")))
    except TypeError:
        raise UsageError("seeds must be whole numbers") from None
    if "seed" in vary:
        raise UsageError("give the seeds as seeds=, and not in vary")
    axes = [[(key, each) for each in _listed(vary[key], f"vary[{key!r}]")] for key in vary]
    points = [
        (Path(*itertools.starmap(_word, settings), f"seed-{seed}"), seed, dict(settings))
        for settings in itertools.product(*axes)
        for seed in numbers
    ]
    name, count = collections.Counter(point[0] for point in points).most_common(1)[0]
    if count > 1:
        raise UsageError(f"the run {name} is asked for {count} times; list each value once")
    return points


def _launch(arguments: list[str], listed: list[dict[str, Any]], quiet: bool) -> None:
    with (
        private_file("runs.json", json.dumps(listed)) as file,
        progress_bar()(total=len(listed), unit="run", disable=quiet) as bar,
    ):

        def show(line: str) -> None:
            if over := _PROGRESS.fullmatch(line.strip()):
                bar.update(int(over[1]) - bar.n)
            elif not quiet:
                bar.write(line)

        def show_error(line: str) -> None:
            if not quiet:
                bar.write(line, sys.stderr)

        execute([*arguments, "--caller-runs", str(file)], show, show_error)
        bar.update(len(listed) - bar.n)


def train_many(
    env: Any,
    model: Any = None,
    *,
    seeds: int | Iterable[int] = 1,
    vary: Mapping[str, Iterable[Any]] | None = None,
    algorithm: str | None = None,
    steps: int | float | str | None = None,
    config: Settings | None = None,
    callback: Callable[..., object] | None = None,
    eval_env: Any = None,
    demonstrations: Any = None,
    loss: Callable[..., Any] | None = None,
    reward: Callable[..., Any] | None = None,
    out: StrPath | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> list[Run]:
    """Trains a run for each seed and each combination of the values in `vary`, side by side.

    The runs come back in that order, with the seeds changing fastest. The other arguments are those
    of `train`. A module gives every run its first weights, and is left as it is. A run that fails
    ends alone, with a warning and the status "failed". With a `callback` the runs take turns.
    """
    words, vary, config = run_words(resume, out), dict(vary or {}), dict(config or {})
    check_arguments(env, model, config | vary, callback)
    points = _points(seeds, vary)
    given = {"learn.algorithm": algorithm, "stop.steps": steps}
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        parts = Parts(env, model, eval_env, demonstrations, loss, reward)
        title, base, overrides = parts.describe(given, dict(config), scratch, None)
        folder = stack.enter_context(output_folder(out, title))
        if callback is not None:
            return [
                train(
                    **vars(parts) | {"model": copy.deepcopy(model)},
                    algorithm=algorithm,
                    steps=steps,
                    config=config | settings | {"seed": seed},
                    callback=callback,
                    out=folder / name,
                    resume=resume,
                    quiet=quiet,
                )
                for name, seed, settings in points
            ]
        listed = [
            {
                "folder": str(folder / name),
                "seed": seed,
                "overrides": list(itertools.starmap(to_override, settings.items())),
            }
            for name, seed, settings in points
        ]
        with config_arguments(base, overrides) as arguments:
            _launch([*words, *arguments], listed, quiet)
    runs = [read_run(folder / name) for name, _, _ in points]
    if failed := [run for run in runs if run.status == "failed"]:
        first = f"{failed[0].folder}: {failed[0].reason}"
        warnings.warn(f"{len(failed)} of {len(runs)} runs failed, such as {first}", stacklevel=2)
    return runs
