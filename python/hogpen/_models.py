"""Gives a run the caller's model, or one for each team, with the loss and the reward."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._command import Settings, answer, config_arguments
from ._errors import UsageError
from ._results import TEAMS, read_run


def is_module(model: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def _is_by_team(model: object) -> bool:
    return isinstance(model, Mapping) and "file" not in model


def _of_teams(
    frozen: Mapping[str, bool],
    model: Any,
    functions: dict[str, Any],
    config: Settings | Path,
    overrides: dict[str, Any],
    scratch: Path,
) -> dict[str, Any]:
    names = ", ".join(frozen)
    if is_module(model):
        raise UsageError(f"each team needs a module of its own; give model= a dict of {names}")
    models = model if _is_by_team(model) else dict.fromkeys(frozen, model)
    if unknown := [name for name in models if name not in frozen]:
        raise UsageError(f"model= has the team {unknown[0]!r}, but agents.policies has {names}")
    if len({id(each) for each in models.values() if is_module(each)}) < sum(
        map(is_module, models.values())
    ):
        raise UsageError("two teams have the same module; make one for each, or one team of both")
    settings = {}
    for team, is_frozen in frozen.items():
        (folder := scratch / TEAMS / team).mkdir(parents=True)
        code, alone = {} if is_frozen else functions, overrides | {"agents.team": team}
        for key, value in model_settings(models.get(team), code, config, alone, folder).items():
            settings[f"agents.policies.{team}.{key}"] = value
    return settings


def model_settings(
    model: Any,
    functions: dict[str, Any],
    config: Settings | Path,
    overrides: dict[str, Any],
    scratch: Path,
) -> dict[str, Any]:
    """They may name files in `scratch`."""
    settings: dict[str, Any] = {}
    module = model if is_module(model) else None
    if model is not None and module is None:
        settings["model"] = {"file": model} if isinstance(model, os.PathLike) else model
    if module is None and not functions and not _is_by_team(model):
        return settings
    head = overrides.pop("model.append_head", "auto")
    with config_arguments(config, overrides) as arguments:
        inputs = answer(["check", "--inputs", *arguments])
    if "frozen" in inputs:
        return _of_teams(inputs["frozen"], model, functions, config, overrides, scratch)
    if _is_by_team(model):
        raise UsageError("a dict of models is for teams; name those in agents.policies")
    from ._module import Observations, is_kept, lend

    observations, trained = Observations(inputs, module), None
    if functions:
        from ._user_code import export_code

        settings["learn.code"], trained = export_code(
            functions, module, observations, inputs, scratch
        )
    if module is None:
        return settings
    file = lend(module, observations, scratch, trained)
    own = Path(TEAMS, overrides["agents.team"]) if "agents.team" in overrides else Path()
    # A run that goes on keeps the file with its first weights.
    if not (isinstance(config, Path) and is_kept(file, config.parent / own)):
        settings["model"] = {"file": file, "append_head": head}
    return settings


def hand_back(model: Any, folder: Path) -> None:
    """The weights of a run that failed may be ruined, so a module keeps its own."""
    if _is_by_team(model):
        for team, own in model.items():
            hand_back(own, folder / TEAMS / team)
    saved = all((folder / name).exists() for name in ("result.json", "model.safetensors"))
    if is_module(model) and saved and read_run(folder).status != "failed":
        from ._module import take_back

        take_back(model, folder)
