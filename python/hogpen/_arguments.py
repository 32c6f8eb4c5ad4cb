"""Writes the arguments of environments and wrappers so that they keep their types.

envs/gym/worker/arguments.py reads them, and lists the forms.
"""

import base64
import json
import pathlib
import re
import sys
import zlib
from collections.abc import Callable, Mapping
from typing import Any

# The most that a list or a map of a configuration has.
_MOST_ITEMS = 1000
# What an argument's visitor returns to have it left out.
OMIT = object()

# Gets the wrapper's name, or None for the environment, and the argument's name and value.
Visitor = Callable[[str | None, str, Any], object]


class Yaml:
    """A value that has been written already."""

    def __init__(self, text: str) -> None:
        self.text = text


def _visit_all(wrapper: str | None, arguments: Any, visit: Visitor) -> Any:
    if isinstance(arguments, (list, tuple)):  # A sweep's or a search's choices.
        return [_visit_all(wrapper, each, visit) for each in arguments]
    if not isinstance(arguments, Mapping):
        return arguments
    visited = {name: visit(wrapper, name, value) for name, value in arguments.items()}
    return {name: value for name, value in visited.items() if value is not OMIT}


def visit_arguments(settings: Any, visit: Visitor, path: str = "") -> Any:
    """A copy of `settings`, which is at `path`, with what `visit` returns for each argument.

    It gets a wrapper without arguments too, with an empty name.
    """
    if named := re.search(r"^\.gym\.kwargs\.([^.]+)$", path, re.IGNORECASE):
        return visit(None, named[1], settings)
    if path.lower().endswith(".gym.kwargs"):
        return _visit_all(None, settings, visit)
    if isinstance(settings, (list, tuple)):
        return [visit_arguments(each, visit, path) for each in settings]
    if path.lower().endswith(".gym.wrappers"):
        names = settings if isinstance(settings, Mapping) else [settings]
        for name in names:
            visit(str(name), "", None)
        if names is settings:
            return {name: _visit_all(name, each, visit) for name, each in settings.items()}
    if not isinstance(settings, Mapping):
        return settings
    visited = {key: visit_arguments(each, visit, f"{path}.{key}") for key, each in settings.items()}
    return {key: value for key, value in visited.items() if value is not OMIT}


def _form(name: str, content: str, **details: str) -> str:
    rest = "".join(f', "{key}": "{value}"' for key, value in details.items())
    return f'{{"!{name}": {content}{rest}}}'


def _pickled(value: object, name: str) -> str:
    from ._parcel import Parcel

    parcel = Parcel(value, f"the argument {name}", makes_env=False)
    title = json.dumps(f"{getattr(value, '__name__', type(value).__name__)} {parcel.fingerprint}")
    return _form(
        "python", title, pickle=base64.b64encode(zlib.compress(parcel.to_bytes())).decode()
    )


def to_argument(value: Any, name: str) -> str:
    """As YAML on one line."""
    kind, numpy = type(value), sys.modules.get("numpy")
    if kind is Yaml:
        return str(value.text)
    if value is None or kind in (bool, int, float, str):
        return json.dumps(value, ensure_ascii=False)
    if kind in (list, tuple, set, frozenset) and len(value) <= _MOST_ITEMS:
        items = [to_argument(each, name) for each in value]
        text = f"[{', '.join(items if kind in (list, tuple) else sorted(items))}]"
        return text if kind is list else _form(kind.__name__, text)
    if kind is dict and len(value) <= _MOST_ITEMS:
        pairs = [(to_argument(key, name), to_argument(each, name)) for key, each in value.items()]
        spelled = {str(key) for key in value if type(key) in (int, str)}
        if len(spelled) == len(value) and not any(
            re.match("!.|<<$|.{200}", key) for key in spelled
        ):
            return "{" + ", ".join(f"{key}: {each}" for key, each in pairs) + "}"
        return _form("dict", "[" + ", ".join(f"[{key}, {each}]" for key, each in pairs) + "]")
    if kind is pathlib.PosixPath:
        return _form("path", to_argument(str(value), name))
    is_array = numpy and (issubclass(kind, numpy.generic) or (kind is numpy.ndarray and value.ndim))
    if is_array and value.dtype.char in "?bBhHiIlLefd" and 0 < value.size <= _MOST_ITEMS:
        return _form("numpy", to_argument(value.tolist(), name), dtype=value.dtype.name)
    return _pickled(value, name)
