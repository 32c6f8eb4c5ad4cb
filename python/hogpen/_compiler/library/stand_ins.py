"""Puts the generators of draws.py in place of those that a class finds, wherever it finds them.

The tracer records each place, so that the check can do the same to the class in Python.
"""

from __future__ import annotations

import contextlib
import functools
import random
import types
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding

from .. import ir
from ..python import constants
from ..tracing.tracer import Tracer
from ..tracing.values import INT, NONE, Const, Origin, Value, is_none, number
from . import draws, spaces
from .registry import native

_TRACED = draws.Makers(draws.Source([]))
_MAKERS = {
    id(np.random.default_rng): "default_rng",
    id(seeding.np_random): "np_random",
    id(np.random.RandomState): "make_random_state",
    id(random.Random): "make_random",
}


def _stand_in(value: Any, makers: draws.Makers) -> Any:
    if id(value) in _MAKERS:
        return getattr(makers, _MAKERS[id(value)])
    if value is np.random.seed or value is random.seed:
        return makers.random_state.seed if value is np.random.seed else makers.random.seed
    for cls, generator in (
        (np.random.Generator, makers.generator),
        (np.random.RandomState, makers.random_state),
        (random.Random, makers.random),
    ):
        if isinstance(value, cls):
            return generator
        if callable(value) and isinstance(getattr(value, "__self__", None), cls):
            return getattr(generator, value.__name__, None)
    return None


def constant(t: Tracer, holder: Any, name: str, value: Any, origin: Origin = None) -> Value:
    """For what has been read from a module's dict, or from an attribute of `holder`."""
    if not isinstance(holder, (dict, types.CellType)):
        named = holder if isinstance(holder, (type, types.ModuleType)) else type(holder)
        module = named.__module__ if isinstance(named, type) else named.__name__
        t.packages.add(module.partition(".")[0])
    found = _stand_in(value, _TRACED)
    if found is None:
        return Const(value, origin)
    t.generators[id(holder), name] = holder, name
    return Const(found)


def of_environment(t: Tracer, env: gymnasium.Env[Any, Any]) -> Value:
    return constant(t, env.unwrapped, "np_random", env.np_random)


def sampler(t: Tracer, space: gymnasium.Space[Any]) -> Value:
    t.generators[id(space), "sample"] = space, "sample"
    return Const(functools.partial(spaces.sample, _TRACED.generator, space))


def is_generator(value: Any) -> bool:
    return isinstance(value, (draws.Generator, draws.Random))


@contextlib.contextmanager
def in_place(places: Iterable[tuple[Any, str]], source: draws.Source) -> Iterator[None]:
    makers = draws.Makers(source)
    with contextlib.ExitStack() as restoring:
        for holder, name in places:
            is_dict = isinstance(holder, dict)
            own = holder[name] if is_dict else getattr(holder, name)
            put = holder.__setitem__ if is_dict else functools.partial(setattr, holder)
            if isinstance(holder, gymnasium.Space):
                found = _stand_in(own, makers) or functools.partial(
                    spaces.sample, makers.generator, holder
                )
                name = "_np_random" if name == "np_random" else name
            else:
                found = _stand_in(own, makers) or own
            restoring.callback(put, name, own)
            put(name, found)
        yield


@native(draws.refuse_fixed)
def _refuse_fixed(t: Tracer, seed: Value) -> Value:
    if not is_none(seed):
        raise t.error(
            "a generator gets a seed of its own within an episode",
            "draw from self.np_random, and compute in __init__ what is the same in each episode",
        )
    return NONE


@native(draws.is_known_small)
def _is_known_small(t: Tracer, mean: Value) -> Value:
    known = np.asarray(constants.known(t, mean) if constants.is_known(t, mean) else -1)
    return Const(bool(np.all((known >= 0) & (known < draws.SMALL_MEAN))))


@native(draws.top_bits)
def _top_bits(t: Tracer, source: Value, count: Value) -> Value:
    def op(name: str, a: ir.Operand, b: ir.Operand) -> ir.Operand:
        return t.code.emit(name, ir.INT, a, b)

    def rotated(bits: ir.Operand, by: int) -> ir.Operand:
        return op("or", op("shift_left", bits, by), op("shift_in_zeros", bits, 64 - by))

    a, b, c, d = (t.code.load(INT.dtype, t.chance, at) for at in range(4))
    result = op("add", rotated(op("add", a, d), 23), a)
    e, f = op("xor", c, a), op("xor", d, b)
    words = op("xor", a, f), op("xor", b, e), op("xor", e, op("shift_left", b, 17)), rotated(f, 45)
    for at, word in enumerate(words):
        t.code.store(INT.dtype, t.chance, at, word)
    bits = constants.known(t, count)
    return number(t.code.assume(op("shift_in_zeros", result, 64 - bits), 0, (1 << bits) - 1))
