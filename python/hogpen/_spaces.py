"""From an environment's observations to a model's inputs, and from its draws to actions.

These follow observation_encoder.h and action_decoder.h in models/interface, on the trees that
docs/graphs.md specifies.
"""

import functools
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ._errors import UsageError

Tree = Mapping[str, Any]
Path = tuple[Any, ...]

# Of a squashed policy, as in algorithms/policy.h.
_LOG_STD_RANGE = (-20, 2)
_MASK = "action_mask"
_WIDEST_RANGE = 1e9


def _keys(tree: Tree) -> list[Any]:
    return list(tree.get("keys", range(len(tree["parts"]))))


def _leaves(tree: Tree, path: Path = (), scale: float = 1) -> Iterator[tuple[Path, Tree]]:
    scale = tree.get("scale", scale)
    if "parts" not in tree:
        yield path, {**tree, "scale": scale}
        return
    for key, part in zip(_keys(tree), tree["parts"], strict=True):
        if "critic_only" not in part:
            yield from _leaves(part, (*path, key), scale)


def _assemble(tree: Tree, values: Iterator[Any]) -> Any:
    if "parts" not in tree:
        return next(values)
    parts = [_assemble(part, values) for part in tree["parts"]]
    return dict(zip(tree["keys"], parts, strict=True)) if "keys" in tree else tuple(parts)


def _choices(tree: Tree) -> list[int]:
    sizes: list[int] = []
    for _, leaf in _leaves(tree):
        binary = leaf["kind"] == "MultiBinary"
        sizes += [2] * math.prod(leaf["shape"]) if binary else leaf.get("sizes", [])
    return sizes


def _place(path: Path) -> str:
    return f" at {'.'.join(map(str, path))!r}" if path else ""


def _origin(leaf: Tree) -> Tensor:
    return torch.tensor(leaf["origin"], dtype=torch.float64).reshape(leaf["shape"])


def _channels_first(leaf: Tree, values: Tensor) -> Tensor:
    return values.movedim(-1, -3) if leaf.get("channels_last") else values


def _flat(leaf: Tree, batch: Tensor) -> Tensor:
    """A row of floats for each observation, not yet scaled."""
    if "origin" in leaf:
        batch = batch.double() - _origin(leaf)
    batch = _channels_first(leaf, batch).reshape(-1, math.prod(leaf["shape"]))
    if "sizes" not in leaf:
        return batch.float()
    parts = [
        values.long() == torch.arange(start, start + size)
        for values, start, size in zip(
            batch.split(1, 1), leaf["starts"], leaf["sizes"], strict=True
        )
    ]
    return torch.cat(parts, 1).float()


def _checked(leaf: Tree, path: Path, batch: NDArray[Any]) -> Tensor:
    if "sizes" not in leaf:
        values = batch.astype(np.float64 if "origin" in leaf else np.float32)
        if not np.isfinite(values).all():
            raise UsageError(f"the observation{_place(path)} is not finite")
        if leaf.get("bytes") and (values != values.clip(0, 255).round()).any():
            raise UsageError(f"the observation{_place(path)} must have whole numbers from 0 to 255")
        return torch.from_numpy(values)
    counted = batch.reshape(len(batch), -1) - np.array(leaf["starts"])
    if not ((counted >= 0) & (counted < leaf["sizes"]) & (counted % 1 == 0)).all():
        raise UsageError(f"the observation{_place(path)} is outside its {leaf['kind']} space")
    return torch.from_numpy(batch.astype(np.int64))


def _flags(mask: Any, tree: Tree, count: int) -> NDArray[Any]:
    """Takes each row's flags end to end, or nested as the space's `sample` takes them."""
    width = sum(_choices(tree))
    if mask is None or width == 0:
        return np.ones((count, width), np.bool_)
    if isinstance(mask, Mapping):
        mask = tuple(mask.get(key) for key in tree["keys"])
    if not isinstance(mask, tuple) or np.isscalar(mask[0]):
        if (np.asarray(mask, np.float32) < 0).any():
            raise UsageError("the mask needs 1 for a legal action and 0 for any other")
        return np.asarray(mask, np.bool_).reshape(count, -1)
    parts = tree.get("parts", [tree] * len(mask))
    return np.concatenate([_flags(*pair, count) for pair in zip(mask, parts, strict=True)], 1)


