"""Lends the caller's module to a run, and gives it the trained weights."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ._export import export, preferred_example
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


def _example_of(inputs: Mapping[str, Any], bare_tables: bool) -> Any:
    """With `bare_tables`, a Box of two dimensions that is no image gets no channel."""
    space, shapes = inputs["observation_space"], inputs["parts"] or [inputs["shape"]]
    leaves = _leaves(space)
    batches = torch.tensor(inputs["rows"]).split([math.prod(shape) for shape in shapes], 1)
    parts = {}
    for index, batch, shape in zip(inputs["seen"], batches, shapes, strict=True):
        is_bare = bare_tables and leaves[index].get("image") is False
        parts[index] = batch.reshape(-1, *(leaves[index]["shape"] if is_bare else shape))
    return _example(space, map(parts.get, range(len(leaves))))


def lend(module: nn.Module, inputs: Mapping[str, Any], folder: Path) -> Path:
    """`inputs` is from `hogpen check --inputs`."""
    example = _example_of(inputs, bare_tables=False)
    if any(leaf.get("image") is False for leaf in _leaves(inputs["observation_space"])):
        example = preferred_example(module, _example_of(inputs, bare_tables=True), example)
    return export(module, folder / type(module).__name__, example, quiet=True).path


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
