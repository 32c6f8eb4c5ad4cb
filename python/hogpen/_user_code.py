"""Exports a user's loss and reward, as the file that docs/graphs.md specifies."""

import contextlib
import inspect
import json
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ._errors import InexpressibleError, UsageError
from ._formula import Formula
from ._function import Function
from ._function_network import describe_network
from ._incomplete import unmark
from ._module import Observations
from ._stand_ins import without_fast_path
from ._torchscript import copy_to_cpu
from ._trace import trace

_ROWS = (torch.tensor([0, 3, 6]), torch.tensor([0, 1, 2, 4, 5, 6, 7]))


def _source_of(function: Callable[..., Any]) -> str:
    with contextlib.suppress(OSError, TypeError):
        return inspect.getsource(function)
    return ""


def _describe(function: Function, trained: set[str]) -> dict[str, Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Trying it out has shown them.
            found = trace(function, *_ROWS)
    except InexpressibleError as error:
        raise UsageError(
            f"{function.role} cannot be exported, as {error}. It must compute with tensors alone: "
            "use torch.where in place of an if, and no .item() or NumPy"
        ) from error
    formula = Formula(function, found)
    result, *statistics = formula.results
    network = describe_network(function, found, formula, trained) if formula.needs else None
    return {
        "steps": formula.steps,
        "result": result,
        "statistics": [
            {"name": name, "step": step}
            for name, step in zip(function.statistics, statistics, strict=True)
        ],
    } | ({"network": network} if network else {})


def export_code(
    functions: Mapping[str, Any],
    module: nn.Module | None,
    observations: Observations,
    inputs: Mapping[str, Any],
    folder: Path,
) -> tuple[Path, set[str] | None]:
    """The file, and the module's parameters that it trains: None if it uses no tensor of those."""
    code: dict[str, Any] = {"format": 1}
    trained: set[str] = set()
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), without_fast_path():
        torch.default_generator.manual_seed(0)
        for role, given in functions.items():
            if not callable(given):
                raise UsageError(f"{role} must be a function, not a {type(given).__name__}")
            own = None if module is None else copy_to_cpu(module).eval()
            if own is not None:
                unmark(own)
            function = Function(role, given, own, observations, inputs)
            reached = function.try_out()
            code[role] = {"source": _source_of(given)} | _describe(function, reached)
            trained |= reached
    tensors = [
        each for role in functions for each in code[role].get("network", {}).get("tensors", [])
    ]
    file = folder / "code.json"
    file.write_text(json.dumps(code), encoding="utf-8")
    return file, trained if any(each["names"] for each in tensors) else None
