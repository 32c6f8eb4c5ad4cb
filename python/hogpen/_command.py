"""Runs, sweeps, searches and scores, through the hogpen command."""

import contextlib
import itertools
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._arguments import Yaml, to_argument, visit_arguments
from ._errors import RunError, UsageError
from ._files import write_private
from ._process import execute
from ._results import (
    Run,
    Scores,
    Search,
    StrPath,
    Sweep,
    read_run,
    read_search,
    read_sweep,
    to_scores,
)

Settings = Mapping[str, Any]


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's arrays and numbers.
        return value.tolist()
    raise UsageError(f"a configuration cannot hold a {type(value).__name__}")


def _write(value: object) -> str:
    if isinstance(value, Yaml):
        return value.text
    if isinstance(value, dict):
        pairs = (f"{_write(str(key))}: {_write(each)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_write, value))}]"
    return json.dumps(value, ensure_ascii=False, default=_plain)


def to_yaml(value: object, path: str = "") -> str:
    return _write(visit_arguments(value, lambda _, name, each: Yaml(to_argument(each, name)), path))


def to_override(key: str, value: object) -> str:
    if not re.fullmatch(r"\w[\w.-]*", key):
        raise UsageError(f"{key!r} is not a key; an override looks like {{'actors.count': 4}}")
    try:
        return f"{key}={to_yaml(value, f'.{key}')}"
    except UsageError as error:
        schedule = callable(value) and key.endswith("learning_rate")
        raise UsageError(
            f"{key}: {error}"
            + "; give a schedule as steps and values, such as {0: 1e-3, '1M': 0}" * schedule
        ) from None


def _new_folder(name: str) -> Path:
    base = f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in itertools.count(1):
        folder = Path(base if number == 1 else f"{base}-{number}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


@contextlib.contextmanager
def output_folder(out: StrPath | None, name: str) -> Iterator[Path]:
    """`out`, or else a new one, which does not stay if the request is refused."""
    folder = (_new_folder(name) if out is None else Path(out)).absolute()
    try:
        yield folder
    except UsageError:
        if out is None:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


@contextlib.contextmanager
def private_file(name: str, text: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        write_private(Path(scratch, name), text.encode(errors="surrogateescape"))
        yield Path(scratch, name)


@contextlib.contextmanager
def _override_arguments(overrides: Settings | None) -> Iterator[list[str]]:
    """They may hold credentials, and anyone can read a command line."""
    lines = "".join(f"{to_override(key, value)}\n" for key, value in (overrides or {}).items())
    with private_file("overrides", lines) as file:
        yield ["--overrides", str(file)] if lines else []


@contextlib.contextmanager
def config_arguments(config: Settings | StrPath, overrides: Settings | None) -> Iterator[list[str]]:
    """The command's words for them. Paths are absolute, so that none reads as an option."""
    if not isinstance(config, (Mapping, str, os.PathLike)):
        raise UsageError(
            f"config must be a dict or a file, not {config!r}; for your own environment, call"
            " hogpen.train once and give its run.folder / 'config.yaml'"
        )
    with _override_arguments(overrides) as changes:
        if not isinstance(config, Mapping):
            yield [str(Path(config).absolute()), *changes]
            return
        with private_file("config.yaml", to_yaml(config)) as file:
            try:
                yield [str(file), *changes]
            except UsageError as error:
                place = re.escape(str(file)) + r"(:\d+)?"
                raise UsageError(re.sub(place, "config", str(error))) from None


def _show_error(line: str) -> None:
    print(line, file=sys.stderr)


def answer(arguments: list[str]) -> Any:
    """The JSON that the command prints last."""
    lines: list[str] = []
    execute(arguments, lines.append, None)
    if not lines:
        raise RunError("a signal stopped hogpen before it had an answer")
    return json.loads(lines[-1])


def _command(
    words: list[str],
    config: Settings | StrPath,
    overrides: Settings | None,
    out: StrPath | None,
    quiet: bool,
) -> Path:
    name = "config" if isinstance(config, Mapping) else Path(config).stem
    with config_arguments(config, overrides) as arguments, output_folder(out, name) as folder:
        unseen = (lambda _line: None) if quiet else None
        execute([*words, *arguments, "--out", str(folder)], unseen, None if quiet else _show_error)
    return folder


def run_words(resume: bool, out: StrPath | None) -> list[str]:
    if resume and out is None:
        raise UsageError("resume=True needs out=, the folder of the run to continue")
    return ["run", "--resume"] if resume else ["run"]


def run(
    config: Settings | StrPath,
    overrides: Settings | None = None,
    *,
    out: StrPath | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Run:
    """Runs a configuration, given as a dict or a YAML file, and returns its results.

    `overrides` maps keys such as "actors.count" to values. `out` is the run's folder, by default a
    new one under runs/, and `resume` continues the run that is there. Ctrl-C stops the run, and
    raises KeyboardInterrupt once it is saved.
    """
    return read_run(_command(run_words(resume, out), config, overrides, out, quiet))


def sweep(
    config: Settings | StrPath,
    overrides: Settings | None = None,
    *,
    out: StrPath | None = None,
    quiet: bool = False,
) -> Sweep:
    """Like `run`, for a configuration with a "sweep" section. It resumes if `out` holds a part."""
    return read_sweep(_command(["sweep"], config, overrides, out, quiet))


def search(
    config: Settings | StrPath,
    overrides: Settings | None = None,
    *,
    out: StrPath | None = None,
    quiet: bool = False,
) -> Search:
    """Like `sweep`, for a configuration with a "search" section."""
    return read_search(_command(["search"], config, overrides, out, quiet))


def evaluate(
    folder: StrPath,
    overrides: Settings | None = None,
    *,
    env: Any = None,
    episodes: int | None = None,
    seed: int | None = None,
    best: bool = False,
    sample: bool = False,
    video: StrPath | None = None,
) -> Scores:
    """Scores a saved run, as `hogpen eval` does.

    `env` is another environment to play, as `train` takes one. `video` ends in .mp4 or .gif.
    """
    words = ["eval", str(Path(folder).absolute()), "--json"]
    options = {"episodes": episodes, "seed": seed, "video": video}
    words += [f"--{name}={value}" for name, value in options.items() if value is not None]
    words += [f"--{name}" for name, on in (("best", best), ("sample", sample)) if on]
    with contextlib.ExitStack() as stack:
        if env is not None:
            from ._environment import describe_environment

            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            _, settings, given = describe_environment(env, dict(overrides or {}), scratch, None)
            overrides = {"gym.kwargs": {}} | settings | given
        changes = stack.enter_context(_override_arguments(overrides))
        return to_scores(answer([*words, *changes]))
