"""Adds up the numbers in environments' info, in the InfoNumbers of the shared memory."""

from __future__ import annotations

import math
import mmap
from typing import Any

import numpy as np

from .scores import RECORDED
from .spaces import FINAL, MASK

_MOST, _NAME_BYTES, _ENTRY_BYTES = 64, 64, 96
_NUMBERS = (float, int, np.floating, np.integer, np.bool_)
_SKIPPED = frozenset((*RECORDED, MASK, "final_info"))
_DEEPEST = 4


def _is_entered(key: object, value: object, prefix: str) -> bool:
    return isinstance(value, dict) and key not in _SKIPPED and prefix.count(".") < _DEEPEST


def _both(first: Any, second: Any) -> Any:
    """The members that are in two masks, of which None has all."""
    if first is None or second is None:
        return second if first is None else first
    return first & second


class Numbers:
    def __init__(self, memory: mmap.mmap, count: int) -> None:
        self._memory = memory
        self._batch = (count,)
        self._sums = memoryview(memory)[: _MOST * _ENTRY_BYTES].cast("d")
        # Where in `_sums` each name's figures start.
        self._places: dict[str, int] = {}

    def _add(self, name: str, total: float, count: int, final: bool) -> None:
        if not math.isfinite(total):
            return
        if (place := self._places.get(name)) is None:
            if len(self._places) == _MOST or not name:
                return
            start = len(self._places) * _ENTRY_BYTES
            whole = name.encode(errors="replace")[: _NAME_BYTES - 1].replace(b"\0", b"?")
            self._memory[start : start + len(whole)] = whole
            place = self._places[name] = (start + _NAME_BYTES) // 8
        place += 2 * final
        self._sums[place] += total
        self._sums[place + 1] += count

    def add(self, info: Any, ended: bool, prefix: str = "") -> None:
        """Takes that of one environment's step."""
        for key, value in info.items() if isinstance(info, dict) else ():
            if isinstance(value, _NUMBERS) or (
                type(value) is np.ndarray and value.shape == () and value.dtype.kind in "biuf"
            ):
                self._add(f"{prefix}{key}", float(value), 1, False)
                if ended:
                    self._add(f"{prefix}{key}", float(value), 1, True)
            elif _is_entered(key, value, prefix):
                self.add(value, ended, f"{prefix}{key}.")

    def _add_array(self, name: str, values: Any, final: bool) -> None:
        if not math.isfinite(total := float(np.add.reduce(values, dtype=float))):
            values = values[np.isfinite(values)]
            total = float(values.sum(dtype=float))
        if len(values):
            self._add(name, total, len(values), final)

    def add_batch(self, info: dict[str, Any], chosen: Any, ended: Any, prefix: str = "") -> None:
        """Takes that of a vector environment's step, for the members that are `chosen`.

        None stands for all as `chosen`, and for none as `ended`. That is most steps, and each call
        of NumPy that it spares is worth a microsecond or more.
        """
        for key, values in info.items():
            # The first is the mask of another key.
            if (str(key)[:1] == "_" and str(key)[1:] in info) or key in FINAL:
                continue
            if _is_entered(key, values, prefix):
                self.add_batch(values, chosen, ended, f"{prefix}{key}.")
            elif getattr(values, "shape", None) == self._batch and values.dtype.kind in "biufO":
                if values.dtype.kind == "O":  # Gymnasium keeps NumPy's flags as objects.
                    values = np.array(
                        [at if isinstance(at, _NUMBERS) else math.nan for at in values], float
                    )
                present = _both(chosen, info.get(f"_{key}"))
                taken = values if present is None else values[present]
                self._add_array(f"{prefix}{key}", taken, False)
                if ended is not None:
                    self._add_array(f"{prefix}{key}", values[_both(present, ended)], True)
