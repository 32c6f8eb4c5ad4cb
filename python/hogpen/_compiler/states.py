"""Reads a compiled environment's state back as Python's values."""

from __future__ import annotations

import collections
import dataclasses
from typing import Any

import numpy as np

from .episode import Traced
from .ir import Memory
from .tracing.facts import Facts
from .tracing.slots import ArrayOption, FieldsOption, NumberOption, Slot
from .tracing.values import ITEMS, TEXT, UNSET, Attribute, Const

ABSENT = UNSET.value


def _nested(array: Any, nest: tuple[type, ...]) -> Any:
    if not nest or nest[0] is np.ndarray:
        return array
    items = array.tolist() if len(nest) == 1 else [_nested(row, nest[1:]) for row in array]
    return items if nest[0] is list else tuple.__new__(nest[0], items)


@dataclasses.dataclass
class State:
    traced: Traced
    data: Any  # A buffer.

    def _values(self, memory: Memory) -> Any:
        return np.frombuffer(self.data, memory.dtype, memory.count, memory.offset)

    @property
    def copy(self) -> int:
        """Which of the copies that were made in Python it is."""
        return max(int(self._values(self.traced.copy)[0]) - 1, 0)

    def _number(self, option: NumberOption) -> Any:
        value = self._values(option.cell)[0]
        if option.union.is_mixed and self._values(option.narrow)[0]:
            return np.float32(value)
        return option.union.kind.make(value)

    def _array(self, option: ArrayOption) -> Any:
        lengths = iter(self._values(option.lengths).tolist())
        shape = [low if low == high else next(lengths) for low, high in option.sizes]
        data, offset, dtype = self.data, option.own.offset, option.kind.dtype
        if option.is_in_tables:
            data, offset = self.traced.program.tables, int(self._values(option.own)[0])
        strides = [stride * dtype.itemsize for stride in option.strides]
        return _nested(np.ndarray(shape, dtype, data, offset, strides).copy(), option.nest)

    def _object(self, option: FieldsOption) -> Any:
        cls: Any = option.cls
        read = ((key, self._read(slot)) for key, slot in option.fields.items())
        fields = {key: value for key, value in read if value is not ABSENT}
        if issubclass(cls, tuple):
            return tuple.__new__(cls, fields.values())
        if cls is collections.deque:
            return cls(fields[ITEMS], fields.get("maxlen"))
        if cls in (list, set, dict):
            return fields if cls is dict else cls(fields[ITEMS])
        made = cls.__new__(cls)
        for name, value in fields.items():
            object.__setattr__(made, name, value)
        return made

    def _read(self, slot: Slot) -> Any:
        options = list(slot.options.values())
        option = options[self._values(slot.tag)[0] if len(options) > 1 else 0]
        if option.only is not None:
            is_known = isinstance(option.only, Const) and option.only is not TEXT
            return option.only.value if isinstance(option.only, Const) and is_known else ABSENT
        if isinstance(option, NumberOption):
            return self._number(option)
        if isinstance(option, ArrayOption):
            return self._array(option)
        assert isinstance(option, FieldsOption)
        return self._object(option)

    def attributes(self) -> dict[Attribute, Any]:
        """Those that it has, and that are more than a text or a function."""
        values = ((attribute, self._read(slot)) for attribute, slot in self.traced.state.items())
        return {each: x for each, x in values if x is not ABSENT and each not in self.traced.logs}


class Screen:
    """A copy of the class in Python, which draws what a compiled one is doing."""

    def __init__(self, traced: Traced, env: Any) -> None:
        self._traced, self._env = traced, env
        self._holders = {each.title: each.real for each in Facts(env).owners.values()}
        env.reset()  # Wrappers let nothing be drawn before that.

    def showing(self, data: bytes) -> Any:
        """The environment, with the attributes of that state."""
        state = State(self._traced, data)
        values = {each: options[state.copy] for each, options in self._traced.variants.items()}
        for attribute, value in (values | state.attributes()).items():
            if attribute.owner.title in self._holders:
                object.__setattr__(self._holders[attribute.owner.title], attribute.name, value)
        return self._env
