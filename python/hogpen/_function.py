"""Calls a user's loss or reward on plain tensors, so that torch.export can follow it."""

import contextlib
import difflib
import math
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from ._batch import Batch, action_of
from ._errors import UsageError
from ._module import Observations
from ._signature import Signature
from ._torchscript import first_line

# What docs/graphs.md calls an input: what it is `of`, and perhaps its `key` or its `first` output.
Source = dict[str, Any]

_NUMBERS = ("reward", "value", "target", "advantage", "log_probability")
_LIBRARIES = (torch.__path__[0], __file__.rpartition("/")[0])


def users_line(frames: list[traceback.FrameSummary]) -> str | None:
    """The innermost that is not of a library's."""
    own = [each for each in frames if not each.filename.startswith(_LIBRARIES)]
    return f"{own[-1].filename}:{own[-1].lineno}" if own else None


class _Followed(TorchFunctionMode):
    """A trace shows neither a block without gradients nor the line that a call is in."""

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        graph = getattr(
            getattr(torch.fx.experimental.proxy_tensor.get_proxy_mode(), "tracer", None),
            "graph",
            None,
        )
        known = len(graph.nodes) if graph else 0
        result = func(*args, **(kwargs or {}))
        if not torch.is_grad_enabled():
            result = tree_map_only(Tensor, Tensor.detach, result)
        if graph and len(graph.nodes) > known:
            place = users_line(traceback.extract_stack())
            for node in list(graph.nodes)[known:]:
                node.meta.setdefault("custom", {})["place"] = place
        return result


class _Info(Mapping[str, Tensor]):
    """Has any name that is asked for, as some come only at an episode's end."""

    def __init__(self, seen: list[str], take: Callable[[str], Tensor]) -> None:
        self._seen, self._take = seen, take

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._seen:
            if near := difflib.get_close_matches(name, self._seen, 1, 0.8):
                raise KeyError(f"the steps' info has no {name}; did you mean {near[0]}?")
            warnings.warn(
                f"the first steps' info has no {name}; it is 0 wherever a step lacks it",
                stacklevel=2,
            )
        return self._take(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._seen)

    def __len__(self) -> int:
        return len(self._seen)


class _LayerList(nn.Module):
    """Stands for a model that is no module."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        super().__init__()
        self._sizes, self._has_value = inputs["heads"], not inputs["replays"]

    def outputs(self, rows: int) -> Any:
        parts = [torch.randn(rows, size) for size in self._sizes]
        if len(parts) > 1 and self._has_value:
            parts[1] = parts[1][:, 0]
        return tuple(parts) if len(parts) > 1 else parts[0]

    def forward(self, *_arguments: Any) -> Any:
        raise TypeError("this model takes only batch.observation; give train a torch.nn.Module")


@contextlib.contextmanager
def _unvalidated() -> Iterator[None]:
    """torch.distributions would branch on its arguments' values."""
    before = torch.distributions.Distribution._validate_args
    torch.distributions.Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        torch.distributions.Distribution.set_default_validate_args(before)


def _rows_or_length(of: Any, length: Callable[[Any], int] = len) -> int:
    """`len` makes a plain number of the rows, which would fix them in the trace."""
    if isinstance(of, Batch):
        return _rows_or_length(of.reward)
    return of.shape[0] if isinstance(of, Tensor) and of.dim() else length(of)


