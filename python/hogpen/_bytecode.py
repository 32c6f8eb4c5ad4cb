"""Reads from a function's bytecode which names it uses, and how. A notebook has no other source."""

import dataclasses
import dis
import functools
import types
from collections.abc import Iterator
from typing import Any

# ("attr", name) or ("item", key).
Step = tuple[str, Any]

_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_CONSTANT = ("LOAD_CONST", "LOAD_SMALL_INT")
_VARIABLE = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_CLASSDEREF")
_LAYOUT = ("NOP", "EXTENDED_ARG")
_GROWS = {"append", "appendleft", "extend", "add"}
_MUTATES = _GROWS | {"update", "pop", "popleft", "remove", "discard", "clear", "insert", "fill"}
_REFLECTS = {"vars", "__dict__", "asdict", "astuple", "fields", "dir", "eval", "_get_kwargs"}


@dataclasses.dataclass
class Uses:
    """Of a function and of those within it. A name is a global's or an attribute's."""

    instructions: list[Any] = dataclasses.field(default_factory=list)
    """Without what depends on lines, comments and docstrings."""
    chains: list[tuple[str, tuple[Step, ...]]] = dataclasses.field(default_factory=list)
    """Each use of a variable from outside, with the constant steps after it: args.env["size"]."""
    imports: list[tuple[str, int]] = dataclasses.field(default_factory=list)
    """With their levels."""
    reads: set[str] = dataclasses.field(default_factory=set)
    reads_of_self: set[str] = dataclasses.field(default_factory=set)
    writes: set[str] = dataclasses.field(default_factory=set)
    """Assigned, or changed in place."""
    counts: set[str] = dataclasses.field(default_factory=set)
    """Added or appended to."""
    guards: set[str] = dataclasses.field(default_factory=set)
    """Both read and assigned by one function, as in `if not started: started = True`."""
    reflects: bool = False
    """Whether it may read attributes that it does not name."""


def _is_subscript(each: dis.Instruction) -> bool:
    return each.opname == "BINARY_SUBSCR" or (each.opname, each.argrepr) == ("BINARY_OP", "[]")


def _is_call(each: dis.Instruction) -> bool:
    return each.opname.startswith(("CALL", "PRECALL"))


def _is_self(before: list[dis.Instruction]) -> bool:
    """Whether they leave `self` on top of the stack."""
    last = before[0] if before[-1].opname in ("COPY", "DUP_TOP") else before[-1]
    return (last.argval[-1:] if type(last.argval) is tuple else (last.argval,)) == ("self",)


def _chain(rest: Iterator[dis.Instruction]) -> Iterator[Step]:
    for first in rest:
        if first.opname in _ATTRIBUTE and first.argval != "get":
            yield "attr", first.argval
            continue
        gets = first.opname in _ATTRIBUTE
        key, after = next(rest, first) if gets else first, next(rest, first)
        if key.opname not in _CONSTANT:
            return
        if not gets and _is_subscript(after):
            yield "item", key.argval
            continue
        if gets and (
            _is_call(after) or (after.opname in _CONSTANT and _is_call(next(rest, first)))
        ):
            yield "item", key.argval
        return


def _names_attribute(rest: list[dis.Instruction]) -> bool:
    """Whether the second of the arguments that follow `getattr` is a constant."""
    rest = [each for each in rest[1:] if each.opname not in _ATTRIBUTE]
    if len(rest) < 3 or rest[0].opname not in _CONSTANT:
        return False
    return _is_call(rest[1]) or (rest[1].opname in _CONSTANT and _is_call(rest[2]))


