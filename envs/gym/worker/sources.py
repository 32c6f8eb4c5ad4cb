"""Turns what follows "gym:" into something that makes environments."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import inspect
import json
import logging
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import FrameStackObservation

from .errors import MissingPackageError, RefusalError
from .pickles import unpickle
from .restarts import RestartOnRequest
from .scores import layers
from .wrappers import call, import_module, parameters, suggestion, wrap


class Source:
    """Whatever it makes is closed when the worker ends."""

    # Whether gym.episodic_life is on unless it is turned off.
    has_lives = False

    def __init__(self, setup: dict[str, Any], closing: contextlib.ExitStack) -> None:
        self._setup = setup
        self._closing = closing

    def _kwargs(self) -> dict[str, Any]:
        # Afresh, as an environment may change what it is given.
        return dict(json.loads(self._setup["kwargs"]))

    def _make_bare(self, count: int, pictures: bool) -> Any:
        raise NotImplementedError

    def make(self, count: int, pictures: bool) -> Any:
        """One environment, or else a vector environment of `count`."""
        env = self._make_bare(count, pictures)
        try:
            for item in json.loads(self._setup["wrappers"]):
                env = wrap(env, item, self._setup["path"])
        finally:
            self._closing.callback(env.close)
        return env

    def make_screen(self) -> Any:
        """For environments that cannot draw: a twin of the first, which observes its screen."""
        return None

    def forget(self, env: Any) -> None:
        """Clears what a seeded reset should, and does not."""

    def steps_per_second(self, env: Any) -> float | None:
        rate = env.metadata.get("render_fps")
        return float(rate) if isinstance(rate, (int, float)) and 0 < rate < 1e6 else None

    def solved_at(self, env: Any) -> float | None:
        goal = getattr(getattr(env.unwrapped, "spec", None), "reward_threshold", None)
        return float(goal) if isinstance(goal, (int, float)) and abs(goal) < 1e15 else None

    def stacks_frames(self, env: Any) -> bool:
        return any(isinstance(layer, FrameStackObservation) for layer in layers(env))


class _Registered(Source):
    def __init__(self, name: str, setup: dict[str, Any], closing: contextlib.ExitStack) -> None:
        super().__init__(setup, closing)
        # Given a name, Gymnasium would call MinAtar's v0 out of date, though v1 is another task.
        self._spec = dataclasses.replace(gymnasium.registry[name], order_enforce=False)

    def _make_bare(self, count: int, pictures: bool) -> Any:
        kwargs = {"disable_env_checker": True} | self._kwargs()
        if pictures:
            try:
                return gymnasium.make(self._spec, **kwargs | {"render_mode": "rgb_array"})
            except TypeError as error:
                if "render_mode" not in str(error):
                    raise
        return gymnasium.make(self._spec, **kwargs)


class _MinAtar(_Registered):
    def forget(self, env: Any) -> None:
        env.unwrapped.game.last_action = 0  # What a sticky action repeats.

    def steps_per_second(self, env: Any) -> float:
        return 1000 / float(env.unwrapped.display_time)


class _Atari(_Registered):
    has_lives = True

    def _emulators(self, count: int, **changes: Any) -> Any:
        kwargs = self._kwargs()
        # ale-py's own episodic_life starts a new game at each lost life.
        for name, instead in (
            ("episodic_life", "gym.episodic_life"),
            ("life_loss_info", "gym.episodic_life"),
            ("reward_clipping", "learn.reward_clip"),
        ):
            if kwargs.get(name):
                raise RefusalError(f"{name} would spoil the scores; use {instead}", "gym.kwargs")
        for name in ("num_envs", "batch_size", "autoreset_mode"):
            if name in kwargs:
                raise RefusalError(f"hogpen sets {name}; remove it from gym.kwargs", "gym.kwargs")
        fixed = {"reward_clipping": False, "autoreset_mode": "SameStep"}
        return gymnasium.make_vec(
            self._spec, count, **{"num_threads": 1} | kwargs | fixed | changes
        )

    def _make_bare(self, count: int, pictures: bool) -> Any:
        emulators = self._emulators(count)
        return RestartOnRequest(emulators) if json.loads(self._setup["wrappers"]) else emulators

    def make_screen(self) -> Any:
        screen = self._emulators(1, grayscale=False, img_height=210, img_width=160, stack_num=1)
        self._closing.callback(screen.close)
        return screen

    def steps_per_second(self, env: Any) -> float:
        return 60 / int(self._kwargs().get("frameskip", 4))

    def stacks_frames(self, env: Any) -> bool:
        return True


class _Factory(Source):
    def __init__(
        self, function: Callable[..., Any], setup: dict[str, Any], closing: contextlib.ExitStack
    ) -> None:
        super().__init__(setup, closing)
        self._function = function

    def _make_bare(self, count: int, pictures: bool) -> Any:
        declared = parameters(self._function)
        kwargs = self._kwargs()
        if "num_envs" in kwargs:
            raise RefusalError("hogpen sets num_envs; use learn.envs instead", "gym.kwargs")
        if "num_envs" in declared:
            kwargs["num_envs"] = count
        takes_any = any(each.kind is inspect.Parameter.VAR_KEYWORD for each in declared.values())
        if pictures and (takes_any or "render_mode" in declared):
            kwargs["render_mode"] = "rgb_array"
        env = call(self._function, kwargs=kwargs)
        if not isinstance(env, (gymnasium.Env, VectorEnv)):
            kind = f"{type(env).__module__}.{type(env).__qualname__}"
            raise RefusalError(f"it returned {kind}, not a gymnasium.Env or a VectorEnv")
        if isinstance(env, VectorEnv) and ("num_envs" not in declared or env.num_envs != count):
            env.close()
            raise RefusalError(
                "a factory of vector environments must take num_envs, and make that many"
            )
        # A factory without a render_mode, such as a lambda, may still make one that can draw.
        if pictures and env.render_mode is None and "rgb_array" in _render_modes(env):
            env.unwrapped.render_mode = "rgb_array"
        return env


def _render_modes(env: Any) -> list[str]:
    return [] if isinstance(env, VectorEnv) else list(env.metadata.get("render_modes") or [])


@contextlib.contextmanager
def _without_plotting() -> Iterator[None]:
    """MinAtar takes a second to import these, needs them only to draw, and can do without."""
    absent = [name for name in ("matplotlib", "seaborn") if name not in sys.modules]
    modules: dict[str, Any] = sys.modules
    modules.update(dict.fromkeys(absent))
    handlers = logging.root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
        logging.root.handlers[:] = handlers
        for name in absent:
            del modules[name]


def _require(module: str, requirement: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module.partition(".")[0]:
            raise
        raise MissingPackageError(requirement) from None


def _register(name: str, draws: bool) -> None:
    """Imports the package that registers `name`, if it is a known one."""
    if name in gymnasium.registry:
        return
    if name.lower().startswith("minatar/"):
        with contextlib.nullcontext() if draws else _without_plotting():
            _require("minatar.gym", "minatar").register_envs()
    elif name.lower().startswith("ale/") or "NoFrameskip-" in name:
        _require("ale_py", "ale-py")
    else:
        with contextlib.suppress(ImportError):
            importlib.import_module("ale_py")  # For its older names, such as Pong-v4.


def _registered_name(name: str) -> str | None:
    if name in gymnasium.registry:
        return name
    with contextlib.suppress(gymnasium.error.Error):
        namespace, base, version = parse_env_id(name)
        if version is None and (latest := find_highest_version(namespace, base)) is not None:
            return get_env_id(namespace, base, latest)
    return None


def _from_registry(name: str, setup: dict[str, Any], closing: contextlib.ExitStack) -> Source:
    spec = gymnasium.registry[name]
    if str(spec.entry_point).startswith("minatar."):
        return _MinAtar(name, setup, closing)
    if name.startswith("ALE/"):
        if spec.vector_entry_point is None:
            raise MissingPackageError("--upgrade ale-py")
        return _Atari(name, setup, closing)
    return _Registered(name, setup, closing)


def find_source(setup: dict[str, Any], closing: contextlib.ExitStack) -> Source:
    if setup["pickled"]:
        sys.path[:0] = setup["path"]
        maker = unpickle(setup["id"])
        if isinstance(maker, str):
            return _from_registry(maker, setup, closing)
        return _Factory(maker, setup, closing)
    where, _, name = setup["id"].rpartition(":")
    draws = setup.get("pictures") or "render_mode" in json.loads(setup["kwargs"])
    if not where:
        _register(name, draws)
    # After the packages above, which a user's file must not hide.
    sys.path[:0] = setup["path"]
    known = list(gymnasium.registry)
    if where:
        module = import_module(where, setup["path"], "env")
        if name not in gymnasium.registry:
            with contextlib.suppress(AttributeError):
                if callable(function := functools.reduce(getattr, name.split("."), module)):
                    return _Factory(function, setup, closing)
        _register(name, draws)
        known = [*gymnasium.registry, *dir(module)]
    found = _registered_name(name)
    if found is None:
        advice = suggestion(name, known)
        if where:
            raise RefusalError(f'{where} neither defines nor registers "{name}"{advice}')
        raise RefusalError(
            f'Gymnasium has no environment "{name}"{advice or "."} If a module registers it, write '
            f"gym:MODULE:{name}; if your script does, call hogpen.train from there"
        )
    return _from_registry(found, setup, closing)
