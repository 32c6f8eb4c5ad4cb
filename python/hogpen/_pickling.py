"""Pickles the caller's code and values for the workers."""

import contextlib
import ctypes
import io
import os
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle
import numpy as np

from . import _compiled, _rebuilding, _sources
from ._digest import beyond_variables
from ._errors import UsageError
from ._origins import find, is_own, is_script


class Call:
    """It is unpickled as the result of the call. `then` gets that and `state`."""

    def __init__(
        self,
        function: Callable[..., Any],
        *arguments: object,
        then: Callable[[Any, Any], None] | None = None,
        state: object = None,
    ) -> None:
        self._reduced = (function, arguments, *((state, None, None, then) if then else ()))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced


class Substitutes:
    """What is sent in place of certain values."""

    def __init__(self) -> None:
        self.by_id: dict[int, tuple[object, object]] = {}
        self.by_code: set[types.FunctionType] = set()
        """Functions whose names mean other code in a worker."""

    def add(self, value: object, substitute: object) -> None:
        self.by_id[id(value)] = value, substitute


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, substitutes: Substitutes) -> None:
        super().__init__(file)
        self._substitutes = substitutes

    def persistent_id(self, value: Any) -> object:
        """Unlike `reducer_override`, this is asked about dicts too."""
        known = self._substitutes.by_id
        is_new_dict = type(value) is dict and id(value) not in known
        if is_new_dict and (own := beyond_variables(value)) is not value:
            self._substitutes.add(value, Call(_rebuilding.variables, own))
        return known[id(value)][1] if id(value) in known else None

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is type(os.environ):
            return getattr, (os, "environb" if value is os.environb else "environ")
        # All copies of an environment would share a generator's state.
        if kind is np.random.Generator:
            return np.random.default_rng, ()
        if kind in (np.random.RandomState, random.Random):
            return kind, ()
        if issubclass(kind, ctypes.CDLL):
            return kind, (value._name,)
        if kind is types.FunctionType:
            return self._function(value)
        reduced = super().reducer_override(value)
        is_scripts = issubclass(kind, type) and value.__module__ == "__main__"
        if is_scripts and find("__main__", value.__qualname__) is value:
            # By this name a worker knows the class again, also in what an earlier launch sent.
            *before, _, extra = reduced[1]
            return reduced[0], (*before, f"__main__.{value.__qualname__}", extra), *reduced[2:]
        return reduced

    def _function(self, function: types.FunctionType) -> Any:
        by_code = function in self._substitutes.by_code
        reduce = self._dynamic_function_reduce if by_code else super().reducer_override
        reduced = reduce(function)
        may_compile = _compiled.in_use and reduced is not NotImplemented
        if (
            may_compile
            and function.__module__ != _rebuilding.__name__
            and (tree := _sources.tree_of(function.__code__))
        ):
            maker, (code, *rest), *others = reduced
            reduced = maker, (Call(_rebuilding.keep_tree, code, tree), *rest), *others
        module = str(function.__globals__.get("__name__"))
        shares = getattr(sys.modules.get(module), "__dict__", None) is function.__globals__
        if reduced is NotImplemented or not shares or is_script(module):
            return reduced
        if not by_code and not is_own(module):
            return reduced
        # It goes on sharing the globals of its module, where cloudpickle would give it copies.
        maker, (code, _, *rest), (own, state), *others = reduced
        arguments = code, Call(_rebuilding.globals_of, module), *rest
        return maker, arguments, (own, state | {"__globals__": {}}), *others


@contextlib.contextmanager
def _unimportable_by_value() -> Iterator[None]:
    running = {sys.modules[name].__name__ for name in list(sys.modules) if is_script(name)}
    running.discard("__main__")
    names = {_rebuilding.__name__, *running} - cloudpickle.list_registry_pickle_by_value()
    for name in names:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        yield
    finally:
        for name in names:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])


def dump_steps(steps: list[tuple[str, object]], substitutes: Substitutes) -> bytes:
    """For `load_steps`. Each value comes with what to call it, and they may share parts."""
    file = io.BytesIO()
    pickler = _Pickler(file, substitutes)
    with _unimportable_by_value():
        for what, value in steps:
            try:
                pickler.dump(value)
            except Exception as error:
                raise UsageError(
                    f"cannot send {what} to the actors: {error}. Give a function that makes the "
                    "environment, and open files, connections and the like in there"
                ) from error
    return file.getvalue()


def can_send(value: object, substitutes: Substitutes) -> bool:
    try:
        dump_steps([("", value)], substitutes)
    except UsageError:
        return False
    return True


def self_contained(steps: bytes) -> bytes:
    """For a plain `pickle.loads`."""
    with _unimportable_by_value():
        return bytes(cloudpickle.dumps(Call(_rebuilding.load_steps, steps)))