def _masked(logits: Tensor, legal: Tensor) -> Tensor:
    """An entry with no legal value takes its first."""
    first = torch.arange(logits.shape[1]) == 0
    return logits.masked_fill(~(legal | (first & ~legal.any(1, keepdim=True))), -torch.inf)


def _bounded(leaf: Tree, sample: Tensor) -> Tensor:
    low, high = (
        np.array([none if bound is None else bound for bound in leaf[name]], np.float64)
        for name, none in (("low", -np.inf), ("high", np.inf))
    )
    scaled = np.array(leaf.get("scaled", high - low <= _WIDEST_RANGE))
    half, start = np.where(scaled, (high - low) / 2, 1), np.where(scaled, low, 0)
    values = torch.tensor(start) + torch.tensor(half) * (
        sample.double() + torch.tensor(scaled * 1.0)
    )
    if np.dtype(leaf["dtype"]).kind != "f":
        values = values.round()
    return values.maximum(torch.tensor(low)).minimum(torch.tensor(high))


class Spaces:
    def __init__(self, description: Mapping[str, Any]) -> None:
        self._input_shape: list[int] = description["input"]["shape"]
        self._input_scale: float = description["input"].get("scale", 1.0)
        # The weights of hogpen 0.1 name no spaces. They had one action, counted here from 0.
        self._observations: Tree | None = description.get("observation_space")
        self._seen: list[int] = description.get("seen", [0])
        if "outputs" not in description:
            raise UsageError("predict needs the weights of a run, not an exported module")
        choice = {"kind": "Discrete", "shape": [], "dtype": "int64", "starts": [0]}
        self._actions: Tree = description.get(
            "action_space", choice | {"sizes": description["outputs"][:1]}
        )
        self._input_type: str = description["input"].get("type", "float32")
        self.masked: bool = description.get("masks", False)
        self._squashed: bool = description.get("squashed", False)
        self.choices = _choices(self._actions)

    def _guess(self, observation: Any) -> Tree:
        """The space that an observation suggests, for weights that name none."""
        shape, given = self._input_shape, np.asarray(observation)
        box = {"kind": "Box", "scale": self._input_scale}
        if len(shape) == 1 and given.dtype.kind in "iu" and list(given.shape[-1:]) != shape:
            return box | {"kind": "Discrete", "shape": [], "sizes": shape, "starts": [0]}
        last = [*shape[1:], shape[0]]
        if len(shape) == 3 and last != shape and list(given.shape[-3:]) == last:
            return box | {"shape": last, "channels_last": True}
        plane = len(shape) == 3 and shape[0] == 1 and list(given.shape[-3:]) != shape
        return box | {"shape": shape[1:] if plane else shape}

    def seen(self, observation: Any = None) -> list[tuple[Path, Tree]]:
        """The leaves that the policy sees. For weights that name no space, the observation's."""
        plain = {
            "kind": "Box",
            "shape": self._input_shape,
            "dtype": self._input_type,
            "scale": self._input_scale,
        }
        tree = self._observations or (plain if observation is None else self._guess(observation))
        leaves = list(_leaves(tree))
        return [leaves[index] for index in self._seen if index < len(leaves)]

    def action_leaves(self) -> list[tuple[Path, Tree]]:
        return list(_leaves(self._actions))

    def join(self, leaves: Sequence[Tree], batches: Sequence[Tensor]) -> Tensor:
        """A batch of inputs, less the model's own scale."""
        parts = [
            _flat(leaf, batch) * (leaf["scale"] / self._input_scale)
            for leaf, batch in zip(leaves, batches, strict=True)
        ]
        joined = torch.cat(parts, 1)
        # What only the critic sees comes last.
        if unseen := math.prod(self._input_shape) - joined.shape[1]:
            joined = torch.cat([joined, joined.new_zeros(joined.shape[0], unseen)], 1)
        return joined.reshape(-1, *self._input_shape)

    def shifted(self, inputs: Tensor) -> Tensor:
        """A batch of inputs, less the origins that `join` subtracts."""
        leaves = [leaf for _, leaf in self.seen()]
        if not any("origin" in leaf for leaf in leaves):
            return inputs
        sizes = [sum(leaf.get("sizes", [])) or math.prod(leaf["shape"]) for leaf in leaves]
        origins = [
            torch.zeros(size, dtype=torch.float64)
            if "origin" not in leaf
            else _channels_first(leaf, _origin(leaf)).ravel() * (leaf["scale"] / self._input_scale)
            for leaf, size in zip(leaves, sizes, strict=True)
        ]
        return inputs.double() - torch.cat(origins).reshape(self._input_shape).to(inputs.device)

    def encode(self, observation: Any) -> tuple[Tensor, bool]:
        """What `join` makes of it, and whether there was just one."""
        seen = self.seen(observation)
        batches, counts = [], set()
        for path, leaf in seen:
            try:
                values = np.asarray(functools.reduce(operator.getitem, path, observation))
            except (LookupError, TypeError, ValueError):
                raise UsageError(f"the observation has no array{_place(path)}") from None
            shape = tuple(leaf["shape"])
            if shape not in (values.shape, values.shape[1:]):
                raise UsageError(
                    f"the observation{_place(path)} must have the shape {shape}, or be a batch of "
                    f"such, but has {values.shape}"
                )
            counts.add(None if values.shape == shape else len(values))
            batches.append(_checked(leaf, path, values[None] if values.shape == shape else values))
        if len(counts) > 1:
            raise UsageError("the parts of the observation are batches of differing sizes")
        return self.join([leaf for _, leaf in seen], batches), None in counts

    def given_mask(self, observation: Any, argument: Any) -> Any:
        if argument is None and self.masked and isinstance(observation, Mapping):
            return observation.get(_MASK)
        return argument

    def mask(self, given: Any, count: int) -> Tensor | None:
        if given is None:
            if self.masked:
                raise UsageError(
                    "the policy was trained with action masks, and without one it would play "
                    'illegal actions; pass action_masks=, such as info["action_mask"] or '
                    "env.action_masks()"
                )
            return None
        try:
            flags = _flags(given, self._actions, count).reshape(count, sum(self.choices))
        except (LookupError, TypeError, ValueError):
            raise UsageError(
                f"the mask needs {sum(self.choices)} flags for each of {count} observations"
            ) from None
        if [leaf["kind"] for _, leaf in self.action_leaves()] == ["Discrete"] and not flags.any(
            1
        ).all():
            raise UsageError("the mask leaves no legal action")
        return torch.tensor(flags)

    def act(self, outputs: Sequence[Tensor], mask: Tensor | None, draws: bool) -> list[Tensor]:
        """A batch for each leaf of the actions, from the outputs of the model's heads."""
        draws = draws and len(outputs) > 1
        logits, sample = outputs[0][:, : sum(self.choices)], outputs[0][:, sum(self.choices) :]
        parts = logits.split(self.choices, 1) if self.choices else ()
        if mask is not None:
            parts = tuple(map(_masked, parts, mask.split(self.choices, 1)))
        chosen = [
            torch.multinomial(part.softmax(1), 1) if draws else part.argmax(1, keepdim=True)
            for part in parts
        ]
        if self._squashed:
            if draws:
                sample = sample + outputs[1].clamp(*_LOG_STD_RANGE).exp() * torch.randn_like(sample)
            sample = sample.tanh()
        elif draws and len(outputs) > 2:
            sample = sample + outputs[2].exp() * torch.randn_like(sample)
        actions = []
        for _, leaf in self.action_leaves():
            size = math.prod(leaf["shape"])
            if leaf["kind"] == "Box":
                values, sample = _bounded(leaf, sample[:, :size]), sample[:, size:]
            else:
                values, chosen = (
                    torch.cat(chosen[:size], 1) + torch.tensor(leaf.get("starts", 0)),
                    chosen[size:],
                )
            actions.append(values.reshape(-1, *leaf["shape"]))
        return actions

    def decode(self, actions: Sequence[Tensor], single: bool) -> Any:
        """What `act` gave, as the environment takes it."""
        parts = []
        for (_, leaf), values in zip(self.action_leaves(), actions, strict=True):
            batch = values.numpy().astype(leaf["dtype"])
            # Environments look a Discrete action up in tables, for which an array will not do.
            parts.append(
                (batch[0] if leaf["kind"] == "Discrete" else batch[0, ...]) if single else batch
            )
        return _assemble(self._actions, iter(parts))
