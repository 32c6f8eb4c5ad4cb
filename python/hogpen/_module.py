"""Lends the caller's module to a run, and gives it the trained weights."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ._export import preferred_example, write_module
from ._incomplete import NORMALIZER, mark_incomplete, unmark
from ._policy import DESCRIPTION

# As learner/planning/file_model.cc names it.
_APPENDED_HEAD = re.compile(r"(appended_)*(head|policy)\.weight")


def _example(tree: Mapping[str, Any], parts: Iterator[Tensor | None]) -> Any:
    """The observation's tree, less what the model does not see."""
    if "parts" not in tree:
        return next(parts)
    inner = [_example(part, parts) for part in tree["parts"]]
    inner = [
        None if "critic_only" in part else example
        for part, example in zip(tree["parts"], inner, strict=True)
    ]
    keys = tree.get("keys", range(len(inner)))
    seen = {key: part for key, part in zip(keys, inner, strict=True) if part is not None}
    if not seen:
        return None
    return seen if "keys" in tree or len(seen) < len(inner) else tuple(inner)


def _leaves(tree: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [leaf for part in tree["parts"] for leaf in _leaves(part)] if "parts" in tree else [tree]


class Observations:
    """How a module takes the environment's. `inputs` is from `hogpen check --inputs`."""

    def __init__(self, inputs: Mapping[str, Any], module: nn.Module | None) -> None:
        self._space, self._seen = inputs["observation_space"], inputs["seen"]
        self._leaves = _leaves(self._space)
        self._shapes = padded = inputs["parts"] or [inputs["shape"]]
        self.rows = torch.tensor(inputs["rows"])
        # A Box of two dimensions that is no image gets a channel only if the module needs that.
        tables = [self._leaves[index].get("image") is False for index in self._seen]
        if module is not None and any(tables):
            with_channels = self.of(self.rows)
            self._shapes = [
                self._leaves[index]["shape"] if is_table else shape
                for index, is_table, shape in zip(self._seen, tables, padded, strict=True)
            ]
            bare = self.of(self.rows)
            if preferred_example(module, bare, with_channels) is not bare:
                self._shapes = padded

    def of(self, rows: Tensor) -> Any:
        """Views of these, whose last dimension has all of an observation's values."""
        batches = rows.split([math.prod(shape) for shape in self._shapes], -1)
        parts = {
            index: batch.unflatten(-1, shape)
            for index, batch, shape in zip(self._seen, batches, self._shapes, strict=True)
        }
        return _example(self._space, map(parts.get, range(len(self._leaves))))


def lend(
    module: nn.Module,
    observations: Observations,
    folder: Path,
    trained_elsewhere: Collection[str] | None = None,
) -> Path:
    path, example = folder / type(module).__name__, observations.of(observations.rows)
    return write_module(module, path, example, trained_elsewhere=trained_elsewhere).path


def _description(file: Path) -> str | None:
    try:
        with safetensors.safe_open(file, "pt") as opened:
            return str(opened.metadata()[DESCRIPTION])
    except safetensors.SafetensorError:  # It is TorchScript.
        return None


def is_kept(file: Path, run_folder: Path) -> bool:
    """Whether the run has the same module, whatever its weights."""
    kept = map(_description, run_folder.glob("module-*.safetensors"))
    return set(kept) == {_description(file)}


def take_back(module: nn.Module, run_folder: Path) -> None:
    trained = safetensors.torch.load_file(run_folder / "model.safetensors")
    unmark(module)
    own = module.state_dict(keep_vars=True)
    with torch.no_grad():
        for name in own.keys() & trained.keys():
            # A buffer of another type may hold more than its float32 copy does.
            if not own[name].float().cpu().equal(trained[name]):
                own[name].copy_(trained[name])
    has_head = not any(map(_APPENDED_HEAD.fullmatch, trained.keys() - own.keys()))
    normalizer = {name: trained[name] for name in trained if name.startswith(NORMALIZER)}
    if normalizer or not has_head:
        mark_incomplete(module, run_folder, has_head, normalizer)
