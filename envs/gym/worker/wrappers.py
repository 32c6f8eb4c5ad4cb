"""Finds the users' modules and the wrappers that gym.wrappers names."""

from __future__ import annotations

import difflib
import importlib
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.vector import SyncVectorEnv, VectorEnv, VectorWrapper

from .arguments import fit_arguments
from .errors import RefusalError


def import_module(name: str, folders: list[str], key: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")) or name.endswith(".py"):
        raise RefusalError(
            f'"{name}" is not a module\'s name; write it as in an import, without ".py", and '
            "put its folder in gym.path",
            key,
        )
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise RefusalError(
            f'there is no module "{name}" in gym.path ({", ".join(folders) or "empty"}) or '
            f"among the packages of {sys.executable}; add its folder to gym.path, or set "
            "HOGPEN_PYTHON to a Python that has it",
            key,
        ) from None


def suggestion(name: str, names: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in names}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f'; did you mean "{by_lower_case[close[0]]}"?' if close else ""


def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}


def call(function: Callable[..., Any], *arguments: Any, kwargs: dict[str, Any]) -> Any:
    return function(*arguments, **fit_arguments(kwargs, parameters(function)))


def has_agents(env: Any) -> bool:
    """Whether it is one of PettingZoo's."""
    zoo = sys.modules.get("pettingzoo")
    return zoo is not None and isinstance(env, (zoo.AECEnv, zoo.ParallelEnv))


def chain(env: Any) -> list[Any]:
    """From the outermost of Gymnasium's wrappers to the environment."""
    found = [env]
    while isinstance(found[-1], (gymnasium.Wrapper, VectorWrapper)):
        found.append(found[-1].env)
    return found


def layers(env: Any) -> list[Any]:
    """The same, and on into a vector's first member."""
    found = chain(env)
    return found + chain(found[-1].envs[0]) if isinstance(found[-1], SyncVectorEnv) else found


def is_environment(env: Any) -> bool:
    return isinstance(env, (gymnasium.Env, VectorEnv)) or has_agents(env)


def _find(name: str, vector: bool, folders: list[str]) -> Any:
    where, _, attribute = name.rpartition(":")
    where = where or ("gymnasium.wrappers.vector" if vector else "gymnasium.wrappers")
    module = import_module(where, folders, "gym.wrappers")
    wrapper = getattr(module, attribute, None)
    single = isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper)
    if vector and (single or (wrapper is None and hasattr(gymnasium.wrappers, attribute))):
        raise RefusalError(
            f"{name} wraps one environment, but this is a vector environment; use a wrapper from "
            "gymnasium.wrappers.vector, or a single environment such as PongNoFrameskip-v4",
            "gym.wrappers",
        )
    if not callable(wrapper):
        advice = suggestion(attribute, dir(module))
        raise RefusalError(f'{where} has no wrapper "{attribute}"{advice}', "gym.wrappers")
    return wrapper


def wrap(env: Any, item: str | dict[str, Any], folders: list[str]) -> Any:
    """`item` is a name, or a map from one name to its keyword arguments."""
    name, kwargs = (item, None) if isinstance(item, str) else next(iter(item.items()))
    wrapped = call(_find(name, isinstance(env, VectorEnv), folders), env, kwargs=kwargs or {})
    if not is_environment(wrapped):
        found = type(wrapped).__name__
        raise RefusalError(f"{name} returned {found}, not an environment", "gym.wrappers")
    return wrapped
