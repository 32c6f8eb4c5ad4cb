"""Looks into the objects of simulators in C and C++, through the properties of their bindings."""

import contextlib
import inspect
from typing import Any

# The rest of an MjData follows from these.
_STATES = {
    "MjData": (
        *("qpos", "qvel", "act", "ctrl", "mocap_pos", "mocap_quat", "eq_active"),
        *("qfrc_applied", "xfrc_applied", "userdata"),
    )
}


def _is_swig(value: object) -> bool:
    return hasattr(type(value), "thisown")


def is_native(value: object) -> bool:
    return _is_swig(value) or type(type(value)).__name__ in ("pybind11_type", "nb_type")


def is_settable(value: object, name: str) -> bool:
    return getattr(inspect.getattr_static(value, name, None), "fset", None) is not None


def properties(value: object) -> dict[str, Any]:
    found = {}
    for name in _STATES.get(type(value).__name__, dir(type(value))):
        if not isinstance(inspect.getattr_static(value, name, None), property):
            continue
        # What SWIG only lets one read is the simulator's bookkeeping.
        if name.startswith(("_", "thisown")) or (_is_swig(value) and not is_settable(value, name)):
            continue
        with contextlib.suppress(Exception):
            found[name] = part = getattr(value, name)
            # A vector such as Box2D's gravity comes as a copy, and is set from a tuple.
            if _is_swig(part) and all(type(part[at]) is float for at in range(len(part))):
                found[name] = tuple(part[at] for at in range(len(part)))
    return found
