"""Reads a constant table of pandas at rows that vary: by `iloc`, `loc`, `iat` and `at`."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from ..python import constants, indexing, sequences, subscripts
from ..tracing import arithmetic
from ..tracing.tracer import Tracer
from ..tracing.values import Const, Native, Tuple, Value, class_of, is_none, number

_BY_POSITION, _BY_LABEL = ("iloc", "iat"), ("loc", "at")


@dataclasses.dataclass(eq=False)
class Rows(Value):
    """`table.iloc[rows]`, for an index or a slice."""

    table: Any
    rows: Value


@dataclasses.dataclass(eq=False)
class Indexer(Value):
    table: Any
    by_label: bool


def _is_table(value: Value) -> bool:
    cls = class_of(value)
    return cls.__module__.partition(".")[0] == "pandas" and cls.__name__ in ("DataFrame", "Series")


def _values(t: Tracer, table: Any, rows: Value) -> Value:
    key = id(table)
    if key not in t.facts.converted:
        t.facts.converted[key] = table, np.ascontiguousarray(table.to_numpy())
    return subscripts.get(t, Const(t.facts.converted[key][1]), rows)


def _narrowed(t: Tracer, table: Any, rows: Value) -> Value:
    """What has one axis left is taken for an array, unless that is a row with named columns."""
    return _values(t, table, rows) if table.ndim == 1 else Rows(table, rows)


def _positions(t: Tracer, table: Any, labels: Value) -> Value:
    first = int(table.index[0]) if table.index.dtype.kind == "i" else 0
    if not np.array_equal(table.index, first + np.arange(len(table))):
        raise t.error("this table's rows are not numbered in order", "use .iloc, or .reset_index()")

    def position(label: Value, more: int = 0) -> Value:
        if is_none(label):
            return label
        at = t.code.add(arithmetic.need_integer(t, label), more - first)
        t.require(t.code.compare("ge", at, 0), "an index is out of bounds")
        return number(at)

    # A slice of labels has its end too.
    parts = indexing.slice_parts(labels)
    return (
        Tuple((position(parts[0]), position(parts[1], 1), parts[2]), slice)
        if parts
        else position(labels)
    )


def subscript(t: Tracer, whole: Value, index: Value) -> Value | None:
    if isinstance(whole, Rows):
        columns = constants.need(t, index, "the column")
        return _narrowed(t, constants.run(t, whole.table.__getitem__, columns), whole.rows)
    if isinstance(whole, Const) and _is_table(whole):
        by_label = indexing.slice_parts(index) is None
        whole = Indexer(whole.value, by_label)
    if not isinstance(whole, Indexer):
        return None
    table, rows = whole.table, index
    if constants.is_known(t, index):
        indexer = table.loc if whole.by_label else table.iloc
        return Const(constants.run(t, indexer.__getitem__, constants.known(t, index)))
    if class_of(index) is tuple:
        rows, columns = sequences.unpack(t, index, 2)
        key = slice(None), constants.need(t, columns, "the column")
        table = constants.run(t, (table.loc if whole.by_label else table.iloc).__getitem__, key)
    return _narrowed(t, table, _positions(t, table, rows) if whole.by_label else rows)


def as_values(t: Tracer, value: Value) -> Value:
    return _values(t, value.table, value.rows) if isinstance(value, Rows) else value


def member(t: Tracer, value: Value, name: str) -> Value | None:
    if isinstance(value, Const) and _is_table(value) and name in (*_BY_POSITION, *_BY_LABEL):
        return Indexer(value.value, name in _BY_LABEL)
    if not isinstance(value, Rows):
        return None
    if name in ("values", "to_numpy"):
        return as_values(t, value) if name == "values" else Native(lambda: as_values(t, value))
    return subscript(t, value, Const(name)) if name in value.table.columns else None