class Function(nn.Module):
    """Takes a tensor for each of `sources`. Returns the result, and then each statistic.

    The model's outputs for `batch.observation` are among those, as the algorithm has them already.
    """

    def __init__(
        self,
        role: str,
        function: Callable[..., Any],
        module: nn.Module | None,
        observations: Observations,
        inputs: Mapping[str, Any],
    ) -> None:
        super().__init__()
        self.module = _LayerList(inputs) if module is None else module
        self.role, self._functions, self._inputs = role, [function], inputs
        self.sources: list[Source] = []
        self.examples: list[Tensor] = []
        self.statistics: list[str] = []
        example, count = observations.of(observations.rows), len(observations.rows)
        signature = Signature(self.module, example, None) if module is not None else None
        keys = (
            list(signature.shapes)
            if signature
            else list(Signature(nn.Identity(), example, None).shapes)
        )
        parts, self._observation_tree = tree_flatten(example)
        for of, shift in (("observation", 0), ("next_observation", 1)):
            for key, part in zip(keys, parts, strict=True):
                self._add({"of": of} | ({"key": key} if key else {}), part.roll(shift, 0))
        self._recurrent = bool(signature and signature.state_size)
        self._add_outputs(signature, example, count)
        self._add(
            {"of": "choices"}, torch.zeros(count, max(inputs["choices"], 1), dtype=torch.long)
        )
        self._add({"of": "sample"}, torch.rand(count, max(inputs["continuous"], 1)))
        self._add({"of": "mask"}, torch.ones(count, max(inputs["logits"], 1), dtype=torch.bool))
        for name in ("terminated", "truncated"):
            self._add({"of": name}, torch.rand(count) < 0.5)
        for name in ("builtin", *_NUMBERS):
            self._add({"of": name}, torch.rand(count))

    def _add(self, source: Source, example: Tensor) -> None:
        self.sources.append(source)
        self.examples.append(example.contiguous())

    def _add_outputs(self, signature: Signature | None, example: Any, count: int) -> None:
        with torch.no_grad():
            if isinstance(self.module, _LayerList):
                outputs = self.module.outputs(count)
            elif signature and self._recurrent:
                state = signature.split_state(torch.zeros(count, signature.state_size))
                outputs = (*self.module(example, state)[:-1], None)
            else:
                outputs = self.module(example)
        parts, self._output_tree = tree_flatten(outputs)
        # A log standard deviation that is returned once for all rows comes for each here.
        parts = [
            part
            if len(part) == count and part.numel() >= count and (part.dim() > 1 or index < 2)
            else part.reshape(1, -1).expand(count, -1)
            for index, part in enumerate(parts)
            if part is not None
        ]
        for index, part in enumerate(parts):
            first = sum(math.prod(each.shape[1:]) for each in parts[:index])
            self._add({"of": "outputs", "first": first}, part)

    def split(self, rows: Tensor) -> list[Tensor]:
        """The examples' rows with these numbers."""
        return [example[rows] for example in self.examples]

    def _batch(self, given: Callable[[str], list[Tensor]], info: Callable[[str], Tensor]) -> Batch:
        inputs = self._inputs
        names = [
            "reward",
            "terminated",
            *([] if inputs["replays"] else ["truncated", *_NUMBERS[1:]]),
        ]
        return Batch(
            observation=tree_unflatten(given("observation"), self._observation_tree),
            next_observation=tree_unflatten(given("next_observation"), self._observation_tree),
            action=action_of(inputs, *given("choices"), *given("sample")),
            info=_Info(inputs["info"], info),
            **{name: given(name)[0] for name in [*names, *["mask"] * inputs["masks"]]},
            **({"state": None} if self._recurrent else {}),
        )

    @contextlib.contextmanager
    def _knowing(self, observation: Any, outputs: list[Tensor]) -> Iterator[None]:
        forward = self.module.forward

        def known(first: Any, *others: Any, **keywords: Any) -> Any:
            if first is observation and not keywords and all(each is None for each in others):
                return tree_unflatten([*outputs, *[None] * self._recurrent], self._output_tree)
            if self._recurrent:
                raise TypeError("a recurrent model takes only batch.observation and batch.state")
            return forward(first, *others, **keywords)

        vars(self.module)["forward"] = known
        try:
            yield
        finally:
            del vars(self.module)["forward"]

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        pairs = list(zip(self.sources, tensors, strict=True))

        def given(of: str) -> list[Tensor]:
            return [tensor.clone() for source, tensor in pairs if source["of"] == of]

        def info(name: str) -> Tensor:
            source = {"of": "info", "key": name}
            if source not in self.sources:
                self._add(source, torch.rand(len(self.examples[0])))
            return next((x for known, x in pairs if known == source), given("reward")[0]).clone()

        batch = self._batch(given, info)
        builtin = given("builtin") if self.role == "loss" else []
        with (
            self._knowing(batch.observation, given("outputs")),
            _unvalidated(),
            mock.patch("builtins.len", _rows_or_length),
            _Followed(),
        ):
            result = self._functions[0](self.module, batch, *builtin)
        result, statistics = (
            result if isinstance(result, tuple) and len(result) == 2 else (result, {})
        )
        if not isinstance(statistics, Mapping) or not all(
            isinstance(each, Tensor) for each in (result, *statistics.values())
        ):
            raise UsageError(
                f"{self.role} must return a tensor, or that and a dict of named tensors"
            )
        if statistics and self.role != "loss":
            raise UsageError("reward must return one tensor; its mean is logged as learned_reward")
        self.statistics = list(map(str, statistics))
        return tuple(each.float().clone() for each in (result, *statistics.values()))

    def try_out(self) -> set[str]:
        """Finds the numbers of info that it reads. Returns the parameters that it trains."""
        try:
            result, *_ = results = self(*self.examples)
        except UsageError:
            raise
        except Exception as error:
            place = users_line(traceback.extract_tb(error.__traceback__))
            call = f"{self.role}(model, batch{', builtin' * (self.role == 'loss')})"
            raise UsageError(
                f"{place + ': ' if place else ''}{call} fails: {first_line(error)}"
            ) from error
        rows = len(self.examples[0])
        for name, each in zip((self.role, *self.statistics), results, strict=True):
            if each.shape not in ((rows,), (rows, 1), ()) or (
                self.role == "reward" and not each.dim()
            ):
                raise UsageError(
                    f"{name} has the shape {tuple(each.shape)} for {rows} rows, "
                    "but needs one value for each; "
                    "reduce the other dimensions, and look for a sum of (rows,) and (rows, 1)"
                )
        trained = {
            name: each for name, each in self.module.named_parameters() if each.requires_grad
        }
        if self.role != "loss" or not result.requires_grad:
            return set()
        gradients = torch.autograd.grad(result.sum(), list(trained.values()), allow_unused=True)
        return {name for name, each in zip(trained, gradients, strict=True) if each is not None}
