"""Finds how an EzPickle environment differs from a new one.

Its pickle has only its constructor's arguments. So two twins are made from those in a fresh Python,
and whatever differs from them is set in each worker's copy. Simulators are changed in place.
"""

import contextlib
import dataclasses
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _rebuilding
from ._bytecode import Step, methods_of
from ._digest import ATOMS, LAZY, Digest, attributes, name_of
from ._errors import RunError, UsageError
from ._fresh import ask
from ._native import is_native, is_settable, properties
from ._pickling import Call, Substitutes, can_send, dump_steps

Path = tuple[Step, ...]

_DEEPEST = 6
_MOST_ITEMS = 1000
_OF_ENUMS = {("attr", "name"), ("attr", "value")}


@dataclasses.dataclass
class _Node:
    """A part of a twin."""

    kind: str
    digest: str
    view: tuple[int, ...] | None
    """Its shape, if it is an array in a simulator's memory."""
    parts: dict[Step, "_Node"] | None
    """None if the same object has been described elsewhere."""
    steady: bool = True
    """Otherwise each copy has its own, such as a handle or a port."""


class _Unlike(Exception):  # noqa: N818
    """A simulator's object cannot be made like the caller's in place."""


def _inside(value: Any) -> dict[Step, Any]:
    if is_native(value):
        return {("attr", name): part for name, part in properties(value).items()}
    if type(value) in (list, tuple, dict):
        items = value.items() if type(value) is dict else enumerate(value)
        few = len(value) <= _MOST_ITEMS
        return {("item", key): part for key, part in items if few and type(key) in ATOMS}
    if callable(value) and not hasattr(type(value), "step"):
        return {}
    own = attributes(value) if type(value).__name__ != "module" else {}
    return {("attr", name): part for name, part in own.items() if name not in LAZY}


def _is_view(value: object) -> bool:
    while isinstance(value, np.ndarray) and value.base is not None:
        value = value.base
        if not isinstance(value, (np.ndarray, bytes)):
            return True
    return False


def _describe(value: Any, env: object, seen: dict[int, object], depth: int) -> _Node:
    parts = None
    if type(value) in ATOMS or id(value) not in seen:
        seen[id(value)] = value
        inside = _inside(value) if depth < _DEEPEST else {}
        parts = {step: _describe(part, env, seen, depth + 1) for step, part in inside.items()}
    view = np.shape(value) if _is_view(value) else None
    return _Node(name_of(type(value)), Digest([env])(value), view, parts)


def _mark_unsteady(node: _Node, other: _Node | None) -> None:
    node.steady = other is not None and node.digest == other.digest
    for step, part in (node.parts or {}).items():
        _mark_unsteady(part, (other.parts or {}).get(step) if other else None)


def _make_twin(recipe: bytes) -> tuple[_Node, bool, object]:
    """Its description, whether it drew random numbers, and itself. All twins draw the same."""
    entropy = random.Random(0)
    bit_generators: Any = np.random.bit_generator
    kind, arguments, kwargs = _rebuilding.load_steps(recipe)
    bit_generators.randbits = entropy.getrandbits
    random.seed(0)
    np.random.seed(0)

    def states() -> str:
        return Digest()((entropy.getstate(), random.getstate(), np.random.get_state()))

    before = states()
    twin = kind(*arguments, **kwargs)
    draws = states() != before
    return _describe(twin, twin, {}, 0), draws, twin


def _describe_twins(before: bytes, recipe: bytes) -> tuple[_Node, bool]:
    """Runs in a fresh Python."""
    _rebuilding.load_steps(before)
    node, draws, _alive = _make_twin(recipe)
    with contextlib.suppress(Exception):  # Its simulator may exist once in a process.
        _mark_unsteady(node, _make_twin(recipe)[0])
    return node, draws


def _is_small(value: Any) -> bool:
    """Whether a random draw may have given the same by chance."""
    if type(value) in (list, tuple):
        return len(value) < 64 and all(map(_is_small, value))
    return type(value) in ATOMS or (isinstance(value, (np.ndarray, np.generic)) and value.size < 64)


