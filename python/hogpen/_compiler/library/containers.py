"""Built-in functions, and methods of lists, sets and dicts, in the Python that can be compiled."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

from .registry import replaces


def new_set() -> Any:
    """The tracer makes it."""
    return set()


def nearest(value: Any) -> Any:
    """The tracer keeps its type."""
    return type(value)(np.rint(value))


def rounded(value: Any, digits: int) -> Any:
    if isinstance(value, (int, np.integer)):
        return value if digits >= 0 else round(value / 10**-digits) * 10**-digits
    scale = 10.0**digits
    scaled = value * scale
    whole = nearest(scaled)
    if type(value) is float and abs(scaled - whole) == 0.5:
        # Python rounds the exact product, which Dekker's split gives as `scaled + error`.
        high = value * 134217729.0 - (value * 134217729.0 - value)
        error = (high * scale - scaled) + (value - high) * scale
        if error != 0:
            whole = scaled + math.copysign(0.5, error)
    return whole / scale


def position(items: Any, wanted: Any) -> int:
    for at, item in enumerate(items):
        if item == wanted:
            return at
    return -1


def contains(items: Any, wanted: Any) -> bool:
    return any(item == wanted for item in items)


def array_contains(array: Any, wanted: Any) -> Any:
    return bool(np.any(array == wanted))


def member(members: Any, value: Any) -> Any:
    """Of an Enum."""
    at = position([each.value for each in members], value)
    if at < 0:
        raise ValueError
    return members[at]


def equal(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(x == y for x, y in zip(a, b))  # noqa: B905


def ordered(a: Any, b: Any, compare: Any) -> Any:
    for x, y in zip(a, b):  # noqa: B905
        if x != y:
            return compare(x, y)
    return compare(len(a), len(b))


def joined(a: Any, b: Any) -> Any:
    result = list(a)
    extend(result, b)
    return result


def repeated(items: Any, times: Any) -> Any:
    return [item for _ in range(times) for item in items]


def extreme(iterable: Any, op: str, key: Any, default: Any = ...) -> Any:
    best = measure = None
    for item in iterable:
        own = item if key is None else key(item)
        if measure is None or (own < measure if op == "lt" else own > measure):
            best, measure = item, own
    if measure is None:
        if default is ...:
            raise ValueError("there are no items")
        return default
    return best


@replaces(sum)
def total(iterable: Any, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


@replaces(math.fsum)
def _fsum(iterable: Any) -> Any:
    return sum(float(item) for item in iterable)


@replaces(statistics.mean, statistics.fmean)
def _mean(items: Any) -> Any:
    return sum(items) / len(items)


@replaces(math.prod)
def _product(iterable: Any, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


@replaces(any)
def _any(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@replaces(all)
def _all(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


@replaces(next)
def _next(iterable: Any, default: Any = ...) -> Any:
    for item in iterable:
        return item
    if default is ...:
        raise StopIteration
    return default


@replaces(map)
def _map(function: Any, *iterables: Any) -> Iterator[Any]:
    if len(iterables) == 1:
        return (function(item) for item in iterables[0])
    return (function(*items) for items in zip(*iterables))  # noqa: B905


@replaces(filter)
def _filter(test: Any, iterable: Any) -> Iterator[Any]:
    return (item for item in iterable if (item if test is None else test(item)))


@replaces(itertools.chain)
def _chain(*iterables: Any) -> Iterator[Any]:
    return (item for iterable in iterables for item in iterable)


@replaces(functools.reduce)
def _reduce(function: Any, iterable: Any, result: Any = ...) -> Any:
    for item in iterable:
        result = item if result is ... else function(result, item)
    return result


@replaces(sorted)
def _sorted(iterable: Any, key: Any = None, reverse: bool = False) -> Any:
    items = list(iterable)
    sort(items, key, reverse)
    return items


@replaces(divmod)
def _divmod(a: Any, b: Any) -> Any:
    return a // b, a % b


@replaces(pow)
def _pow(base: Any, exponent: Any) -> Any:
    return base**exponent


@replaces(bisect.bisect_left)
def bisect_left(items: Any, value: Any) -> int:
    return _bisect(items, lambda item: item < value)


@replaces(bisect.bisect_right)
def bisect_right(items: Any, value: Any) -> int:
    return _bisect(items, lambda item: item <= value)


def _bisect(items: Any, is_before: Any) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        if is_before(items[middle]):
            low = middle + 1
        else:
            high = middle
    return low


@replaces(math.radians)
def _radians(x: Any) -> float:
    return float(x) * (math.pi / 180)


@replaces(math.degrees)
def _degrees(x: Any) -> float:
    return float(x) * (180 / math.pi)


@replaces(math.dist)
def _dist(p: Any, q: Any) -> float:
    return math.sqrt(sum((float(a) - float(b)) ** 2 for a, b in zip(p, q, strict=True)))


@replaces(math.isnan)
def _isnan(x: Any) -> bool:
    return bool(x != x)


@replaces(math.isinf)
def _isinf(x: Any) -> bool:
    return bool(abs(x) == math.inf)


@replaces(math.isfinite)
def _isfinite(x: Any) -> bool:
    return bool(abs(x) < math.inf)


@replaces(math.isclose)
def _isclose(a: Any, b: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    return bool(a == b or abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


@replaces(math.gcd)
def _gcd(a: int, b: int) -> int:
    while b != 0:
        a, b = b, a % b
    return abs(a)


def extend(items: Any, iterable: Any) -> None:
    for item in [each for each in iterable]:  # noqa: C416
        items.append(item)


def pop(items: Any, at: int = -1) -> Any:
    item = items[at]
    del items[at]
    return item


def popleft(items: Any) -> Any:
    return pop(items, 0)


def index(items: Any, wanted: Any) -> int:
    at = position(items, wanted)
    if at < 0:
        raise ValueError("it is not in the list")
    return at


def count(items: Any, wanted: Any) -> int:
    return sum(1 if item == wanted else 0 for item in items)


def remove(items: Any, wanted: Any) -> None:
    del items[index(items, wanted)]


def reverse(items: Any) -> None:
    for at in range(len(items) // 2):
        items[at], items[-1 - at] = items[-1 - at], items[at]


def sort(items: Any, key: Any = None, reverse: bool = False) -> None:
    """By insertion, which is stable."""

    def precedes(a: Any, b: Any) -> Any:
        x, y = (a, b) if key is None else (key(a), key(b))
        return y < x if reverse else x < y

    for end in range(1, len(items)):
        for at in range(end, 0, -1):
            if not precedes(items[at], items[at - 1]):
                break
            items[at], items[at - 1] = items[at - 1], items[at]


def replace_slice(items: Any, first: int, size: int, step: int, iterable: Any) -> None:
    added = list(iterable)
    if len(added) == size:
        for at in range(size):
            items[first + at * step] = added[at]
        return
    for _ in range(size):
        del items[first]
    for at in range(len(added)):
        items.insert(first + at, added[at])


@replaces(set)
def _set(iterable: Any = ()) -> Any:
    made = new_set()
    update_set(made, iterable)
    return made


def add(items: Any, item: Any) -> None:
    if item not in items:
        items.append(item)


def discard(items: Any, item: Any) -> None:
    if item in items:
        remove(items, item)


def update_set(items: Any, iterable: Any) -> None:
    for item in iterable:
        add(items, item)


def union(a: Any, b: Any) -> Any:
    return set(itertools.chain(a, b))


def intersection(a: Any, b: Any) -> Any:
    return {item for item in a if item in b}


def difference(a: Any, b: Any) -> Any:
    return {item for item in a if item not in b}


def issubset(a: Any, b: Any) -> bool:
    return all(item in b for item in a)


def _same_set(a: Any, b: Any) -> bool:
    return len(a) == len(b) and issubset(a, b)


def _other_set(a: Any, b: Any) -> bool:
    return not _same_set(a, b)


SET_OPERATORS = {
    "or_": union,
    "and_": intersection,
    "sub": difference,
    "le": issubset,
    "eq": _same_set,
    "ne": _other_set,
}


def pop_key(whole: Any, key: Any, default: Any = ...) -> Any:
    if default is not ... and key not in whole:
        return default
    return pop(whole, key)


def setdefault(whole: Any, key: Any, default: Any = None) -> Any:
    if key not in whole:
        whole[key] = default
    return whole[key]
