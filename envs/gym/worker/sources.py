"""Turns what follows "gym:", or another prefix, into something that makes environments."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import inspect
import logging
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import (
    find_highest_version,
    get_env_id,
    load_env_creator,
    parse_env_id,
)
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import FrameStackObservation

from .arguments import fit_arguments, read_arguments
from .errors import MissingPackageError, RefusalError
from .pickles import unpickle
from .pools import Pool
from .restarts import RestartOnRequest
from .wrappers import call, import_module, is_environment, layers, parameters, suggestion, wrap


class Source:
    """Whatever it makes is closed when the worker ends."""

    # Whether gym.episodic_life is on unless it is turned off.
    has_lives = False
    # The keys that gym.critic_only has unless it is given.
    critic_only: tuple[str, ...] = ()

    def __init__(self, setup: dict[str, Any], closing: contextlib.ExitStack) -> None:
        self._setup = setup
        self._closing = closing

    def _kwargs(self) -> dict[str, Any]:
        return dict(read_arguments(self._setup["kwargs"]))

    def _make_bare(self, count: int, pictures: bool) -> Any:
        raise NotImplementedError

    def make(self, count: int, pictures: bool) -> Any:
        """One environment, or else a vector environment of `count`."""
        env = self._make_bare(count, pictures)
        try:
            for item in read_arguments(self._setup["wrappers"]):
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
        rate = getattr(env, "metadata", {}).get("render_fps")
        return float(rate) if isinstance(rate, (int, float)) and 0 < rate < 1e6 else None

    def solved_at(self, env: Any) -> float | None:
        goal = getattr(getattr(env.unwrapped, "spec", None), "reward_threshold", None)
        return float(goal) if isinstance(goal, (int, float)) and abs(goal) < 1e15 else None

    def time_limit(self, env: Any) -> int | None:
        """In steps. The second is the name that PettingZoo's environments have for it."""
        spec = getattr(env, "spec", None)
        steps = getattr(spec, "max_episode_steps", None) or getattr(env.unwrapped, "max_cycles", 0)
        return steps if isinstance(steps, int) and 0 < steps < 1 << 31 else None

    def stacks_frames(self, env: Any) -> bool:
        return any(isinstance(layer, FrameStackObservation) for layer in layers(env))


class _Registered(Source):
    def __init__(self, name: str, setup: dict[str, Any], closing: contextlib.ExitStack) -> None:
        super().__init__(setup, closing)
        # Given a name, Gymnasium would call MinAtar's v0 out of date, though v1 is another task.
        self._spec = dataclasses.replace(gymnasium.registry[name], order_enforce=False)

    def _make_bare(self, count: int, pictures: bool) -> Any:
        entry, given = self._spec.entry_point, self._kwargs()
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
        given = fit_arguments(given, parameters(creator) if creator else {}, self._spec.kwargs)
        kwargs = {"disable_env_checker": True} | given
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


def _refuse_arguments(kwargs: dict[str, Any], taken: tuple[str, ...]) -> None:
    # An emulator's own episodic_life hides where a game ends.
    for name, instead in (
        ("episodic_life", "gym.episodic_life"),
        ("life_loss_info", "gym.episodic_life"),
        ("reward_clipping", "learn.reward_clip"),
        ("reward_clip", "learn.reward_clip"),
    ):
        if kwargs.get(name):
            raise RefusalError(f"{name} would spoil the scores; use {instead}", "gym.kwargs")
    for name in taken:
        if name in kwargs:
            raise RefusalError(f"hogpen sets {name}; remove it from gym.kwargs", "gym.kwargs")


class _Atari(_Registered):
    has_lives = True

    def _emulators(self, count: int, **changes: Any) -> Any:
        kwargs = self._kwargs()
        _refuse_arguments(kwargs, ("num_envs", "batch_size", "autoreset_mode"))
        fixed = {"reward_clipping": False, "autoreset_mode": "SameStep"}
        return gymnasium.make_vec(
            self._spec, count, **{"num_threads": 1} | kwargs | fixed | changes
        )

    def _make_bare(self, count: int, pictures: bool) -> Any:
        emulators = self._emulators(count)
        return RestartOnRequest(emulators) if self._setup["wrappers"] != "[]" else emulators

    def make_screen(self) -> Any:
        screen = self._emulators(1, grayscale=False, img_height=210, img_width=160, stack_num=1)
        self._closing.callback(screen.close)
        return screen

    def steps_per_second(self, env: Any) -> float:
        return 60 / int(self._kwargs().get("frameskip", 4))

    def stacks_frames(self, env: Any) -> bool:
        return True


