"""Environments in which a function acts, or that play recorded episodes again."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import inspect
import itertools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from .errors import MissingPackageError, RefusalError
from .exchange import Exchange
from .pickles import unpickle
from .singles import Singles
from .sources import Source
from .spaces import MASK, Tree, choices, leaves, member, pick, place
from .wrappers import import_module, suggestion

if TYPE_CHECKING:
    from .walks import Walk

KEY = "learn.demonstrations.source"

# From an observation and its action mask, which may be None.
_Teacher = Callable[[Any, Any], Any]


def _function(teacher: dict[str, str], folders: list[str]) -> _Teacher:
    if "pickle" in teacher:
        function = unpickle(teacher["pickle"])
    else:
        where, _, name = teacher["function"].rpartition(":")
        if not where:
            raise RefusalError(
                f'the demonstrations "{name}" are neither MODULE:FUNCTION nor minari:DATASET', KEY
            )
        module = import_module(where, folders, KEY)
        try:
            function = functools.reduce(getattr, name.split("."), module)
        except AttributeError:
            advice = suggestion(name, dir(module))
            raise RefusalError(f'{where} does not define "{name}"{advice}', KEY) from None
    if not callable(function):
        raise RefusalError(
            f"the demonstrations are a {type(function).__name__}, not a function", KEY
        )
    with contextlib.suppress(ValueError):  # A builtin may have no signature.
        if "action_masks" in inspect.signature(function).parameters:
            return lambda observation, mask: function(
                observation, action_masks=None if mask is None else np.array(mask, np.bool_)
            )
    return lambda observation, _mask: function(observation)


def _dataset(name: str, env: Any, has_masks: bool) -> Any:
    if importlib.util.find_spec("minari") is None:
        raise MissingPackageError("'minari[hdf5]'")
    minari = importlib.import_module("minari")
    inner = os.path.join(name, "data")
    try:
        if os.path.isdir(name):
            dataset = minari.MinariDataset(inner if os.path.isdir(inner) else name)
        else:
            dataset = minari.load_dataset(name)
    except FileNotFoundError as error:
        raise RefusalError(
            f"Minari has no dataset {name} on this disk; `minari list local` shows those that it "
            "has, and `minari download` gets others",
            KEY,
        ) from error
    except (OSError, ValueError, KeyError) as error:
        raise RefusalError(f"Minari cannot open the dataset {name}: {error}", KEY) from error
    if dataset.total_steps == 0:
        raise RefusalError(f"the dataset {name} has no steps", KEY)
    for what in ("observation_space", "action_space"):
        own, recorded = getattr(env, what), getattr(dataset, what)
        if _outline(own, what == "action_space") != _outline(recorded, what == "action_space"):
            raise RefusalError(f"its {what} is {own}, but the dataset's is {recorded}", KEY)
    if has_masks and MASK not in getattr(env.observation_space, "spaces", ()):
        raise RefusalError(
            f'a dataset has no action masks, unless they are the observation\'s "{MASK}"', KEY
        )
    return dataset


def _outline(space: Any, bounded: bool) -> Any:
    """A space without its type of numbers, which recording may change."""
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _outline(part, bounded) for key, part in space.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        return tuple(_outline(part, bounded) for part in space)
    if not isinstance(space, gymnasium.spaces.Box):
        return space
    return np.array([space.low, space.high], np.float32).tolist() if bounded else space.shape


class _Guided(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Any, function: _Teacher) -> None:
        super().__init__(env)
        self._function = function
        self._observation: Any = None

    def demonstrate(self, mask: Any) -> Any:
        return self._function(self._observation, mask)

    def reset(self, **arguments: Any) -> Any:
        result = self.env.reset(**arguments)
        self._observation = result[0]
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._observation = result[0]
        return result


class _Recorded(gymnasium.Wrapper[Any, Any, Any, Any]):
    """It never steps the environment, which is there for its spaces and its compute_reward."""

    def __init__(self, env: Any, dataset: Any, ends: NDArray[Any], first: int) -> None:
        """It starts at step `first` of all episodes, which end at those steps, and goes round."""
        super().__init__(env)
        index = int(np.searchsorted(ends, first, side="right"))
        episodes = (dataset[each % len(dataset)] for each in itertools.count(index))
        self._episodes = (episode for episode in episodes if len(episode.rewards) > 0)
        self._skipped = first - (ends[index - 1] if index else 0)
        self._episode: Any = None
        self._step = 0

    def demonstrate(self, _mask: Any) -> Any:
        return member(self._episode.actions, self._step)

    def reset(self, **_arguments: Any) -> Any:
        self._episode, self._step, self._skipped = next(self._episodes), self._skipped, 0
        return member(self._episode.observations, self._step), {}

    def step(self, action: Any) -> Any:
        episode, step = self._episode, self._step
        self._step += 1
        over = self._step == len(episode.rewards)
        terminated = over and bool(episode.terminations[step])
        observation = member(episode.observations, self._step)
        return observation, episode.rewards[step], terminated, over and not terminated, {}


def _checked(tree: Tree, action: Any, mask: Any) -> list[Any]:
    """The values of each leaf of a teacher's action."""
    values, flag = [], 0
    for path, leaf in leaves(tree):
        given = pick(action, path)
        problem = f"the demonstrations gave the action {given!r}{place(path)}"
        try:
            value = np.asarray(given, np.float64).reshape(leaf["shape"])
        except (TypeError, ValueError):
            value = np.array(np.nan)
        if not np.isfinite(value).all():
            shape = tuple(leaf["shape"])
            raise RefusalError(f"{problem}, but it takes finite numbers in shape {shape}", KEY)
        values.append(value)
        counted = value.ravel() - leaf.get("starts", 0)
        for choice, size in zip(counted, choices(leaf)):  # noqa: B905
            if choice not in range(size):
                raise RefusalError(f"{problem}, which is outside its {leaf['kind']} space", KEY)
            if mask is not None and not mask[flag + int(choice)]:
                raise RefusalError(f"{problem}, which its action mask rules out", KEY)
            flag += size
    return values


