"""Steps as tensors, for a user's loss, reward or learner."""

import difflib
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only


class Batch:
    """Has a field for each thing that is known of a step, such as `observation` and `reward`.

    Its tensors have rows first in a loss or a reward, and steps and then environments from
    `Actors.collect`.
    """

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __getattr__(self, name: str) -> Any:
        near = [
            f"; did you mean {each}?" for each in difflib.get_close_matches(name, vars(self), 1)
        ]
        advice = near[0] if near else f"; it has {', '.join(vars(self))}"
        raise AttributeError(f"this batch has no {name}{advice}")

    def _mapped(self, change: Any) -> "Batch":
        fields = {name: each for name, each in vars(self).items() if name != "state"}
        return Batch(**tree_map_only(Tensor, change, fields))

    def flatten(self) -> "Batch":
        """The same memory, with one row for each step of each environment. It has no `state`."""
        return self._mapped(lambda tensor: tensor.flatten(0, 1))

    def __getitem__(self, index: Any) -> "Batch":
        """Those rows of every tensor. It has no `state`."""
        return self._mapped(lambda tensor: tensor[index])

    def __len__(self) -> int:
        return len(self.reward)

    def to(self, device: torch.device | str) -> "Batch":
        return Batch(**tree_map_only(Tensor, lambda tensor: tensor.to(device), vars(self)))


def action_of(inputs: Mapping[str, Any], choices: Tensor, sample: Tensor) -> Any:
    """`inputs` is from `hogpen check --inputs`. The last dimension has an action's values."""
    if not inputs["choices"]:
        return sample
    chosen = choices.squeeze(-1) if inputs["action_space"].get("kind") == "Discrete" else choices
    return (chosen, sample) if inputs["continuous"] else chosen