def _note_writes(listed: list[dis.Instruction], uses: Uses) -> None:
    depth = 0
    # The name that each place on the stack was loaded from.
    origins: dict[int, str | None] = {}
    loaded, assigned = set(), set()
    for before, each in zip(listed[:1] + listed, listed, strict=False):
        top, below = origins.get(depth), origins.get(depth - 1)
        augments = before.opname in ("SWAP", "ROT_TWO") and each.opname != "STORE_GLOBAL"
        augments |= before.opname.startswith("INPLACE")
        augments |= before.opname == "BINARY_OP" and before.argrepr.endswith("=")
        if each.opname in ("STORE_ATTR", "STORE_GLOBAL"):
            assigned.add(each.argval)
            uses.counts |= {each.argval} if augments else set()
        elif each.opname in _ATTRIBUTE and each.argval in _MUTATES and top:
            uses.writes.add(top)
            uses.counts |= {top} if each.argval in _GROWS else set()
        elif each.opname == "STORE_SUBSCR" and below and not augments:
            uses.writes.add(below)
        elif each.opname == "DUP_TOP_TWO" or before.opname == each.opname == "COPY":
            # They start `name[key] += ...`.
            name = origins.get(depth - (1 if each.opname == "DUP_TOP_TWO" else 2))
            uses.counts |= {name} if name else set()
        depth += dis.stack_effect(each.opcode, each.arg, jump=False)
        if each.opname in (*_ATTRIBUTE, "LOAD_GLOBAL"):
            loaded.add(each.argval)
            origins[depth] = each.argval
        elif not _is_subscript(each):
            origins[depth] = None
    uses.writes |= assigned | uses.counts
    uses.guards |= (assigned & loaded) - uses.counts


def _read(code: types.CodeType, outer: set[str], uses: Uses) -> None:
    """`outer` has the variables that the outermost function closes over and `code` can see."""
    listed = [each for each in dis.get_instructions(code) if each.opname not in _LAYOUT]
    uses.instructions += [code.co_argcount, code.co_kwonlyargcount]
    for at, each in enumerate(listed):
        argument = code.co_consts[each.arg or 0] if each.opcode in dis.hasconst else each.argval
        if isinstance(argument, types.CodeType):
            _read(argument, outer & set(argument.co_freevars), uses)
            continue
        if each.opcode in dis.hasjrel or each.opcode in dis.hasjabs:
            argument = sum(other.offset < each.argval for other in listed)
        uses.instructions += [each.opname, argument]
        if each.opname in _VARIABLE and ("DEREF" not in each.opname or argument in outer):
            uses.chains.append((argument, tuple(_chain(iter(listed[at + 1 : at + 30])))))
        if each.opname == "IMPORT_NAME":
            uses.imports.append((argument, listed[at - 2].argval))
        if each.opname in _ATTRIBUTE and _is_self(listed[max(0, at - 2) : at]):
            uses.reads_of_self.add(argument)
        elif each.opname in (*_ATTRIBUTE, "IMPORT_FROM", *_CONSTANT) and type(argument) is str:
            uses.reads.add(argument)
        if each.opname in (*_VARIABLE, *_ATTRIBUTE):
            computed = argument == "getattr" and not _names_attribute(listed[at + 1 : at + 12])
            uses.reflects |= computed or argument in _REFLECTS
    _note_writes(listed, uses)


@functools.lru_cache(maxsize=4096)
def uses_of(code: types.CodeType) -> Uses:
    uses = Uses()
    _read(code, set(code.co_freevars), uses)
    return uses


def functions_in(member: Any) -> list[types.FunctionType]:
    """Those that a member of a class or a module consists of."""
    if isinstance(member, property):
        inner = [member.fget, member.fset, member.fdel]
    elif isinstance(member, (staticmethod, classmethod)):
        inner = [member.__func__]
    else:
        inner = [member.func if isinstance(member, functools.cached_property) else member]
    return [each for each in inner if isinstance(each, types.FunctionType)]


def methods_of(kind: type) -> Iterator[tuple[str, Uses]]:
    """With those that it inherits or overrides."""
    for base in kind.__mro__:
        for name, member in vars(base).items():
            for function in functions_in(member):
                yield name, uses_of(function.__code__)


def state_names(kind: type) -> set[str]:
    """The attributes of an environment that its use leaves behind, and a reset may not clear."""
    methods = list(methods_of(kind))
    called, size = {"step", "render", "close"}, 0
    while size < len(called):
        size = len(called)
        called.update(*[uses.reads_of_self for name, uses in methods if name in called])
    return set().union(
        *(uses.writes for name, uses in methods if name in called),
        *(uses.counts for name, uses in methods if name == "reset"),
    )
