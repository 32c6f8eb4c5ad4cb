"""Traces the way from hogpen's arrays to a class's action, and from its results back."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import ir
from .interface import Interface, Path, Tree, column_type
from .ir import Temp
from .library import builtin_calls, outputs, tables
from .python import attributes, calls, dicts, operators, sequences, subscripts
from .tracing import arithmetic, arrays, objects
from .tracing.tracer import Tracer
from .tracing.values import (
    FLOAT,
    NONE,
    Array,
    Choice,
    Const,
    Kind,
    Tuple,
    Value,
    as_number,
    class_of,
    is_none,
    number,
    strides_for,
)

_MOST_NAMES, _DEEPEST = 256, 8
# As in envs/gym/worker/info.py.
_UNLOGGED = ("action_mask", "final_info", "final_obs", "final_observation")
_RECORDED = [("episode", key) for key in "rlt"]


def _view(pointer: Temp, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    return Array(pointer, 0, shape, strides_for(shape), Kind(dtype), frozenset())


def columns(t: Tracer, pointers: Temp, leaves: list[Tree]) -> list[Array]:
    return [
        _view(t.code.load(ir.ADDRESS, pointers, at), tuple(leaf["shape"]), column_type(leaf))
        for at, leaf in enumerate(leaves)
    ]


def action(t: Tracer, tree: Tree, given: Iterator[Array]) -> Value:
    if "parts" in tree:
        parts = [action(t, part, given) for part in tree["parts"]]
        is_dict = "keys" in tree
        return (
            objects.make(t, dict, dict(zip(tree["keys"], parts, strict=True)))
            if is_dict
            else Tuple(tuple(parts))
        )
    column, dtype = next(given), np.dtype(tree["dtype"])
    if tree["kind"] == "Discrete":
        first, value = tree["starts"][0], arrays.load(t, column).operand
        return number(t.code.assume(value, first, first + tree["sizes"][0] - 1))
    if tree["kind"] != "Box":
        return arrays.copy(t, column, Kind(dtype))
    bounds = (
        np.reshape([none if each is None else each for each in tree[name]], tree["shape"])
        for name, none in (("low", -math.inf), ("high", math.inf))
    )
    arguments = [arrays.settled(t, column), Const(dtype), *map(Const, bounds)]
    return calls.call(t, Const(outputs.fitted), arguments)


def _write_leaf(t: Tracer, target: Array, leaf: Tree, value: Value, may_lend: bool) -> None:
    value = tables.as_values(t, value)
    if "origin" in leaf:
        origin = Const(np.reshape(leaf["origin"], leaf["shape"]))
        value = calls.call(t, Const(np.subtract), [value, origin])
    source = sequences.as_array(t, value)
    fits: ir.Operand = source.ndim == target.ndim
    for own, size in zip(source.shape, target.shape, strict=False):
        fits = t.code.both(fits, t.code.compare("eq", own, size))
    t.require(fits, f"an observation does not have the shape {target.shape} of its space")
    source = source.with_(shape=target.shape)
    if source.kind.is_float and not target.kind.is_float:
        are_whole = calls.call(t, Const(outputs.are_whole), [arrays.settled(t, source)])
        t.require(operators.truth(t, are_whole), "an observation has a fraction, unlike its space")
    base = source.base
    is_whole = source.is_contiguous and source.offset == 0 and source.kind == target.kind
    if may_lend and is_whole and isinstance(base, ir.Memory) and base.region == ir.STACK:
        size = math.prod(target.rooms)
        # An image is then drawn where it is wanted.
        if base.lent is None and base.count == size and base.bytes > 64:
            base.lent = target.base
            return
    arrays.copy_into(t, target, source)


def write_observation(t: Tracer, interface: Interface, targets: list[Array], whole: Value) -> None:
    for (path, leaf), target in zip(interface.observations, targets, strict=True):
        part = whole
        for key in path:
            part = subscripts.get(t, part, Const(key))
        if isinstance(part, Choice):
            t.split(part, lambda each, to=target, of=leaf: _write_leaf(t, to, of, each, False))  # type: ignore[misc]
        else:
            _write_leaf(t, target, leaf, part, may_lend=True)


def _mask_at(t: Tracer, place: list[Any], env: Any, observation: Value, info: Value) -> Value:
    holder, *keys = place
    if holder == "method":
        while (layer := attributes.without_checkers(env)) is not layer.unwrapped:
            if hasattr(layer, keys[0]):
                break
            env = layer.env
        found = dicts.defined(t, attributes.find(t, Const(layer), keys[0]), lambda: NONE)

        def called(each: Value) -> Value:
            return calls.call(t, each, []) if builtin_calls.is_callable(each) else each

        return t.split(found, called)
    part = observation if holder == "observation" else info
    for key in keys:
        part = calls.call(t, Const(outputs.part_of), [part, Const(key)])
    return part


def write_mask(
    t: Tracer, interface: Interface, pointer: Temp, env: Any, observation: Value, info: Value
) -> None:
    tree = Const(interface.action_tree)
    target = _view(pointer, (interface.action_tree["width"],), np.dtype(np.uint8))

    def write(mask: Value, places: list[tuple[list[Any], bool]]) -> None:
        (place, may_list), *others = places
        if is_none(mask) and others:
            look(others)
            return
        if may_list and not is_none(mask):
            name = Const(place[1] if place[0] == "method" else place[-1])
            flags = calls.call(t, Const(outputs.listed_flags), [mask, name, tree])
        else:
            flags = calls.call(t, Const(outputs.flags), [mask, tree])
        array = sequences.as_array(t, flags)
        fits = t.code.compare("eq", array.shape[0], target.shape[0])
        t.require(fits, f"an action mask does not have {target.shape[0]} flags")
        arrays.copy_into(t, target, array)

    def look(places: list[tuple[list[Any], bool]]) -> None:
        t.split(_mask_at(t, places[0][0], env, observation, info), lambda x: write(x, places))

    if interface.mask_places:
        look(interface.mask_places)


class Info:
    """The numbers of a step's `info`, by the keys that lead to them."""

    def __init__(self) -> None:
        self.paths: list[Path] = []

    def names(self) -> list[str]:
        names = [""]
        for path in self.paths:
            name = ".".join(map(str, path))
            name = "".join(f"[{key!r}]" for key in path) if name in names else name
            names.append(name.encode(errors="backslashreplace").decode().replace("\0", "\\0"))
        return names[1:]

    def write(self, t: Tracer, pointer: Temp, value: Value, path: Path = ()) -> None:
        if isinstance(value, Choice):
            t.split(value, lambda each: self.write(t, pointer, each, path))
        elif issubclass(class_of(value), dict) and len(path) <= _DEEPEST:
            for key, part in dicts.entries(t, value).items():
                if key not in _UNLOGGED:
                    self.write(t, pointer, part, (*path, key))
        elif path and path not in _RECORDED and (as_number(value) or _has_one(t, value)):
            if path not in self.paths and len(self.paths) < _MOST_NAMES:
                self.paths.append(path)
            if path in self.paths:
                operand = arithmetic.cast(t, builtin_calls.single(t, value), FLOAT)
                t.code.store(FLOAT.dtype, pointer, self.paths.index(path), operand)

    def clear(self, t: Tracer, pointer: Temp) -> None:
        for at in range(len(self.paths)):
            t.code.store(FLOAT.dtype, pointer, at, math.nan)


def _has_one(t: Tracer, value: Value) -> bool:
    array = arrays.from_value(t, value) if arrays.is_array(value) else None
    return array is not None and array.is_fixed and math.prod(array.rooms) == 1
