"""Calls a method of environments, at the request of a run's caller."""

from __future__ import annotations

import base64
import json
import pickle
from typing import Any

from gymnasium.vector import VectorEnv

from .errors import RefusalError
from .wrappers import suggestion


def _call(env: Any, name: str, arguments: Any, keywords: Any) -> None:
    """The outermost wrapper that has the method takes it."""
    inner = env
    while not hasattr(inner, name) and hasattr(inner, "env"):
        inner = inner.env
    if hasattr(inner, name):
        getattr(inner, name)(*arguments, **keywords)
    elif isinstance(inner, VectorEnv) and hasattr(inner, "call"):
        inner.call(name, *arguments, **keywords)
    else:
        raise RefusalError(
            f"{type(inner).__name__} has no method {name}{suggestion(name, dir(inner))}"
        )


def make_call(members: list[Any], text: bytes) -> None:
    call = json.loads(text)
    for env in members:
        # Each gets arguments of its own, which it may change.
        _call(env, call["call"], *pickle.loads(base64.b64decode(call["arguments"])))
