"""Finds what the script has set in modules and their classes, by importing them afresh."""

import ctypes
import dataclasses
import importlib
import os
import re
import sys
import traceback
from collections.abc import Iterable

from ._bytecode import functions_in, uses_of
from ._digest import Digest, members
from ._errors import RunError, UsageError
from ._fresh import ask
from ._origins import is_environment, is_own, is_script
from ._pickling import Call, Substitutes, can_send, dump_steps
from ._reach import Reach, Slot
from ._rebuilding import load_steps, set_slot


@dataclasses.dataclass
class ModuleChanges:
    modules: list[str]
    """In the order in which their imports ended, so each follows those that it imports."""
    changed: list[Slot] = dataclasses.field(default_factory=list)
    unsteady: set[Slot] = dataclasses.field(default_factory=set)
    """They differ at each import, as the time does."""

    def steps(self) -> list[tuple[str, object]]:
        """A module is changed before the next is imported, which may read it."""
        return [
            (
                f"{slot}, which the script has changed,",
                Call(set_slot, *slot, slot.holder()[slot.name]),
            )
            for slot in sorted(self.changed, key=lambda slot: self.modules.index(slot.module))
        ]


def _digests(slots: Iterable[Slot]) -> dict[Slot, str]:
    return {
        slot: Digest().of_member(holder[slot.name])
        for slot in slots
        if slot.name in (holder := slot.holder())
    }


def _after_import(
    steps: bytes, modules: list[str], slots: list[Slot]
) -> tuple[dict[Slot, str], list[str] | None]:
    """Runs in a fresh Python. If an import fails, it also gives the modules that there are."""
    try:
        load_steps(steps)
        for name in modules:
            importlib.import_module(name)
    except BaseException:
        return _digests(slots), list(sys.modules)
    return _digests(slots), None


def _is_workers_own(slot: Slot, reach: Reach, substitutes: Substitutes) -> bool:
    """Whether the environment's code sets it for the process that it is in."""
    value = slot.holder()[slot.name]
    if not is_own(slot.module):
        return slot.name in reach.writes or not can_send(value, substitutes)
    if slot.name in reach.guards and (value is True or is_environment(value)):
        return True
    return slot.name in reach.writes and not can_send(value, substitutes)


def _may_be_handle(value: object, substitutes: Substitutes) -> bool:
    """Such as a pointer, a port or a temporary folder, which is of no use in another process."""
    if isinstance(value, (int, str, os.PathLike)) or not can_send(value, substitutes):
        return True
    digest = Digest()
    digest(value)
    return any(isinstance(each, ctypes.CDLL) for each, _ in digest.seen.values())


def _assigned_by_script() -> set[str]:
    """The names that its code assigns, as far as that is still there to be read."""
    script = vars(sys.modules["__main__"])
    functions = [each for member in list(script.values()) for each in functions_in(member)]
    codes = [each.__code__ for each in functions if each.__globals__ is script]
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = str(frame.f_globals.get("__name__"))
        codes += [frame.f_code] if is_script(module) or is_own(module) else []
    cells = "\n".join(script.get("_ih", ()))  # A notebook's.
    return set(re.findall(r"\.(\w+) *=[^=]", cells)).union(*(uses_of(c).writes for c in codes))


def find_module_changes(reach: Reach, substitutes: Substitutes) -> ModuleChanges:
    ours = _digests(reach.slots)
    needed = {slot.module for slot in ours}
    changes = ModuleChanges([name for name in list(sys.modules) if name in needed])
    left_out: set[Slot] = set()
    # Ends when a worker that has the changes so far would differ in nothing more.
    while ours:
        question = dump_steps(changes.steps(), substitutes), changes.modules, list(ours)
        try:
            theirs, imported = ask(_after_import, *question)
            if imported is not None:
                # The import may need a setting that nothing else reads.
                own = {name for name in imported if is_own(name) and not is_script(name)}
                slots = [Slot(name, "", key) for name in own for key in members(sys.modules[name])]
                if unasked := [slot for slot in slots if slot not in ours]:
                    ours |= _digests(unasked)
                    needed |= own
                    changes.modules = [name for name in list(sys.modules) if name in needed]
                    continue
            differing = [
                slot
                for slot in ours
                if ours[slot] != theirs.get(slot)
                and slot not in {*changes.changed, *left_out}
                and (imported is None or slot.module in imported)
            ]
            if any(slot in theirs for slot in differing):
                again, _ = ask(_after_import, *question, hash_seed=1)
                assigned = _assigned_by_script() - reach.writes
                changes.unsteady |= {
                    slot
                    for slot in differing
                    if theirs.get(slot) != again.get(slot) and slot.name not in assigned
                }
        except RunError as error:
            raise UsageError(
                f"the actors could not import {', '.join(changes.modules)}: {error}"
            ) from None
        for slot in differing:
            value = slot.holder()[slot.name]
            is_handle = slot in changes.unsteady and _may_be_handle(value, substitutes)
            if is_handle or _is_workers_own(slot, reach, substitutes):
                left_out.add(slot)
                continue
            changes.changed.append(slot)
            # A patch may bear the name of what it replaces.
            named = f"{slot.owner}.{slot.name}".lstrip("."), slot.module
            substitutes.by_code |= {
                each
                for each in functions_in(value)
                if (each.__qualname__, each.__module__) == named
            }
        if imported is None and all(slot.module == changes.modules[-1] for slot in differing):
            break
        if not differing:
            break
    changes.unsteady |= left_out
    return changes
