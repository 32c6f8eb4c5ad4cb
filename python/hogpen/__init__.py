"""Trains with hogpen, reads its results, and moves PyTorch modules in and out of it."""

import importlib.util
from typing import TYPE_CHECKING

from ._command import evaluate, run, search, sweep
from ._compare import compare
from ._compiled import compiled
from ._control import RunControl
from ._errors import HogpenError, RunError, UsageError
from ._many import train_many
from ._results import (
    Estimate,
    Evaluation,
    Metrics,
    Point,
    Run,
    Scores,
    Search,
    Sweep,
    read_metrics,
    read_run,
    read_search,
    read_sweep,
)
from ._train import train

if TYPE_CHECKING:
    from ._actors import Actors
    from ._batch import Batch
    from ._export import Export, export
    from ._policy import Policy, TeamPolicies, load_policy
else:
    # These import torch, which takes seconds.
    _LAZY = {
        "Actors": "_actors",
        "Batch": "_batch",
        "Export": "_export",
        "export": "_export",
        "Policy": "_policy",
        "TeamPolicies": "_policy",
        "load_policy": "_policy",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if importlib.util.find_spec("torch") is None:
            raise ModuleNotFoundError(f"hogpen.{name} needs: pip install torch", name="torch")
        return getattr(importlib.import_module(f".{_LAZY[name]}", __name__), name)


__all__ = [
    "Actors",
    "Batch",
    "Estimate",
    "Evaluation",
    "Export",
    "HogpenError",
    "Metrics",
    "Point",
    "Policy",
    "Run",
    "RunControl",
    "RunError",
    "Scores",
    "Search",
    "Sweep",
    "TeamPolicies",
    "UsageError",
    "compare",
    "compiled",
    "evaluate",
    "export",
    "load_policy",
    "read_metrics",
    "read_run",
    "read_search",
    "read_sweep",
    "run",
    "search",
    "sweep",
    "train",
    "train_many",
]
