"""Reads gym.kwargs and the arguments of wrappers.

They are JSON in which a key may also be a number, and these maps stand for Python's other types:

    {"!tuple": [...]}, {"!set": [...]}, {"!frozenset": [...]}, {"!dict": [[key, value], ...]}
    {"!path": "..."}, {"!numpy": a number or lists, "dtype": "float32"}
    {"!python": "its name and fingerprint", "pickle": what pickles.py reads, in zlib and base64}
"""

from __future__ import annotations

import base64
import inspect
import json
import pathlib
import re
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .errors import RefusalError
from .pickles import unpack

_TEXT_OR_NUMBER_KEY = re.compile(r'"(?:\\.|[^"\\])*"|(-?\d[\d.e+-]*)(?=:)')
# Starts a key that is a number, on its way through the json module.
_NUMBER = "\0number "

_FORMS: dict[str, Callable[..., Any]] = {
    "!tuple": tuple,
    "!set": set,
    "!frozenset": frozenset,
    "!dict": dict,
    "!path": pathlib.Path,
    "!numpy": lambda content, dtype=None: np.array(content, dtype)[()],
    "!python": lambda _title, pickle: unpack(zlib.decompress(base64.b64decode(pickle))),
}


def _from_map(entries: dict[str, Any]) -> Any:
    form = next((key for key in entries if key in _FORMS), None)
    if form is None:
        return {
            json.loads(key.removeprefix(_NUMBER)) if key.startswith(_NUMBER) else key: value
            for key, value in entries.items()
        }
    try:
        return _FORMS[form](entries.pop(form), **entries)
    except (TypeError, ValueError, zlib.error) as error:
        raise RefusalError(f"cannot read the {form} in its arguments: {error}") from None


def read_arguments(text: str) -> Any:
    """Its values are new each time, as an environment may change what it is given."""
    quoted = _TEXT_OR_NUMBER_KEY.sub(
        lambda found: json.dumps(_NUMBER + found[1]) if found[1] else found[0], text
    )
    return json.loads(quoted, object_hook=_from_map)


def _like(value: Any, example: Any) -> Any:
    """`value` with tuples where `example` has them."""
    if type(value) is dict and isinstance(example, dict) and example:
        first = next(iter(example.values()))
        return {key: _like(each, example.get(key, first)) for key, each in value.items()}
    if type(value) is not list or not isinstance(example, (list, tuple)):
        return value
    items = [
        _like(each, example[min(at, len(example) - 1)]) if example else each
        for at, each in enumerate(value)
    ]
    return tuple(items) if isinstance(example, tuple) else items


def _example(annotation: object) -> Any:
    """Of the tuples and lists in it. It may be text, and name what cannot be imported."""
    words = re.findall(r"\b(tuple|list|sequence|dict|mapping)\b", str(annotation).lower())
    if re.search(r"(\]|tuple|list)\s*[|,]\s*(typing\.)?(list|tuple)", str(annotation).lower()):
        # Either will do.
        words = words if len(set(words)) == 1 else []
    example: Any = None
    for word in reversed(words):
        example = {"": example} if word in ("dict", "mapping") else [example]
        example = tuple(example) if word == "tuple" else example
    return example


def fit_arguments(
    kwargs: dict[str, Any],
    declared: Mapping[str, inspect.Parameter],
    registered: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """YAML has only lists, so one becomes a tuple where the annotation or the default has that."""
    fitted = {}
    for name, value in kwargs.items():
        example = (registered or {}).get(name)
        if name in declared:
            annotated, default = _example(declared[name].annotation), declared[name].default
            example = annotated or (default if example is None else example)
        fitted[name] = _like(value, example)
    return fitted
