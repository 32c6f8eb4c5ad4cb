"""Traces a class's `reset` and `step` into the two functions that envs/gym/ loads.

The state starts as zeros. The first reset finds a flag unset, and starts from the attributes as
`__init__` left them. All other calls get them from slots, and all calls put them there.
"""

from __future__ import annotations

import contextlib
import dataclasses
import dis
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._sources import place_in
from . import ir, results
from .errors import CompileError
from .interface import Interface
from .ir import Block, Temp
from .library import builtin_calls, stand_ins
from .program import Function, Program
from .python import attributes, calls, constants, copies, operators, sequences
from .tracing import arithmetic
from .tracing.facts import Facts, RestartError, attributes_of
from .tracing.slots import Junction, Slot
from .tracing.tracer import PathEndError, Tracer
from .tracing.values import BOOL, FLOAT32, UNSET, Array, Attribute, Const, Tuple, Value

RESET, STEP = "hogpen_class_reset", "hogpen_class_step"
_MOST_PASSES = 200


def _line_that_sets(cls: type, name: str) -> str | None:
    """In an `__init__`."""
    for base in cls.__mro__:
        code = getattr(vars(base).get("__init__"), "__code__", None)
        for each in dis.get_instructions(code) if code else ():
            if code and (each.opname, each.argval) == ("STORE_ATTR", name):
                line = next(line for _, end, line in code.co_lines() if each.offset < end)
                return place_in(code.co_filename, line)
    return None


@dataclasses.dataclass
class Traced:
    program: Program
    state: dict[Attribute, Slot]
    # Has 1 more than the index of the copy that an environment is, or 0 before its first reset.
    copy: ir.Memory
    info: results.Info
    notes: list[str]
    generators: list[tuple[Any, str]]
    packages: set[str]
    logs: set[Attribute]
    copies: int
    variants: dict[Attribute, list[Any]]
    # The file and line of "reset" and of "step".
    places: dict[str, str]


