"""NumPy's functions that sort, search and select, in the Python that can be compiled."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import containers, shapes
from .registry import replaces


@replaces(np.flatnonzero)
def _flatnonzero(a: Any) -> Any:
    flat = np.ravel(a)
    found, count = np.zeros(len(flat), int), 0
    for at in range(len(flat)):
        found[count] = at
        count += int(flat[at] != 0)
    return found[:count]


@replaces(np.nonzero)
def _nonzero(a: Any) -> Any:
    return (
        (np.flatnonzero(a),)
        if np.ndim(a) == 1
        else np.unravel_index(np.flatnonzero(a), np.shape(a))
    )


@replaces(np.argwhere)
def _argwhere(a: Any) -> Any:
    return np.stack(np.nonzero(a), 1)


@replaces(np.argsort)
def _argsort(a: Any, axis: int = -1, kind: str | None = None) -> Any:
    """Equal values keep their order, as with kind="stable"."""
    a = np.moveaxis(np.asarray(a), axis, -1)
    order = np.zeros(a.shape, int)
    for end in range(len(a)):
        if a.ndim > 1:
            order[end] = np.argsort(a[end])
            continue
        at = end
        while at > 0 and a[end] < a[order[at - 1]]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = end
    return np.moveaxis(order, -1, axis)


@replaces(np.sort)
def _sort(a: Any, axis: int | None = -1, kind: str | None = None) -> Any:
    result = np.array(a) if axis is not None else np.ravel(a).copy()
    sort_in_place(result, axis or 0)
    return result


def sort_in_place(a: Any, axis: int = -1) -> None:
    a = np.moveaxis(a, axis, -1)
    if a.ndim == 1:
        containers.sort(a)
        return
    for row in a:
        sort_in_place(row)


@replaces(np.unique)
def _unique(ar: Any, return_counts: bool = False) -> Any:
    ordered = np.sort(np.ravel(ar))
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    if return_counts:
        return ordered[is_first], np.diff(np.append(np.flatnonzero(is_first), len(ordered)))
    return ordered[is_first]


@replaces(np.searchsorted)
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    search = containers.bisect_left if side == "left" else containers.bisect_right
    values = np.ravel(v)
    places = np.zeros(len(values), int)
    for at in range(len(values)):
        places[at] = search(a, values[at])
    return places.reshape(np.shape(v))


@replaces(np.digitize)
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    assert bins[0] <= bins[-1]
    return np.searchsorted(bins, x, "left" if right else "right")


@replaces(np.isin)
def _isin(element: Any, test_elements: Any) -> Any:
    found = np.zeros(np.shape(element), bool)
    for each in np.ravel(test_elements):
        found |= np.equal(element, each)
    return found


@replaces(np.setdiff1d)
def _setdiff1d(ar1: Any, ar2: Any) -> Any:
    values = np.unique(ar1)
    return values[~np.isin(values, ar2)]


@replaces(np.bincount)
def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    """A value must be below `minlength`, which bounds the result."""
    counts = np.zeros(minlength or np.max(x) + 1, int if weights is None else float)
    for at in range(len(x)):
        assert x[at] >= 0
        counts[x[at]] += 1 if weights is None else weights[at]
    return counts


@replaces(np.delete)
def _delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    arr, axis = (np.ravel(arr), 0) if axis is None else (np.asarray(arr), axis)
    is_kept = np.ones(arr.shape[axis], bool)
    is_kept[obj] = False
    if np.ndim(obj) == 0:
        places = np.arange(len(is_kept) - 1)
        return shapes.along(arr, axis, places + (places >= obj % len(is_kept)))
    return shapes.along(arr, axis, is_kept)


@replaces(np.insert)
def _insert(arr: Any, obj: int, values: Any) -> Any:
    arr, added = np.ravel(arr), np.ravel(values)
    result, at = np.zeros(len(arr) + len(added), arr.dtype), len(arr[:obj])
    result[:at], result[at : at + len(added)], result[at + len(added) :] = arr[:at], added, arr[at:]
    return result
