"""Maps a library's function to what is traced in its place."""

from __future__ import annotations

import builtins
import contextlib
import dataclasses
import functools
import importlib
import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..python import calls, constants, indexing
from ..tracing import arrays, objects
from ..tracing.tracer import Tracer
from ..tracing.values import Choice, Const, Value, is_none

Function = TypeVar("Function", bound=Callable[..., Any])

_MODULES = (
    *("builtin_calls", "containers", "creation", "elementwise", "linear_algebra", "reductions"),
    *("reordering", "shapes", "stand_ins"),
)
_PURE_MODULES = ("math", "numpy", "operator", "_operator", "itertools", "statistics", "bisect")
_PURE_BUILTINS = (
    *("abs", "bin", "bool", "chr", "divmod", "float", "format", "frozenset", "hex", "int"),
    *("issubclass", "len", "max", "min", "ord", "pow", "range", "repr", "round", "slice", "str"),
    *("sum", "tuple", "all", "any"),
)
# These change an argument, or read a file.
_IMPURE = (
    *("copyto", "fill_diagonal", "place", "put", "putmask", "put_along_axis", "at", "insort"),
    *("load", "loadtxt", "genfromtxt", "fromfile", "save", "savetxt", "savez", "seterr"),
    *("setitem", "delitem", "iadd", "sample", "fill", "sort", "resize", "partition"),
)


@dataclasses.dataclass(frozen=True)
class _Entry:
    original: object  # Kept, so that its id stays its own.
    function: Callable[..., Any]
    is_native: bool
    folds: bool


_entries: dict[int, _Entry] = {}


def _register(
    originals: Sequence[Any], is_native: bool, folds: bool
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _entries.update({id(each): _Entry(each, function, is_native, folds) for each in originals})
        return function

    return register


def native(*originals: Any, folds: bool = True) -> Callable[[Function], Function]:
    """For a function of a Tracer and Values. With `folds`, constants go to the original."""
    return _register(originals, True, folds)


def replaces(*originals: Any, folds: bool = True) -> Callable[[Function], Function]:
    """For a function in the Python that can be compiled."""
    return _register(originals, False, folds)


@functools.cache
def _load() -> None:
    for name in _MODULES:
        importlib.import_module(f"{__package__}.{name}")


def is_replaced(function: object) -> bool:
    _load()
    return id(function) in _entries


def _is_pure(function: Any) -> bool:
    name, holder = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if isinstance(function, np.ufunc):
        return True
    if holder is not None and not isinstance(holder, types.ModuleType):
        is_table = type(holder).__module__.startswith("pandas.")
        is_value = isinstance(holder, (str, bytes, int, float, np.generic, np.ndarray, np.ufunc))
        return (is_value or is_table) and name not in _IMPURE
    module = str(getattr(function, "__module__", ""))
    if module == "builtins":
        return name in _PURE_BUILTINS and function is getattr(builtins, name)
    is_random = module.startswith("numpy.random")
    is_impure = name in _IMPURE and function is not np.sort
    return module.partition(".")[0] in _PURE_MODULES and not (is_random or is_impure)


def _call_native(
    t: Tracer, entry: _Entry, given: Sequence[Value], named: dict[str, Value]
) -> Value:
    try:
        inspect.signature(entry.function).bind(t, *given, **named)
    except TypeError as error:
        raise t.error(f"these arguments cannot be compiled ({error})", "do without") from None

    def apply(*values: Value) -> Value:
        by_name = dict(zip(named, values[len(given) :], strict=True))
        result: Value = entry.function(t, *values[: len(given)], **by_name)
        return result

    return t.split_all([*given, *named.values()], apply)


def call(t: Tracer, function: Any, given: Sequence[Value], named: dict[str, Value]) -> Value | None:
    """None unless it is one of a library that the compiler knows."""
    _load()
    entry, is_pure = _entries.get(id(function)), _is_pure(function)
    if is_pure and "out" in named:
        out, named = named["out"], {name: x for name, x in named.items() if name != "out"}
        result = calls.call(t, Const(function), given, named)
        if not is_none(out):
            objects.before_write(t, target := arrays.from_value(t, out))
            indexing.assign(t, target, result)
        return result if is_none(out) else out
    values = [*given, *named.values()]
    if is_pure and (entry is None or entry.folds):
        is_numpy = str(getattr(function, "__module__", "numpy")).startswith("numpy")
        with contextlib.suppress(constants.VariesError):
            known = [constants.known(t, each) for each in values]
            if entry is None or is_numpy or not any(map(constants.holds_mutables, known)):
                return constants.fold(t, function, given, **named)
    if entry is None:
        if is_pure and any(isinstance(each, Choice) for each in values):
            count = len(given)
            return t.split_all(
                values,
                lambda *each: calls.call(
                    t, Const(function), each[:count], dict(zip(named, each[count:], strict=True))
                ),
            )
        return None
    if entry.is_native:
        return _call_native(t, entry, given, named)
    return calls.call(t, Const(entry.function), given, named)
