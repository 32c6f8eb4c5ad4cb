"""A digest of all that tracing an environment could read, which takes less time than tracing.

It errs towards too much: a change that does not matter costs only a trace.
"""

from __future__ import annotations

import hashlib
import io
import pickle
import random
import sys
import types
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from .. import _sources
from .tracing.facts import attributes_of, is_instance

# Their code and constants are known by the versions of Python and of the packages.
_STEADY = frozenset(
    (
        *("bisect", "builtins", "collections", "copy", "dataclasses", "enum", "functools"),
        *("gymnasium", "hogpen", "itertools", "logging", "math", "numpy", "operator", "pandas"),
        *("random", "statistics", "types", "typing", "warnings"),
    )
)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_ACCESSORS = (types.GetSetDescriptorType, types.MemberDescriptorType)


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _codes(constant) if isinstance(constant, types.CodeType) else ()


class _Hasher(io.RawIOBase):
    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, data: Any) -> int:
        self.hash.update(data)
        return memoryview(data).nbytes


class _Describer(pickle.Pickler):
    """What it writes cannot be loaded: it has code, classes and modules as their parts."""

    def __init__(self, file: _Hasher, own: set[str]) -> None:
        super().__init__(file, protocol=5)
        self._own = own
        self.packages: set[str] = set()

    def _follows(self, module: str) -> bool:
        package = module.partition(".")[0]
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_installed = "-packages/" in file or package in sys.stdlib_module_names
        follows = module in self._own or not (is_installed or package in _STEADY)
        follows |= package in self._own and package not in _STEADY
        self.packages |= {package} if follows else set()
        return follows

    def _parts(self, value: Any) -> object:
        if isinstance(value, types.FunctionType):
            if not self._follows(module := str(value.__globals__.get("__name__"))):
                return module, value.__qualname__, value.__closure__
            names = sorted({name for code in _codes(value.__code__) for name in code.co_names})
            used = [(name, value.__globals__[name]) for name in names if name in value.__globals__]
            defaults = value.__defaults__, value.__kwdefaults__
            return (
                value.__code__,
                used,
                defaults,
                value.__closure__,
                vars(value),
                _sources.text_of(value.__code__),
            )
        if isinstance(value, types.CodeType):
            return (
                value.co_filename,
                value.co_code,
                value.co_consts,
                value.co_names,
                list(value.co_lines()),
            )
        if isinstance(value, (type, types.ModuleType)):
            module = value.__module__ if isinstance(value, type) else value.__name__
            own = dict(vars(value)) if self._follows(module) else {}
            kept = [
                (name, x)
                for name, x in own.items()
                if callable(x) or (name[:2] != "__" and name != "_abc_impl")
            ]
            return module, value.__name__, getattr(value, "__bases__", ()), kept
        if isinstance(value, types.CellType):
            return (value.cell_contents,)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, (staticmethod, classmethod, types.MethodType)):
            return value.__func__, getattr(value, "__self__", None)
        if isinstance(value, (*_GENERATORS, *_ACCESSORS)):
            return ()
        if isinstance(value, gymnasium.Env) or self._follows(type(value).__module__):
            # Its own way to be pickled may leave attributes out.
            return attributes_of(value) if is_instance(value) else None
        return (value.__wrapped__,) if hasattr(value, "cache_info") else None

    def reducer_override(self, value: Any) -> Any:
        if value is tuple or value is type or (parts := self._parts(value)) is None:
            return NotImplemented
        # As its state the parts come after it, so that they may refer to it.
        return tuple, (), (None if isinstance(value, type) else type(value), parts)


class Fingerprint:
    def __init__(self, envs: list[Any], *others: object) -> None:
        """`digest` is None if they hold something that cannot be described."""
        modules = {cls.__module__ for cls in type(envs[0].unwrapped).__mro__[:-1]}
        own = {each for each in modules if each.startswith("gymnasium.envs.")}
        own |= {each.partition(".")[0] for each in modules} - set(sys.stdlib_module_names)
        describer = _Describer(hasher := _Hasher(), own)
        self.digest: str | None = None
        self._packages = describer.packages
        try:
            describer.dump((envs, others))
        except Exception:  # Any object may raise what it likes.
            return
        self.digest = hasher.hash.hexdigest()

    def covers(self, packages: set[str]) -> bool:
        return packages <= self._packages | _STEADY
