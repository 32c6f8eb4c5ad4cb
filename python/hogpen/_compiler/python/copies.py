"""For a class whose `__init__` draws at random, so that its copies differ.

A few copies are made in Python. Each compiled environment is one of them, which its first reset
draws, and an attribute that differs is a table with a row for each.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir import Size
from ..library import draws
from ..tracing import arithmetic
from ..tracing.facts import Facts, attributes_of, is_instance
from ..tracing.tracer import Tracer
from ..tracing.values import NONE, Attribute, Const, Value
from . import calls, sequences


def _differ(a: Any, b: Any) -> bool:
    """In their numbers. Instances are compared by themselves."""
    if a is b or is_instance(a):
        return False
    if isinstance(a, dict):
        return not isinstance(b, dict) or _differ(list(a.items()), list(b.items()))
    if isinstance(a, (list, tuple)):
        return type(a) is not type(b) or len(a) != len(b) or any(map(_differ, a, b))
    if type(a).__module__.startswith("pandas.") and hasattr(a, "equals"):
        return not a.equals(b)
    if isinstance(a, (np.ndarray, np.generic, float)):
        return not np.array_equal(a, b, equal_nan=np.asarray(a).dtype.kind == "f")
    return isinstance(a, (int, str, set, frozenset)) and bool(a != b)


def compare(facts: Facts, others: Sequence[Any]) -> None:
    """Notes the attributes in which `others` differ from the environment that is traced."""
    surveys = [{each.title: each.real for each in Facts(env).owners.values()} for env in others]
    for owner in facts.owners.values():
        twins = [attributes_of(each.get(owner.title, owner.real)) for each in surveys]
        for name, own in attributes_of(owner.real).items():
            values = [own, *(each.get(name) for each in twins)]
            if name != "_np_random_seed" and any(_differ(own, each) for each in values[1:]):
                facts.variants[Attribute(owner, name)] = values
    facts.copies = 1 + len(others) if facts.variants else 1


def draw(t: Tracer) -> Size:
    if not t.facts.variants.keys() & t.facts.read:
        return 0
    drawn = calls.call(t, Const(draws.below), [NONE, Const(t.facts.copies)])
    return arithmetic.need_integer(t, drawn)


def value_of(t: Tracer, attribute: Attribute) -> Value:
    values = t.facts.variants[attribute]
    if len({(np.shape(each), type(each)) for each in values if isinstance(each, np.ndarray)}) == 1:
        if id(values) not in t.facts.converted:
            t.facts.converted[id(values)] = values, np.stack(values)
        return sequences.indexed(t, Const(t.facts.converted[id(values)][1], attribute)).at(t.copy)
    return sequences.pick(t, [Const(each, attribute) for each in values], t.copy)