class _EnvPool(Source):
    def __init__(self, setup: dict[str, Any], closing: contextlib.ExitStack) -> None:
        super().__init__(setup, closing)
        sys.path += setup["path"]
        self._library = _require("envpool", "envpool")
        self._name, known = setup["id"], self._library.list_all_envs()
        if self._name not in known:
            # Gymnasium has Atari's games under ALE/.
            advice = suggestion(self._name.rpartition("/")[2], known)
            raise RefusalError(f'EnvPool has no environment "{self._name}"{advice}')
        kwargs = self._kwargs()
        _refuse_arguments(kwargs, ("num_envs", "batch_size", "seed", "env_seed"))
        settings = self._library.make_spec(self._name).config._asdict()
        for name in kwargs.keys() - settings.keys():
            advice = suggestion(name, settings)
            raise RefusalError(f'it has no argument "{name}"{advice}', "gym.kwargs")
        self._settings = settings | kwargs
        if self._settings["max_num_players"] > 1:
            raise RefusalError("it has several players, and hogpen takes only EnvPool's of one")
        self.has_lives = "episodic_life" in settings

    def _make_bare(self, count: int, pictures: bool) -> Any:
        # There is an actor for each core.
        kwargs = {"num_threads": 1} | self._kwargs()
        kwargs |= {"render_mode": "rgb_array"} if pictures else {}

        def make(seeds: list[int]) -> Any:
            return self._library.make_gymnasium(self._name, num_envs=count, seed=seeds, **kwargs)

        return Pool(make, self._setup.get("first_seeds", [0]))

    def steps_per_second(self, env: Any) -> float | None:
        return 60 / self._settings["frame_skip"] if self.has_lives else None

    def solved_at(self, env: Any) -> float | None:
        goal = self._settings.get("reward_threshold")
        return None if goal is None else float(goal)

    def stacks_frames(self, env: Any) -> bool:
        return self.has_lives and bool(self._settings["gray_scale"])


class _Gymnax(Source):
    def _make_bare(self, count: int, pictures: bool) -> Any:
        library = _require("gymnax", "gymnax")
        from .jax_vector import JaxVector
        from .simulators import from_gymnax

        return JaxVector(
            from_gymnax(library, self._setup["id"], self._kwargs()), count, self._setup
        )


class _Playground(Source):
    critic_only = ("privileged_state",)

    def _make_bare(self, count: int, pictures: bool) -> Any:
        library = _require("mujoco_playground", "playground")
        from .jax_vector import JaxVector
        from .simulators import from_playground

        simulator = from_playground(library, self._setup["id"], self._kwargs())
        return JaxVector(simulator, count, self._setup)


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
        if not is_environment(env):
            kind = f"{type(env).__module__}.{type(env).__qualname__}"
            raise RefusalError(
                f"it returned {kind}, not a gymnasium.Env or a VectorEnv, nor PettingZoo's AECEnv "
                "or ParallelEnv"
            )
        if isinstance(env, VectorEnv) and ("num_envs" not in declared or env.num_envs != count):
            env.close()
            raise RefusalError(
                "a factory of vector environments must take num_envs, and make that many"
            )
        # A factory without a render_mode, such as a lambda, may still make one that can draw.
        if (
            pictures
            and getattr(env, "render_mode", None) is None
            and "rgb_array" in _render_modes(env)
        ):
            env.unwrapped.render_mode = "rgb_array"
        return env


def _render_modes(env: Any) -> list[str]:
    modes = getattr(env, "metadata", {}).get("render_modes")
    return [] if isinstance(env, VectorEnv) else list(modes or [])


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
        if gymnasium.__version__.startswith("1.0."):  # ale-py would register nothing.
            raise MissingPackageError("'gymnasium>=1.1'")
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


def _pettingzoo(setup: dict[str, Any], closing: contextlib.ExitStack) -> Source:
    _require("pettingzoo", "pettingzoo")
    sys.path[:0] = setup["path"]
    where, _, name = setup["id"].partition(":")
    module = import_module(where, setup["path"], "env")
    for each in [name] if name else ["parallel_env", "env"]:
        with contextlib.suppress(AttributeError):
            if callable(function := functools.reduce(getattr, each.split("."), module)):
                return _Factory(function, setup, closing)
    if name:
        raise RefusalError(f'{where} does not define "{name}"{suggestion(name, dir(module))}')
    raise RefusalError(
        f"{where} has neither parallel_env nor env; name the class or function that makes the "
        f"environment, as in pettingzoo:{where}:FACTORY"
    )


def find_source(setup: dict[str, Any], closing: contextlib.ExitStack) -> Source:
    if setup["family"] == "pettingzoo":
        return _pettingzoo(setup, closing)
    libraries = {"envpool": _EnvPool, "gymnax": _Gymnax, "playground": _Playground}
    if setup["family"] in libraries:
        return libraries[setup["family"]](setup, closing)
    if setup["pickled"]:
        sys.path[:0] = setup["path"]
        maker = unpickle(setup["id"])
        if isinstance(maker, str):
            return _from_registry(maker, setup, closing)
        return _Factory(maker, setup, closing)
    where, _, name = setup["id"].rpartition(":")
    draws = setup.get("pictures") or '"render_mode":' in setup["kwargs"]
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