class _Comparison:
    def __init__(self, env: object, draws: bool, substitutes: Substitutes) -> None:
        self._env, self._draws, self._substitutes = env, draws, substitutes
        self._kept: list[object] = []
        self._replaces_simulator = False
        self.unsteady: set[str] = set()

    def all_edits(self, twin: _Node) -> list[tuple[Path, object]]:
        edits = self._edits(self._env, twin, ())
        if not self._replaces_simulator:
            return edits
        # Its other parts must fit the new one, as MuJoCo's data does its model.
        while self._kept:
            self._substitutes.by_id.pop(id(self._kept.pop()), None)
        return self._edits(self._env, twin, ())

    def _edits(self, value: Any, node: _Node, path: Path) -> list[tuple[Path, object]]:
        """What makes the parts of a twin's `node` like those of `value`."""
        edits = []
        for step, part in _inside(value).items():
            edits += self._edits_of_part(value, part, (node.parts or {}).get(step), (*path, step))
        return edits

    def _keep(self, value: object, path: Path) -> None:
        """Whatever refers to `value` gets the copy's own."""
        self._kept.append(value)
        self._substitutes.add(value, Call(_rebuilding.follow, self._env, path))

    def _edits_of_part(
        self, holder: Any, value: Any, node: _Node | None, path: Path
    ) -> list[tuple[Path, object]]:
        if node is None or node.kind != name_of(type(value)):
            return self._replace(holder, value, path)
        if value is self._env or id(value) in self._substitutes.by_id:
            return [] if node.parts is None else self._replace(holder, value, path)
        digest = Digest([self._env])
        same = digest(value) == node.digest
        if node.view is not None and value.shape == node.view:
            return [] if same or not node.steady else [((*path, ("item", ...)), value.copy())]
        is_simulator = is_native(value) and not is_native(holder)
        if self._replaces_simulator and is_simulator and can_send(value, self._substitutes):
            return self._replace(holder, value, path)
        inside = _inside(value)
        if not node.steady and not inside:
            self.unsteady.add(str(path[-1][1]))
            return []
        if node.steady and not any(is_native(each) for each, _ in digest.seen.values()):
            if same and not (self._draws and _is_small(value) and not is_native(holder)):
                return []
            if can_send(value, self._substitutes):
                return self._replace(holder, value, path)
        resized = type(value) in (list, tuple, dict) and inside.keys() != (node.parts or {}).keys()
        if node.parts is None or resized or not (inside or same):
            return [] if same and not is_native(value) else self._replace(holder, value, path)
        try:
            self._keep(value, path)
            return self._edits(value, node, path)
        except _Unlike:
            del self._substitutes.by_id[id(value)]
            return self._replace(holder, value, path)

    def _replace(self, holder: Any, value: Any, path: Path) -> list[tuple[Path, object]]:
        if type(holder) is tuple or (is_native(holder) and not is_settable(holder, path[-1][1])):
            raise _Unlike
        if can_send(value, self._substitutes):
            self._replaces_simulator |= is_native(value) and bool(_inside(value).keys() - _OF_ENUMS)
            return [(path, value)]
        # A window, or the bodies of an episode, are made again when they are needed.
        if any(key in self._written(path[:at]) for at, (_, key) in enumerate(path)):
            return []
        where = "".join(f".{key}" if how == "attr" else f"[{key!r}]" for how, key in path)
        raise UsageError(
            f"cannot send this environment to the actors: {type(self._env).__name__}{where} was "
            f"changed after it was made, and a {type(value).__name__} cannot be pickled. Give a "
            "function that makes the environment, and change it in there"
        )

    def _written(self, path: Path) -> Iterator[str]:
        """What the environment's methods assign, or those of its part at `path`."""
        for each in (self._env, _rebuilding.follow(self._env, path)):
            for name, uses in methods_of(type(each)):
                yield from () if name == "__init__" else uses.writes


def send_as_it_is(env: Any, before: list[tuple[str, object]], substitutes: Substitutes) -> set[str]:
    """Adds its substitute. `before` are the steps that prepare a worker.

    Returns the names of the attributes that each copy has its own value of.
    """
    own = attributes(env)
    recipe = type(env), own.get("_ezpickle_args"), own.get("_ezpickle_kwargs")
    steps = dump_steps(before, substitutes), dump_steps([("this environment", recipe)], substitutes)
    try:
        node, draws = ask(_describe_twins, *steps)
    except RunError:
        # It has kept no arguments, or those of a base class.
        made = Call(_rebuilding.bare, type(env), then=_rebuilding.fill, state=own)
        substitutes.add(env, made)
        return set()
    edits: list[tuple[Path, object]] = []
    substitutes.add(env, Call(_rebuilding.construct, *recipe, then=_rebuilding.edit, state=edits))
    comparison = _Comparison(env, draws, substitutes)
    edits += comparison.all_edits(node)
    return comparison.unsteady
