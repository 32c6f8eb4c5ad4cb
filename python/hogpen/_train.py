"""Trains on the caller's own environment and module."""

import contextlib
import dataclasses
import functools
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ._command import Settings, config_arguments, output_folder, run_words
from ._control import Control
from ._errors import HogpenError, UsageError
from ._models import hand_back, is_module, model_settings
from ._process import execute
from ._progress import Progress
from ._results import Run, StrPath, read_run

_DEFAULTS = {"task": "learn", "report_seconds": 0.5}


def check_arguments(env: Any, model: Any, overrides: Settings, callback: object) -> None:
    from ._origins import is_environment

    if is_environment(model):
        raise UsageError("the environment comes first, and no policy's name: train(env, model)")
    if callable(model) and not is_module(model):
        raise UsageError("model must be a module, such as Net(), and not what makes one")
    if model is not None and "model" in overrides:
        raise UsageError("give the model either as model= or in config, not as both")
    if is_environment(env) and any(key.startswith("gym.kwargs") for key in overrides):
        raise UsageError("this environment is made already; give its class with gym.kwargs")
    if callback is not None and not callable(callback):
        raise UsageError(
            f"callback must be a function of one report, not a {type(callback).__name__}"
        )


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """For the files that describe the caller's objects. Errors name those files without it."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            yield Path(scratch)
        except HogpenError as error:
            error.args = (str(error).replace(f"{scratch}/", ""),)
            raise


def _warn_of_restarts(run: Run) -> None:
    launch = run.metrics[-1].raw.get("launch")
    lines = [line.raw for line in run.metrics if line.raw.get("launch") == launch]
    if restarts := [each for line in lines for each in line["restarts"]]:
        first = "{name} {cause}".format(**restarts[0])
        warnings.warn(
            f"the run went on after failures, {len(restarts)} in all: {first}", stacklevel=3
        )


def _team_by_team(overrides: Settings) -> dict[str, Any]:
    """A whole map of teams would replace the run's, which also names their models and losses."""
    apart: dict[str, Any] = {}
    for key, value in overrides.items():
        if key in ("agents", "agents.policies") and isinstance(value, Mapping):
            apart |= _team_by_team({f"{key}.{name}": each for name, each in value.items()})
        else:
            apart[key] = value
    return apart


@dataclasses.dataclass
class Parts:
    """The caller's own objects that a run is made of."""

    env: Any
    model: Any
    eval_env: Any
    demonstrations: Any
    loss: Callable[..., Any] | None
    reward: Callable[..., Any] | None

    def describe(
        self, given: Settings, overrides: dict[str, Any], scratch: Path, resumed: Path | None
    ) -> tuple[str, dict[str, Any] | Path, dict[str, Any]]:
        """The environment's title, a configuration and its overrides, with files in `scratch`."""
        # It imports NumPy and cloudpickle, which the command does not need.
        from ._environment import describe_environment, describe_evaluated, describe_teacher

        title, settings, overrides = describe_environment(self.env, overrides, scratch, resumed)
        teacher = describe_teacher(self.demonstrations, scratch, resumed)
        settings |= describe_evaluated(self.eval_env, scratch, resumed)
        given = {**given, "learn.demonstrations.source": teacher}
        settings |= {key: value for key, value in given.items() if value is not None}
        base: dict[str, Any] | Path = _DEFAULTS | settings
        # What is not given again stays as it was.
        if resumed:
            base, overrides = resumed / "config.yaml", settings | _team_by_team(overrides)
        roles = {"loss": self.loss, "reward": self.reward}
        functions = {name: each for name, each in roles.items() if each is not None}
        chosen = model_settings(self.model, functions, base, overrides, scratch)
        if any(key.startswith("agents.policies.") for key in chosen):
            return title, base, overrides | chosen  # Once the teams are known.
        if isinstance(base, Path):
            return title, base, chosen | overrides
        return title, base | chosen, overrides


def train(
    env: Any,
    model: Any = None,
    *,
    algorithm: str | None = None,
    steps: int | float | str | None = None,
    seed: int | None = None,
    config: Settings | None = None,
    callback: Callable[..., object] | None = None,
    eval_env: Any = None,
    demonstrations: Any = None,
    loss: Callable[..., Any] | None = None,
    reward: Callable[..., Any] | None = None,
    out: StrPath | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Run:
    """Trains a policy, and returns the run when it has ended.

    `env` is an ID, an environment of Gymnasium or PettingZoo, or a class or function that makes
    one. `model` is a list of layers, a preset's name or a torch.nn.Module, which gets the trained
    weights. With teams it may be a dict of those. `algorithm` is ppo unless given. `config` maps
    keys such as "learn.gamma" to values. `callback` gets each report as `Metrics`, and stops the
    run by returning False. Ctrl-C or an exception in the callback is raised once the run is saved.
    `demonstrations` is a function from an observation to an action, a policy with `predict`, or a
    Minari dataset, its ID or its folder. `loss(model, batch, builtin)` and `reward(model, batch)`
    change what is learned. A callback that takes `(report, run)` can change the run as it goes.
    `eval_env` is what evaluations play in place of `env`, or a dict of several by name.
    """
    words = [*run_words(resume, out), "--no-progress"]
    check_arguments(env, model, config or {}, callback)
    given = {"learn.algorithm": algorithm, "stop.steps": steps, "seed": seed}
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        resumed = Path(out) if resume and out and Path(out, "metrics.jsonl").exists() else None
        parts = Parts(env, model, eval_env, demonstrations, loss, reward)
        title, base, overrides = parts.describe(given, dict(config or {}), scratch, resumed)
        folder = stack.enter_context(output_folder(out, title))
        control = stack.enter_context(contextlib.closing(Control(callback)))
        progress = stack.enter_context(
            contextlib.closing(Progress(folder, control.callback, quiet, scratch))
        )
        try:
            with config_arguments(base, overrides) as arguments:
                command = [*words, *control.words, *arguments, "--out", str(folder)]
                show_error = functools.partial(progress.show, error=True)
                execute(command, progress.show, show_error, progress.goes_on, control.shared)
        except BaseException:
            if progress.started:
                hand_back(model, folder)
            raise
    hand_back(model, folder)
    run = read_run(folder)
    if quiet:
        _warn_of_restarts(run)
    return run
