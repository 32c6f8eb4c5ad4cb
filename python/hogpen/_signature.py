"""Calls a user's module, whatever the structure of its inputs and its state, with plain tensors."""

import inspect
import math
import numbers
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ._errors import UsageError
from ._torchscript import first_line, is_script

# A batch or the shape of one observation, or a dict or tuple of those.
Example = Any
InitialState = Callable[[int], Any]

# Of a second argument that is a state although it has a default.
_STATE_NAME = re.compile("state|hidden|memory|carry|rnn|lstm|gru|^h[0cx]?$")
_FEW, _MORE = 3, 5


def _is_leaf(tree: Any) -> bool:
    if isinstance(tree, (tuple, list)):
        return all(isinstance(size, numbers.Integral) for size in tree)
    return not isinstance(tree, Mapping)


def _leaves(tree: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any]]:
    if _is_leaf(tree):
        yield ".".join(map(str, path)), tree
        return
    for key, part in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
        yield from _leaves(part, (*path, key))


def _like(tree: Any, values: Iterator[Any]) -> Any:
    if _is_leaf(tree):
        return next(values)
    if isinstance(tree, Mapping):
        return {key: _like(part, values) for key, part in tree.items()}
    parts = [_like(part, values) for part in tree]
    return type(tree)(*parts) if hasattr(tree, "_fields") else type(tree)(parts)


def _takes_state(module: nn.Module) -> bool:
    if is_script(module):
        return False
    second = list(inspect.signature(module.forward).parameters.values())[1:2]
    return any(
        each.kind == each.POSITIONAL_OR_KEYWORD
        and (each.default is each.empty or (each.default is None and _STATE_NAME.search(each.name)))
        for each in second
    )


def _as_tensor(leaf: Any) -> Tensor | None:
    """None for a shape."""
    if isinstance(leaf, (tuple, list)):
        return None
    try:
        batch = torch.as_tensor(leaf).detach().cpu().float()
    except (TypeError, ValueError, RuntimeError):
        batch = torch.empty(0)
    if batch.dim() < 2 or len(batch) == 0:
        raise UsageError(
            "the example must be a batch of observations, or the shape of one, or a dict of those"
        )
    return batch


