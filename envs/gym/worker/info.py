"""Adds up the numbers in environments' info, in the shared memory."""

from __future__ import annotations

import math
import mmap
import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from . import scores
from .spaces import FINAL, MASK, Path

# For each name: a sum and a count, over all steps and over the last steps of episodes.
_FIGURES = 4
# The sums of a whole run must stay finite.
_LARGEST = 1e280
_DEEPEST = 8
_SKIPPED = frozenset((scores.SO_FAR, scores.CLOSED, MASK, "final_info", *FINAL))
# A run logs its own return, length and time.
_RECORDED = frozenset((scores.EPISODE, key) for key in "rlt")
_PLAIN = (float, int, bool)


def _as_number(value: Any) -> float:
    """NaN unless it is one number that a float can hold, which an array or a tensor may be."""
    try:
        if not isinstance(value, (numbers.Real, Decimal)):
            if math.prod(getattr(value, "shape", (0,))) != 1:
                return math.nan
            value = value.item()
        return float(value) if isinstance(value, (numbers.Real, Decimal)) else math.nan
    except (ArithmeticError, AttributeError, TypeError, ValueError, RuntimeError):
        return math.nan


def _both(first: Any, second: Any) -> Any:
    """The members that are in two masks, of which None has all."""
    if first is None or second is None:
        return second if first is None else first
    return first & second


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


class Numbers:
    """The owner learns each name once, in the order of their places, from `take_new_names`."""

    def __init__(self, memory: mmap.mmap, setup: dict[str, Any], by_slot: Any) -> None:
        # Each slot's own values go here too, unless it has no columns.
        self._by_slot = by_slot if by_slot.size else None
        self._count: int = setup["count"]
        self._most: int = setup["most_names"]
        start = setup["offsets"]["info"]
        self._sums = memoryview(memory)[start : start + self._most * _FIGURES * 8].cast("d")
        # Where in `_sums` the figures start, by the keys that lead to the number.
        self._places: dict[Path, int] = {}
        agents = setup["spaces"]["observations"].get("agents", ())
        self._names = {"", *(f"return.{agent}" for agent in agents)}
        self.new_names: list[str] = []

    def take_new_names(self) -> bytes:
        names, self.new_names = self.new_names, []
        return "".join(f"{name}\0" for name in (*names, "")).encode()

    def _place_for(self, path: Path) -> int:
        name = _printable(".".join(map(str, path)))
        if name in self._names:  # As with {"a.b": 1, "a": {"b": 2}}.
            name = _printable("".join(f"[{key!r}]" for key in path))
        self._names.add(name)
        self.new_names.append(name)
        return self._places.setdefault(path, len(self._places) * _FIGURES)

    def _add(self, path: Path, total: float, count: int, final: bool) -> None:
        if not -_LARGEST < total < _LARGEST:
            return
        if (place := self._places.get(path)) is None:
            if len(self._places) == self._most or path in _RECORDED:
                return
            place = self._place_for(path)
        place += 2 * final
        self._sums[place] += total
        self._sums[place + 1] += count

    def _keep(self, path: Path, slots: Any, values: Any) -> None:
        if self._by_slot is not None and path in self._places:
            self._by_slot[slots, self._places[path] // _FIGURES] = values

    def add(
        self, info: Any, ended: bool, slot: int, path: Path = (), outer: tuple[int, ...] = ()
    ) -> None:
        """Takes that of one environment's step. `outer` has the ids of the maps around it."""
        for key, value in info.items() if isinstance(info, (dict, Mapping)) else ():
            if key in _SKIPPED:
                continue
            if type(value) not in _PLAIN:
                if isinstance(value, Mapping):
                    if len(path) < _DEEPEST and id(value) not in (around := (*outer, id(info))):
                        self.add(value, ended, slot, (*path, key), around)
                    continue
                value = _as_number(value)
            self._add((*path, key), value, 1, False)
            if self._by_slot is not None and abs(value) < _LARGEST:
                self._keep((*path, key), slot, value)
            if ended:
                self._add((*path, key), value, 1, True)

    def _add_array(self, path: Path, values: Any, final: bool) -> None:
        if not abs(total := float(np.add.reduce(values, dtype=float))) < _LARGEST:
            values = values[np.abs(values, dtype=float) < _LARGEST / len(values)]
            total = float(values.sum(dtype=float))
        if len(values):
            self._add(path, total, len(values), final)

    def _by_member(self, value: Any) -> Any:
        """An array with a number or NaN for each member, or None. One number stands for all."""
        if isinstance(value, np.ndarray) and value.shape in ((self._count,), (self._count, 1)):
            if value.dtype.kind in "biuf":
                return value if value.ndim == 1 else value[:, 0]
            value = list(value)  # Gymnasium keeps NumPy's flags as objects.
        if isinstance(value, (list, tuple)) and len(value) == self._count:
            return np.array([_as_number(each) for each in value])
        return None if math.isnan(one := _as_number(value)) else np.full(self._count, one)

    def add_batch(self, info: Mapping[Any, Any], chosen: Any, ended: Any, path: Path = ()) -> None:
        """Takes that of a vector environment's step, for the members that are `chosen`.

        None stands for all as `chosen`, and for none as `ended`. That is most steps, and each call
        of NumPy that it spares is worth a microsecond or more.
        """
        for key, value in info.items():
            # The first is the mask of another key.
            if (str(key)[:1] == "_" and str(key)[1:] in info) or key in _SKIPPED:
                continue
            if type(value) is not np.ndarray and isinstance(value, Mapping):
                if len(path) < _DEEPEST:
                    inner = _both(chosen, info.get(f"_{key}"))
                    self.add_batch(value, inner, ended, (*path, key))
            elif (values := self._by_member(value)) is not None:
                present = _both(chosen, info.get(f"_{key}"))
                self._add_array((*path, key), values if present is None else values[present], False)
                if self._by_slot is not None:
                    members = slice(None) if present is None else present
                    self._keep((*path, key), members, values[members])
                if ended is not None:
                    self._add_array((*path, key), values[_both(present, ended)], True)
