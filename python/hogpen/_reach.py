"""Follows an environment's code to all that it can read. That is what is sent and fingerprinted."""

import argparse
import ast
import collections
import contextlib
import dataclasses
import enum
import importlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import time
import types
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ._bytecode import Step, functions_in, methods_of, state_names, uses_of
from ._digest import ATOMS, Digest, attributes, cells, members, name_of
from ._native import is_native, properties
from ._origins import (
    environment_packages,
    find,
    is_environment,
    is_importable,
    is_own,
    is_own_file,
    is_script,
    registry,
)

NAMESPACES = (argparse.Namespace, types.SimpleNamespace)
# These read no attributes of their caller's choosing from the objects that they are given.
_INCURIOUS = {*sys.stdlib_module_names, "gymnasium", "pettingzoo", "numpy", "torch", "scipy"}
# They say where or how an environment is shown, and not what it does.
_INCIDENTAL = {"__file__", "metadata", "render_mode"}
_OF_DATACLASSES = {"__init__", "__repr__", "__eq__", "__hash__", "__replace__"}
_NO_FIELD = object()
_RECENT_SECONDS = 30 * 24 * 3600


class Slot(NamedTuple):
    """A global of a module, or an attribute of a class in it."""

    module: str
    owner: str
    """The qualified name of the class, if any."""
    name: str

    def __str__(self) -> str:
        return ".".join(filter(None, self))

    def holder(self) -> dict[str, Any]:
        return dict(getattr(find(self.module, self.owner), "__dict__", {}))


def _own_source(module: str) -> str | None:
    """The syntax tree of one of the caller's modules, which this does not import."""
    spec, parts = None, module.split(".")
    for count in range(1, len(parts) + 1):
        folders = spec.submodule_search_locations or [] if spec else None
        spec = importlib.machinery.PathFinder.find_spec(parts[count - 1], folders)
        if spec is None:
            return None
    with contextlib.suppress(OSError, SyntaxError):
        if spec and spec.origin and is_own_file(spec.origin):
            with open(spec.origin, "rb") as file:
                return ast.dump(ast.parse(file.read()))
    return None


def _field(value: Any, how: str, key: Any) -> Any:
    """What a step gives, if that is something that `value` merely holds."""
    kind = type(value)
    if kind is dict:
        return value.get(key) if how == "item" else _NO_FIELD
    if callable(value) or is_environment(value) or kind is type(os.environ):
        return _NO_FIELD
    on_class = getattr(kind, key, None) if how == "attr" else None
    # Libraries for configurations offer a map's keys as attributes too.
    if issubclass(kind, Mapping) and on_class is None:
        return value.get(key, _NO_FIELD)
    if how == "attr" and type(on_class).__name__ in ("member_descriptor", "_tuplegetter"):
        return getattr(value, key, _NO_FIELD)
    is_own_field = how == "attr" and not hasattr(on_class, "__set__")
    return attributes(value).get(key, _NO_FIELD) if is_own_field else _NO_FIELD


def _plain_native(value: Any, depth: int) -> Any:
    if not is_native(value):
        return value
    inner = properties(value) if depth else {}
    return name_of(type(value)), {
        key: _plain_native(part, depth - 1) for key, part in inner.items()
    }


