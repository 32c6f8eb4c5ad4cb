"""From the table of actions to what an environment takes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .spaces import Tree, assemble, choices, leaves


def column_type(leaf: Tree) -> type[np.generic]:
    return np.float32 if leaf["kind"] == "Box" else np.int64


def _bounds(leaf: Tree) -> list[NDArray[Any]]:
    return [
        np.reshape([none if bound is None else bound for bound in leaf[name]], leaf["shape"])
        for name, none in (("low", -np.inf), ("high", np.inf))
    ]


def _values(tree: Tree, mask: NDArray[Any] | None, turn: int = 0) -> list[NDArray[Any]]:
    """Legal ones, for each leaf. With `turn` 0 the first, and for a Box those nearest to zero."""
    columns, first = [], 0
    for _, leaf in leaves(tree):
        values = np.zeros(leaf["shape"], column_type(leaf))
        for index, size in enumerate(choices(leaf)):
            start = leaf["starts"][index] if "starts" in leaf else 0
            legal = range(size) if mask is None else mask[first : first + size].nonzero()[0]
            values.flat[index] = start + (legal[turn % len(legal)] if len(legal) else 0)
            first += size
        if leaf["kind"] == "Box":
            values[...] = np.clip(values + np.sin(turn) / 2, *_bounds(leaf))
        columns.append(values)
    return columns


class _Column:
    def __init__(self, leaf: Tree, values: NDArray[Any]) -> None:
        self._values = values
        self._kind: str = leaf["kind"]
        self._dtype = np.dtype(leaf["dtype"])
        # The owner has clipped them as float32, which another type's bounds need not be.
        self._bounds = _bounds(leaf) if self._kind == "Box" and self._dtype != np.float32 else None

    def batch(self) -> NDArray[Any]:
        """A copy, since an environment may keep its action."""
        values = self._values
        if self._bounds is not None:
            values = values if self._dtype.kind == "f" else np.rint(values)
            values = np.clip(values, self._bounds[0], self._bounds[1])
        return values.astype(self._dtype)

    def each(self) -> list[Any]:
        if self._kind == "Discrete":
            return list(self._values.tolist())
        batch = self.batch()
        # Iterating would turn a Box of no dimensions into a number, which it does not contain.
        return list(batch) if batch.ndim > 1 else [np.asarray(value) for value in batch]


class Actions:
    """`columns` has an array for each leaf, with a row for each environment."""

    def __init__(self, tree: Tree, columns: list[NDArray[Any]]) -> None:
        self._tree = tree
        self._arrays = columns
        self._columns = [
            _Column(leaf, values) for (_, leaf), values in zip(leaves(tree), columns, strict=True)
        ]

    def each(self) -> list[Any]:
        if "parts" not in self._tree:
            return self._columns[0].each()
        rows = zip(*(column.each() for column in self._columns), strict=True)
        return [assemble(self._tree, iter(row)) for row in rows]

    def batch(self) -> Any:
        """For a vector environment."""
        return assemble(self._tree, (column.batch() for column in self._columns))

    def write(self, row: int, values: list[NDArray[Any]]) -> None:
        """Gives one environment these values for each leaf, within their bounds."""
        for array, (_, leaf), value in zip(self._arrays, leaves(self._tree), values, strict=True):
            array[row] = np.clip(value, *_bounds(leaf)) if leaf["kind"] == "Box" else value

    def choose_first(self, row: int, mask: NDArray[Any] | None) -> None:
        """Gives one environment the first legal action."""
        self.write(row, _values(self._tree, mask))


def some_action(tree: Tree, mask: NDArray[Any] | None, turn: int) -> Actions:
    """A legal one for one environment, which depends on `turn`."""
    return Actions(tree, [values[None] for values in _values(tree, mask, turn)])
