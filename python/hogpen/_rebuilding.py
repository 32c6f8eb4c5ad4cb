"""What a worker runs as it unpickles. It travels in the pickle, as workers lack this package."""

from __future__ import annotations

import importlib
import io
import os
import pickle
import sys
from collections.abc import Sequence
from typing import Any


def load_steps(data: bytes) -> Any:
    """Loads one pickle after another, and returns the last."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, substitute: Any) -> Any:
            return substitute

    file, last = io.BytesIO(data), None
    unpickler = Unpickler(file)
    while file.tell() < len(data):
        last = unpickler.load()
    return last


def make_afresh(data: bytes, is_made: bool, /, **kwargs: Any) -> Any:
    """For a made environment, or a function that refers to one: each call has its own copy."""
    return load_steps(data) if is_made else load_steps(data)(**kwargs)


def globals_of(module: str) -> dict[str, Any]:
    return vars(importlib.import_module(module))


def keep_tree(code: Any, tree: object) -> Any:
    """Returns `code`, and leaves its syntax tree where _sources.py looks."""
    vars(sys).setdefault("hogpen_trees", []).append((code.co_filename, tree))
    return code


def set_slot(module: str, owner: str, name: str, value: object) -> None:
    path = [("attr", each) for each in owner.split(".") if each]
    setattr(follow(importlib.import_module(module), path), name, value)


def register(name: str, spec: object) -> None:
    importlib.import_module("gymnasium").registry[name] = spec


def variables(differences: dict[str, Any]) -> dict[str, Any]:
    return {**os.environ, **differences}


def construct(kind: type, arguments: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    return kind(*arguments, **kwargs)


def bare(kind: Any) -> Any:
    return kind.__new__(kind)


def fill(value: object, fields: dict[str, Any]) -> None:
    vars(value).update(fields)


def follow(value: Any, path: Sequence[tuple[str, Any]]) -> Any:
    for how, key in path:
        value = getattr(value, key) if how == "attr" else value[key]
    return value


def edit(env: object, edits: Sequence[tuple[Sequence[tuple[str, Any]], object]]) -> None:
    """Puts each value at its path."""
    for (*before, (how, key)), value in edits:
        if how == "attr":
            setattr(follow(env, before), key, value)
        else:
            follow(env, before)[key] = value