class _Episode:
    def __init__(self, envs: Sequence[Any], interface: Interface) -> None:
        self._env, self._interface = envs[0], interface
        self._facts = Facts(self._env)
        copies.compare(self._facts, envs[1:])
        self._forget_slots()

    def _forget_slots(self) -> None:
        self._t = Tracer(self._facts)
        self._junction = Junction(self._t, is_state=True)
        self._slots: dict[Attribute, Slot] = {}
        self._copy = self._junction.cell(np.dtype(np.uint8))

    def _first_value(self, attribute: Attribute) -> Value:
        t, real, name = self._t, attribute.owner.real, attribute.name
        if name not in (own := attributes_of(real)):
            return UNSET
        if attribute in self._facts.variants:
            return builtin_calls.deep_copy(t, copies.value_of(t, attribute))
        found = stand_ins.constant(t, real, name, own[name])
        is_same = isinstance(found, Const) and found.value is own[name]
        value = constants.thaw(t, own[name], (attribute,)) if is_same else found
        for buffer in value.roots if isinstance(value, Array) else ():
            buffer.where = _line_that_sets(type(real), name) or buffer.where
        return value

    def _load(self, value_of: Callable[[Attribute], Value]) -> None:
        for attribute in list(self._facts.state):
            value = value_of(attribute)
            self._t.store[attribute.owner][attribute.name] = value
        self._junction.begin()

    def _from_slot(self, attribute: Attribute) -> Value:
        slot = self._slots.get(attribute)
        return slot.get() if slot else self._first_value(attribute)

    def _save(self) -> None:
        t, facts, junction = self._t, self._facts, self._junction
        values = {each: t.store[each.owner].get(each.name, UNSET) for each in facts.state}
        if facts.changed:
            return
        known = len(junction.arrays)
        with junction.going_back():
            for attribute, value in values.items():
                if attribute not in self._slots:
                    self._slots[attribute] = Slot(junction, str(attribute), attribute in facts.read)
                self._slots[attribute].widen(value)
        if not junction.widened and len(junction.arrays) == known:
            for attribute, value in values.items():
                self._slots[attribute].put(value)
            junction.commit()

    def _begin(self, name: str, count: int) -> Function:
        t = self._t
        function = Function(name, [Temp(ir.POINTER) for _ in range(count)], Block())
        t.start(function.entry, {owner: {} for owner in self._facts.owners.values()})
        t.chance, t.all_tables, t.jumps, t.last_return = *function.arguments[1:3], [], None
        t.copy = t.code.assume(
            t.code.sub(t.code.load(self._copy.dtype, self._copy), 1), -1, self._facts.copies - 1
        )
        return function

    def _call(self, name: str, count: int, *given: Value) -> Sequence[Value]:
        t = self._t
        result = calls.call(
            t, attributes.get(t, Const(attributes.without_checkers(self._env)), name), given
        )
        parts = t.split(result, lambda each: Tuple(tuple(sequences.unpack(t, each, count))))
        return sequences.unpack(t, parts)

    def _observations(self, pointers: Temp) -> list[Array]:
        return results.columns(
            self._t, pointers, [leaf for _, leaf in self._interface.observations]
        )

    def _trace_reset(self) -> Function:
        t, function = self._t, self._begin(RESET, 5)
        targets, mask = self._observations(function.arguments[3]), function.arguments[4]

        def reset(value_of: Callable[[Attribute], Value]) -> None:
            self._load(value_of)
            observation, info = self._call("reset", 2)
            results.write_mask(t, self._interface, mask, self._env, observation, info)
            results.write_observation(t, self._interface, targets, observation)
            self._save()
            raise PathEndError

        def first() -> None:
            t.copy = copies.draw(t)
            t.code.store(self._copy.dtype, self._copy, 0, t.code.add(t.copy, 1))
            reset(self._first_value)

        copy = t.copy
        t.when(t.code.compare("lt", copy, 0), first)
        t.copy = t.code.maximum(copy, 0)
        with contextlib.suppress(PathEndError):
            reset(self._from_slot)
        return function

    def _trace_step(self) -> Function:
        t, function, interface = self._t, self._begin(STEP, 8), self._interface
        actions, observations, mask, numbers, outcome = function.arguments[3:]
        t.copy, targets = t.code.maximum(t.copy, 0), self._observations(observations)
        t.code.go_to(rest := Block())
        t.code.block = rest
        with contextlib.suppress(PathEndError):
            self._load(self._from_slot)
            given = iter(results.columns(t, actions, interface.actions))
            action = results.action(t, interface.action_tree, given)
            observation, reward, *endings, info = self._call("step", 5, action)
            self._info.write(t, numbers, info)
            paid = t.split(reward, lambda each: builtin_calls.single(t, each))
            t.code.store(
                FLOAT32.dtype,
                outcome,
                0,
                arithmetic.cast(t, arithmetic.need_number(t, paid), FLOAT32),
            )
            flags = [operators.truth(t, each) for each in endings]
            for at, flag in enumerate(flags, FLOAT32.dtype.itemsize):
                t.code.store(BOOL.dtype, outcome, at, flag)
            t.branch(
                t.code.negate(flags[0]),
                lambda: results.write_mask(t, interface, mask, self._env, observation, info),
            )
            results.write_observation(t, interface, targets, observation)
            self._save()
        t.code.block = function.entry
        self._info.clear(t, numbers)
        return function

    def _pass(self) -> list[Function] | None:
        facts = self._facts
        facts.changed = facts.are_lists_changed = self._junction.widened = False
        self._info, self._t.notes = results.Info(), {}
        read = len(facts.read)
        try:
            functions = [self._trace_reset(), self._trace_step()]
        except RestartError:
            self._forget_slots()
            return None
        except CompileError:
            # What it has learned on the way may mend that.
            if not (facts.changed or facts.are_lists_changed or len(facts.read) > read):
                raise
            facts.changed = True
        if facts.are_lists_changed or len(facts.read) > read:
            self._forget_slots()
            return None
        return None if facts.changed or self._junction.widened else functions

    def trace(self) -> Traced:
        for _ in range(_MOST_PASSES):
            if functions := self._pass():
                break
        else:
            raise CompileError(
                f"{self._junction.last_widened} grows with each step; give it a fixed size, as an "
                "array that is filled bit by bit, or a deque with a maxlen"
            )
        state = [self._copy, *(each for slot in self._slots.values() for each in slot.memories())]
        t, facts = self._t, self._facts
        methods = {name: getattr(self._env.unwrapped, name).__code__ for name in ("reset", "step")}
        return Traced(
            program=Program(functions, state),
            state=self._slots,
            copy=self._copy,
            info=self._info,
            notes=list(t.notes),
            generators=list(t.generators.values()),
            packages=t.packages,
            logs=facts.logs - facts.read,
            copies=facts.copies if facts.variants.keys() & facts.read else 1,
            variants=facts.variants,
            places={
                name: place_in(code.co_filename, code.co_firstlineno)
                for name, code in methods.items()
            },
        )


def trace(envs: Sequence[Any], interface: Interface) -> Traced:
    """`envs` are copies of one environment as they were made. Only their differences count."""
    return _Episode(envs, interface).trace()