def try_teacher(walk: Walk, facts: dict[str, Any], setup: dict[str, Any]) -> int:
    """For the probe. Returns the steps of a dataset, or 0."""
    teacher = setup["teacher"]
    if teacher is not None and facts["stepper"] != "singles":
        raise RefusalError("demonstrations need one environment with one agent, and no vector", KEY)
    if teacher is None or not setup["tries_teacher"]:
        return 0
    if "dataset" in teacher:
        return int(_dataset(teacher["dataset"], walk.env, has_masks=False).total_steps)
    action = _function(teacher, setup["path"])(walk.observation, walk.mask)
    _checked(facts["spaces"]["actions"], action, None)
    return 0


class Taught(Singles):
    """Leaves the teacher's actions in the table, in place of the owner's."""

    def __init__(
        self, envs: list[Any], source: Source, exchange: Exchange, setup: dict[str, Any]
    ) -> None:
        teacher, self._space = setup["teacher"], setup["spaces"]["actions"]
        if "dataset" in teacher:
            dataset = _dataset(teacher["dataset"], envs[0], setup["has_masks"])
            facts = dataset.storage.get_episode_metadata(dataset.episode_indices)
            ends = np.cumsum([each["total_steps"] for each in facts])
            # The run's environments take equal shares, so that one pass has every step.
            firsts = (
                (setup["first_index"] + np.arange(len(envs))) * ends[-1] // setup["taught_envs"]
            )
            envs = [_Recorded(env, dataset, ends, first) for env, first in zip(envs, firsts)]  # noqa: B905
        else:
            function = _function(teacher, setup["path"])
            envs = [_Guided(env, function) for env in envs]
        super().__init__(envs, source, exchange, setup)

    def step(self, count: int) -> None:
        exchange = self._exchange
        for index, env in enumerate(self._envs[:count]):
            mask = None if self._masks is None else exchange.observations.masks[index]
            exchange.actions.write(index, _checked(self._space, env.demonstrate(mask), mask))
        super().step(count)
