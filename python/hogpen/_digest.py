"""Hashes a value by what it holds, so that equal values match from one process to another."""

import collections
import contextlib
import copyreg
import ctypes
import enum
import hashlib
import os
import random
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ._bytecode import functions_in, uses_of
from ._native import is_native
from ._origins import is_importable

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
# Gymnasium fills these in when they are first used.
LAZY = frozenset({"_np_random", "_np_random_seed", "_cached_spec"})
_BOOKKEEPING = (types.MemberDescriptorType, types.GetSetDescriptorType)
_END = object()


def name_of(kind: Any) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def attributes(value: object) -> dict[str, Any]:
    """Its own, without any that a `__getattr__` would make up."""
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def members(holder: type | types.ModuleType) -> dict[str, Any]:
    """Without what Python keeps there for itself."""
    return {
        name: member
        for name, member in sorted(vars(holder).items())
        if not issubclass(type(member), _BOOKKEEPING)
        and name not in ("_abc_impl", "_is_protocol", "__annotate__", "__annotate_func__")
        and (not name.startswith("__") or functions_in(member))
    }


def cells(function: types.FunctionType) -> dict[str, Any]:
    held = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    found = {}
    for name, cell in held:
        with contextlib.suppress(ValueError):  # It is empty.
            found[name] = cell.cell_contents
    return found


def beyond_variables(value: dict[Any, Any]) -> dict[Any, Any]:
    """If it is a copy of os.environ, the entries in which it differs. Otherwise `value` itself."""
    if "PATH" not in value:
        return value
    own = {
        name: each
        for name, each in value.items()
        if not (type(name) is type(each) is str and each == os.environ.get(name))
    }
    return own if len(value) - len(own) > max(2, len(os.environ) / 2) else value


def _order(value: Any) -> str:
    """A key for sorting that depends on no hash or address."""
    if type(value) in ATOMS or isinstance(value, (enum.Enum, np.generic, type, os.PathLike)):
        return repr(value)
    if isinstance(value, (tuple, frozenset)):
        parts = map(_order, value)
        return str(list(parts) if isinstance(value, tuple) else sorted(parts))
    plain = [(name, part) for name, part in attributes(value).items() if type(part) in ATOMS]
    return getattr(value, "__qualname__", "") + repr(plain)


class Digest:
    """Classes, functions and modules that can be imported count by their names.

    Generators count without their state, the order of a set or a plain dict says nothing, and what
    cannot be looked into counts by its type.
    """

    def __init__(self, opaque: Sequence[object] = ()) -> None:
        self._opaque = opaque
        self._arrays: dict[int, tuple[object, list[Any]]] = {}
        # By id, with the value, so that no other gets that id.
        self.seen: dict[int, tuple[object, bytes]] = {}
        self.forget()

    def forget(self) -> None:
        self.seen = {id(each): (each, b"") for each in self._opaque}

    def __call__(self, value: object) -> str:
        # Not by recursion, as a chain of objects can be long.
        stack: list[tuple[object, Iterator[Any], Any]] = [(None, iter([value]), hashlib.sha256())]
        while True:
            holder, parts, state = stack[-1]
            part = next(parts, _END)
            if type(part) in ATOMS:
                state.update(ascii(self._atom(part)).encode() + b",")
            elif id(part) in self.seen:
                state.update(self.seen[id(part)][1])
            elif part is not _END:
                self.seen[id(part)] = part, b"itself"
                stack.append((part, iter(self._parts(part)), hashlib.sha256()))
            elif len(stack) == 1:
                return str(state.hexdigest())
            else:
                stack.pop()
                self.seen[id(holder)] = holder, state.digest()
                stack[-1][2].update(state.digest())

    def of_member(self, member: object) -> str:
        """A function counts by its code here, though it has a name."""
        return self([self._code(each) for each in functions_in(member)] or member)

    def _atom(self, value: Any) -> Any:
        return value

    def _code(self, function: types.FunctionType) -> list[Any]:
        instructions = uses_of(function.__code__).instructions
        return [instructions, function.__defaults__, function.__kwdefaults__, cells(function)]

    def _function(self, function: types.FunctionType) -> list[Any]:
        return [name_of(function)] if is_importable(function) else self._code(function)

    def _class(self, kind: type) -> list[Any]:
        if is_importable(kind) or kind.__module__ == "builtins":
            return [name_of(kind)]
        if issubclass(kind, enum.Enum):
            return [(each.name, each.value) for each in kind]
        return [kind.__bases__, members(kind)]

    def _module(self, module: types.ModuleType) -> list[Any]:
        return [module.__name__]

    def _native(self, value: object) -> list[Any]:
        return [name_of(type(value))]

    def _fields(self, value: object, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: part for name, part in fields.items() if name not in LAZY}

    def _object(self, value: Any) -> list[Any]:
        kind: Any = type(value)
        own = attributes(value)
        if callable(value) and "__wrapped__" in own:
            return [name_of(kind), own["__wrapped__"]]
        if "_ezpickle_args" in own:
            return [kind, self._fields(value, own)]
        try:
            reducer = copyreg.dispatch_table.get(kind)
            reduced: Any = reducer(value) if reducer else kind.__reduce_ex__(value, 4)
            if isinstance(reduced, str):
                return [name_of(kind), reduced]
            maker, arguments, state, items, entries = (*reduced, None, None, None)[:5]
            items, entries = list(items or ()), list(entries or ())
        except Exception:
            return [kind, self._fields(value, own)]
        if type(state) is dict:
            state = self._fields(value, state)
        ordered = isinstance(value, collections.OrderedDict)
        return [maker, arguments, state, items, entries if ordered else dict(entries)]

    def _array(self, array: Any) -> list[Any]:
        if array.dtype.hasobject:
            return [array.shape, array.tolist()]
        if id(array) not in self._arrays:
            content = hashlib.sha256(array.tobytes()).digest()
            self._arrays[id(array)] = array, [str(array.dtype), array.shape, content]
        return self._arrays[id(array)][1]

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        torch = sys.modules.get("torch")
        if kind in (list, tuple):
            numbers = len(value) > 64 and set(map(type, value)) <= {int, float}
            return [kind.__name__, *([repr(value)] if numbers else value)]
        if issubclass(kind, (set, frozenset)):
            return ["set", *sorted(value, key=_order)]
        if kind in (dict, types.MappingProxyType):
            return [
                "dict",
                *sorted(beyond_variables(value).items(), key=lambda item: _order(item[0])),
            ]
        if kind is types.FunctionType:
            return self._function(value)
        if kind is types.MethodType:
            return [value.__func__, value.__self__]
        if issubclass(kind, type):
            return self._class(value)
        if issubclass(kind, types.ModuleType):
            return self._module(value)
        if functions := functions_in(value):
            return [kind.__name__, *functions]
        if kind is np.ndarray or issubclass(kind, np.generic):
            return self._array(value)
        if issubclass(kind, ctypes.CDLL):
            return ["library", value._name]
        if issubclass(kind, os.PathLike):
            return ["path", os.fspath(value)]
        if issubclass(kind, (*_GENERATORS, type(os.environ))) or (
            torch and kind is torch.Generator
        ):
            return [kind.__name__]
        if torch and issubclass(kind, torch.Tensor) and not value.is_meta:
            dense = (value.dequantize() if value.is_quantized else value).detach().cpu().to_dense()
            content = dense.reshape(-1).contiguous().view(torch.uint8).numpy()
            return [str(value.dtype), tuple(value.shape), content]
        return self._native(value) if is_native(value) else self._object(value)