class Reach(Digest):
    """What `root` can read, and also `beside`, which is no part of the fingerprint.

    The caller's own code counts by what it does, and installed code by its name. The code of
    installed environments is followed all the same, since a script may have set their globals. Of
    a module, a namespace or an object of a plain class, only the attributes that are read count.
    """

    def __init__(self, root: object, beside: Sequence[object], *, whole: bool, home: str) -> None:
        """`whole` says that code out of reach gets `root`. `home` is the script's folder."""
        super().__init__()
        self._root, self._beside, self._whole, self._home = root, beside, whole, home
        self._packages = environment_packages()
        self._texts: set[str] = set()
        self._reads: set[str] = set()
        self._reflects = self._has_curious_library = self._in_fingerprint = False
        self._aside: list[object] = []
        self._extra: dict[Slot, Any] = {}
        self._uncounted: Collection[Slot] = ()
        self._state: set[str] | None = None
        self._keys: dict[int, tuple[Any, set[Any]]] = {}
        self._untrimmed: set[int] = set()
        self.specs: dict[str, Any] = {}
        """The registered environments that it may make."""
        self.slots: dict[Slot, bool] = {}
        """Those that it reads, and whether the fingerprint has their values."""
        self.environments: dict[int, Any] = {}
        """Those that are made already, by id."""
        self.writes: set[str] = set()
        self.counts: set[str] = set()
        self.guards: set[str] = set()
        self._walk()

    def _walk(self) -> str:
        """Fills in the attributes, and returns the fingerprint."""
        known, result = None, ""
        # Code that is found late may read more of what was seen early.
        while known != (known := (len(self._reads), len(self.counts), self._reflects, *self.specs)):
            self.forget()
            self._in_fingerprint, self._aside = True, list(self._beside)
            result = self((self._root, list(self.specs.values()), list(self._extra.items())))
            self._in_fingerprint = False
            while self._aside:
                self(self._aside.pop())
            self.specs = self._named_specs()
        return result[:8]

    def fingerprint(
        self, changed: Collection[Slot], unsteady: Collection[Slot], state: set[str] | None = None
    ) -> str:
        """With `state`, made environments count without the attributes that it and they name."""
        self._uncounted, self._state = unsteady, state
        self._extra = {
            slot: self._counted(slot.name, slot.holder().get(slot.name), slot)
            for slot in sorted(changed)
            if not self.slots.get(slot)
        }
        self._extra = {slot: value for slot, value in self._extra.items() if value is not None}
        if state is not None:
            state.update(*(state_names(type(each)) for each in self.environments.values()))
        return self._walk()

    def keys_read(self) -> Iterator[tuple[Any, set[Any]]]:
        """Dicts and objects, each with the only keys or attributes that are read of it."""
        for holder, keys in self._keys.values():
            if id(holder) not in self.seen and id(holder) not in self._untrimmed:
                yield holder, keys
        for value, _ in () if self._has_curious_library else self.seen.values():
            if type(value) in NAMESPACES and id(value) not in self._untrimmed:
                yield value, set(self._fields(value, vars(value)))

    def _named_specs(self) -> dict[str, Any]:
        known = registry()
        names = {text.rpartition(":")[2] for text in self._texts}
        specs = {
            name: spec
            for name, spec in known.items()
            if names & {name, re.sub(r"-v\d+$", "", name)}
        }
        if specs or not {"make", "make_vec"} & self._reads:
            return specs
        # The ID is put together, as in f"Maze{size}-v0".
        starts = tuple(start for name in names if len(start := re.split("[{%]", name)[0]) > 2)
        return {name: spec for name, spec in known.items() if name.startswith(starts)}

    def _follows(self, module: str) -> bool:
        if is_script(module) or is_own(module) or f"{module}.".startswith(self._packages):
            return True
        self._has_curious_library |= module.partition(".")[0] not in _INCURIOUS
        return False

    def _atom(self, value: Any) -> Any:
        if type(value) is str:
            if len(value) < 200:
                self._texts.add(value)
            # The script may have been moved, with its files.
            moves = self._home and (value == self._home or value.startswith(self._home + os.sep))
            return value[len(self._home) :] if moves else value
        # Such as the time at which a wrapper was made.
        recent = type(value) is float and 0 <= time.time() - value < _RECENT_SECONDS
        return "a moment" if recent else value

    def _counted(self, name: str, value: object, slot: Slot | None) -> object:
        """None if it does not count."""
        if name in _INCIDENTAL or name in self.counts or slot in self._uncounted:
            self._aside.append(value)
            return None
        return value

    def _note(self, slot: Slot, value: object) -> None:
        if not is_script(slot.module) and self._follows(slot.module):
            self.slots[slot] = self.slots.get(slot, False) or self._in_fingerprint
            self._untrimmed.add(id(value))

    def _follow(self, value: Any, chain: Sequence[Step], slot: Slot | None, name: str) -> object:
        """What the code gets by `chain` from the variable `name`, which has `value`."""
        counts = True
        for at in range(len(chain) + 1):
            if slot:
                self._note(slot, value)
            kind = type(value)
            counts = counts and slot not in self._uncounted and name not in _INCIDENTAL
            if at == len(chain):
                break
            how, key = chain[at]
            if issubclass(kind, types.ModuleType) and how == "attr" and key in vars(value):
                inner = vars(value)[key]
                if not self._follows(value.__name__) and not isinstance(inner, types.ModuleType):
                    return value.__name__
                counts = counts and (is_own(value.__name__) or is_script(value.__name__))
                value, slot, name = inner, Slot(value.__name__, "", key), key
                continue
            if (field := _field(value, how, key)) is _NO_FIELD:
                break
            self._keys.setdefault(id(value), (value, set()))[1].add(key)
            can_trim = kind is dict or (self._is_plain(kind) and key in attributes(value))
            if id(value) in self._untrimmed or not can_trim:
                self._untrimmed |= {id(value), id(field)}
            value, slot = field, None
        if counts:
            return self._counted(name, value, None)
        self._aside.append(value)
        return None

    def _code(self, function: types.FunctionType) -> list[Any]:
        uses, home = uses_of(function.__code__), function.__globals__
        module, held = str(home.get("__name__")), cells(function)
        self._reads |= uses.reads | {name for name, _ in uses.chains if name.startswith("make")}
        self.writes |= uses.writes
        self.counts |= uses.counts
        self.guards |= uses.guards
        self._reflects |= uses.reflects and (is_script(module) or is_own(module))
        parts: list[Any] = [uses.instructions, function.__defaults__, function.__kwdefaults__]
        for name, chain in uses.chains:
            if name in held:
                parts.append(self._follow(held[name], chain, None, name))
            elif name in home:
                parts.append(self._follow(home[name], chain, Slot(module, "", name), name))
            elif name == "globals" and not is_script(module):
                self._reflects = True
                parts.append(sys.modules.get(module))
        for name, level in uses.imports:
            with contextlib.suppress(ImportError):
                whole = importlib.util.resolve_name("." * level + name, home.get("__package__"))
                # The script may have imported it by the time that it resumes, or not.
                parts.append(_own_source(whole))
                self._follows(whole)
                self._aside += [sys.modules.get(each) for each in (whole, whole.partition(".")[0])]
        return parts

    def _function(self, function: types.FunctionType) -> list[Any]:
        module = str(function.__globals__.get("__name__"))
        if not is_importable(function):
            return self._code(function)
        self._note(Slot(function.__module__, *function.__qualname__.rpartition(".")[::2]), function)
        if is_own(module) or is_own(function.__module__):
            return self._code(function)
        if self._follows(module):
            self._put_aside(lambda: self._code(function))
        return [name_of(function)]

    def _put_aside(self, parts: Any) -> None:
        before, self._in_fingerprint = self._in_fingerprint, False
        self._aside.append(parts())
        self._in_fingerprint = before

    def _is_plain(self, kind: type) -> bool:
        """Whether all the code that reads the attributes of its objects is in reach."""
        return kind in NAMESPACES or (
            type(kind) is type
            and all(
                is_script(base.__module__) or is_own(base.__module__) for base in kind.__mro__[:-1]
            )
            and not hasattr(kind, "__getattr__")
            and kind is not object
        )

    def _read_of(self, kind: type | None, fields: dict[str, Any]) -> dict[str, Any]:
        if self._reflects or self._whole:
            return fields
        reads = self._reads & fields.keys()
        for name, uses in methods_of(kind) if kind and kind not in NAMESPACES else ():
            if name not in _OF_DATACLASSES or not dataclasses.is_dataclass(kind):
                reads |= uses.reads_of_self
        return {name: value for name, value in fields.items() if name in reads}

    def _members(self, kind: type) -> list[Any]:
        found = members(kind)
        if importable := is_importable(kind):
            self._note(Slot(kind.__module__, *kind.__qualname__.rpartition(".")[::2]), kind)
        generated: dict[str, Any] = {}
        if dataclasses.is_dataclass(kind):
            found = {name: each for name, each in found.items() if name not in _OF_DATACLASSES}
            factories = {each.name: each.default_factory for each in dataclasses.fields(kind)}
            generated = {name: each for name, each in factories.items() if callable(each)}
        if self._is_plain(kind):
            # What a subclass reads of itself may be here.
            read = collections.ChainMap(
                *(self._read_of(each, found) for each in (kind, *kind.__subclasses__()))
            )
            found = {key: each for key, each in found.items() if key in read or functions_in(each)}
            generated = self._read_of(kind, generated)
        parts: list[Any] = [kind.__bases__, generated]
        for name, member in found.items():
            slot = Slot(kind.__module__, kind.__qualname__, name) if importable else None
            parts.append((name, self._follow(member, (), slot, name)))
        return parts

    def _class(self, kind: type) -> list[Any]:
        is_sent_whole = not is_importable(kind) and any(map(functions_in, vars(kind).values()))
        if not is_sent_whole and not self._follows(str(kind.__module__)):
            return [name_of(kind)]
        if issubclass(kind, enum.Enum):
            return [(each.name, each.value) for each in kind]
        if is_own(kind.__module__) or not is_importable(kind):
            return self._members(kind)
        self._put_aside(lambda: self._members(kind))
        return [name_of(kind)]

    def _module(self, module: types.ModuleType) -> list[Any]:
        name = module.__name__
        if is_script(name) or not self._follows(name):
            return [name]

        def parts() -> list[Any]:
            read = self._read_of(None, members(module))
            return [(key, self._follow(read[key], (), Slot(name, "", key), key)) for key in read]

        if is_own(name):
            return parts()
        self._put_aside(parts)
        return [name]

    def _native(self, value: object) -> list[Any]:
        return [_plain_native(value, 2)]

    def _fields(self, value: object, fields: dict[str, Any]) -> dict[str, Any]:
        kind, fields = type(value), super()._fields(value, fields)
        is_record = kind in NAMESPACES or dataclasses.is_dataclass(kind)
        if self._state is not None and (is_environment(value) or not is_record):
            ignored = self._state | _INCIDENTAL
            fields = {name: part for name, part in fields.items() if name not in ignored}
        # If nothing here reads it, a library does.
        return (self._is_plain(kind) and self._read_of(kind, fields)) or fields

    def _object(self, value: Any) -> list[Any]:
        if is_environment(value):
            self.environments[id(value)] = value
        if name_of(type(value)) != "gymnasium.envs.registration.EnvSpec":
            return super()._object(value)
        fields, entry = attributes(value), value.entry_point
        if type(entry) in ATOMS:
            module, _, name = str(entry).partition(":")
            if module not in sys.modules and _own_source(module):
                with contextlib.suppress(Exception):  # The workers will say why.
                    importlib.import_module(module)
            found = self._follow(sys.modules.get(module), [("attr", name)], None, name)
            fields["entry_point"] = found if is_own(module) or is_script(module) else entry
        return [fields]