class Signature(nn.Module):
    """Takes the inputs, and then perhaps a matrix of state. Returns a matrix for each output, and
    then perhaps one of the next state."""

    def __init__(self, module: nn.Module, example: Example, state: InitialState | None) -> None:
        super().__init__()
        self.module = module
        # Whether another graph will use its tensors, which must then stay apart.
        self.lends_weights = False
        leaves = dict(_leaves(example))
        batches = [_as_tensor(leaf) for leaf in leaves.values()]
        if len({None if batch is None else len(batch) for batch in batches}) != 1:
            raise UsageError("the parts of the example must be batches of one size, or all shapes")
        # By the keys of the observation. A single input has the key "".
        self.shapes: dict[str, tuple[int, ...]] = {
            key: tuple(map(int, leaf if batch is None else batch.shape[1:]))
            for (key, leaf), batch in zip(leaves.items(), batches, strict=True)
        }
        self._batches = [batch for batch in batches if batch is not None]
        self._tree = _like(example, iter([()] * len(leaves)))
        self._state_tree: Any = None
        # Of each tensor of the state: the dimension that has the rows, and the other sizes.
        self._states: list[tuple[int, tuple[int, ...]]] = []
        if state is not None or _takes_state(module):
            self._find_state(getattr(module, "initial_state", None) if state is None else state)
        self.state_size = sum(math.prod(shape) for _, shape in self._states)
        self.plain = list(self.shapes) == [""] and not self._states
        self._shared = self._find_shared()

    def _observations(self, count: int) -> list[Tensor]:
        if self._batches:
            return [batch[torch.arange(count) % len(batch)] for batch in self._batches]
        return [torch.zeros(count, *shape) for shape in self.shapes.values()]

    def _find_state(self, initial: InitialState | None) -> None:
        def first_step(count: int, state: Any) -> Any:
            try:
                with torch.no_grad():
                    result = self.module(_like(self._tree, iter(self._observations(count))), state)
            except Exception as error:
                advice = (
                    "; give export a function that makes it, as in state=lambda rows: "
                    "torch.zeros(rows, 64). Several inputs come as one dict or tuple"
                    if state is None
                    else ""
                )
                raise UsageError(
                    f"the module fails on a batch of {count} with "
                    f"{'None as the' if state is None else 'the'} "
                    f"state of a new episode: {first_line(error)}{advice}"
                ) from error
            if not isinstance(result, (tuple, list)) or len(result) < 2:
                raise UsageError(
                    "a module that takes a state must return the next one last, as in (logits, "
                    "value, state)"
                )
            return result

        if initial is not None and not callable(initial):
            raise UsageError("state must be a function, as in lambda rows: torch.zeros(rows, 64)")
        starts = [initial(count) if initial else None for count in (_FEW, _MORE)]
        few, more = first_step(_FEW, starts[0]), first_step(_MORE, starts[1])
        for (_, one), (_, other) in zip(_leaves(few[-1]), _leaves(more[-1]), strict=True):
            sizes = (
                list(zip(one.shape, other.shape, strict=True)) if isinstance(one, Tensor) else []
            )
            if [pair for pair in sizes if pair[0] != pair[1]] != [
                (_FEW, _MORE)
            ] or not one.is_floating_point():
                raise UsageError(
                    "each part of the module's state must be a float tensor with one dimension for "
                    "the rows"
                )
            axis = sizes.index((_FEW, _MORE))
            self._states.append((axis, tuple(one.shape[:axis] + one.shape[axis + 1 :])))
        zeros = _like(few[-1], (torch.zeros_like(leaf) for _, leaf in _leaves(few[-1])))
        self._state_tree = _like(few[-1], iter([()] * len(self._states)))
        pairs = zip(_leaves(first_step(_FEW, zeros)[-1]), _leaves(few[-1]), strict=True)
        if not all(one.allclose(other, 1e-4, 1e-5) for (_, one), (_, other) in pairs):
            raise UsageError(
                "an episode starts with a state of zeros, but the module starts with another; add "
                "that in its forward"
            )

    def split_state(self, matrix: Tensor) -> Any:
        parts = matrix.split([math.prod(shape) for _, shape in self._states], 1)
        leaves = (
            part.reshape(-1, *shape).movedim(0, axis).contiguous()
            for part, (axis, shape) in zip(parts, self._states, strict=True)
        )
        return _like(self._state_tree, leaves)

    def _returned(self, tensors: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """The outputs, and the tensors of the next state."""
        # The module may change its inputs in place.
        given = iter([tensor.clone() for tensor in tensors])
        arguments = [_like(self._tree, given), *(self.split_state(state) for state in given)]
        result = self.module(*arguments)
        parts = list(result) if isinstance(result, (tuple, list)) else [result]
        state = [leaf for _, leaf in _leaves(parts.pop())] if self._states else []
        if state and isinstance(parts[0], (tuple, list)):
            parts = list(parts[0])
        if not parts or not all(isinstance(part, Tensor) for part in parts):
            raise UsageError(
                "the module must return a tensor, or (logits, value), or (means, value, log_std)"
            )
        return parts, state

    def _matrix(self, part: Tensor, count: int, index: int) -> Tensor:
        if index in self._shared:
            return part.reshape(1, -1).expand(count, -1).float()
        # squeeze() drops the dimension of a single row, and a recurrent layer adds one for time.
        if count > 1 and next((size for size in part.shape if size != 1), 1) != count:
            raise UsageError(
                f"the module returns a tensor of shape {tuple(part.shape)} for {count} rows; "
                "it must keep the rows of a batch apart"
            )
        return part.reshape(count, -1).float()

    def _find_shared(self) -> set[int]:
        """A log standard deviation may be returned once for all rows."""
        try:
            with torch.no_grad():
                few, more = (self._returned(self._start(count))[0] for count in (_FEW, _MORE))
        except Exception:  # The probe will name it.
            return set()
        return {
            index
            for index in range(1, len(few))
            if len(few) == 3 and few[index].shape == more[index].shape
        }

    def _start(self, count: int) -> list[Tensor]:
        return self._observations(count) + (
            [torch.zeros(count, self.state_size)] if self._states else []
        )

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        count = tensors[0].shape[0]
        parts, state = self._returned(tensors)
        matrices = [self._matrix(part, count, index) for index, part in enumerate(parts)]
        moved = [
            leaf.movedim(axis, 0).reshape(count, -1)
            for leaf, (axis, _) in zip(state, self._states, strict=True)
        ]
        return (*matrices, *([torch.cat(moved, 1)] if state else []))

    def example(self) -> Tensor | Sequence[int]:
        """For `Joined`."""
        if self.plain:
            return self._batches[0] if self._batches else self.shapes[""]
        if not self._batches:
            return (sum(map(math.prod, self.shapes.values())) + self.state_size,)
        state = torch.rand(len(self._batches[0]), self.state_size) - 0.5
        return torch.cat([*(batch.flatten(1) for batch in self._batches), state], 1)

    def split(self, batch: Tensor) -> list[Tensor]:
        """From a batch for `Joined` to this module's arguments."""
        shapes = [*self.shapes.values(), *([(self.state_size,)] if self._states else [])]
        parts = batch.reshape(len(batch), -1).split([math.prod(shape) for shape in shapes], 1)
        return [
            part.reshape(-1, *shape).contiguous() for part, shape in zip(parts, shapes, strict=True)
        ]


class Joined(nn.Module):
    """Takes all of a signature's arguments as one batch."""

    def __init__(self, signature: Signature) -> None:
        super().__init__()
        self.signature = signature

    def forward(self, batch: Tensor) -> Any:
        return self.signature(*self.signature.split(batch))
