"""Stops NormalizeObservation and NormalizeReward from acting, so that hogpen's normalisers can.

A wrapper's statistics belong to one copy of the environment, and are not saved with the policy.
The wrappers stay in place, and so the spaces stay as they are.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import vector, wrappers

from .arrays import parts_of
from .errors import RefusalError
from .wrappers import chain

OBSERVATIONS, REWARDS = "observations", "rewards"
NAMES = {OBSERVATIONS: "NormalizeObservation", REWARDS: "NormalizeReward"}
STATISTICS = {OBSERVATIONS: "obs_rms", REWARDS: "return_rms"}
# Far beyond what a normalised value reaches, and exact in every type of float.
_RAW = 12_288.0


def _normalizes(layer: Any, what: str) -> bool:
    return isinstance(
        layer, (getattr(wrappers, NAMES[what]), getattr(wrappers.vector, NAMES[what]))
    )


def _transform(layer: Any, what: str) -> tuple[str, Any] | None:
    """The name of the method that is all that a wrapper does to `what`, and the shape it takes."""
    if what == OBSERVATIONS and isinstance(layer, gymnasium.ObservationWrapper):
        return "observation", layer.env.observation_space.shape
    if what == OBSERVATIONS and isinstance(layer, vector.VectorObservationWrapper):
        return "observations", layer.env.observation_space.shape
    if what == REWARDS and isinstance(layer, gymnasium.RewardWrapper):
        return "reward", ()
    if what == REWARDS and isinstance(layer, vector.VectorRewardWrapper):
        return "rewards", (layer.num_envs,)
    return None


def _only_clips(function: Callable[[Any], Any], shape: Any) -> bool:
    """Whether it leaves values as they are between a bound below zero and one above."""
    with contextlib.suppress(Exception):  # It wants other values than these.
        for far in (np.full(shape, -_RAW), np.full(shape, _RAW)):
            bound = np.array(function(far.copy()), float)
            if bound.shape != shape or not np.all(bound * far > 0):
                return False
            for share in (0, 0.1, 0.9):
                if not np.allclose(function(bound * share), bound * share):
                    return False
        return True
    return False


def _as_floats(values: Any) -> Any:
    return np.asarray(values, np.float32)


def _as_given(values: Any) -> Any:
    return values


def take_over(env: Any, beneath: Collection[str] = ()) -> list[str]:
    """Returns what was normalised, here or `beneath`, which is in a vector's members.

    A clip outside a normaliser is in its units, so that stops too. A normaliser whose statistics
    are frozen is a fixed part of the environment, and stays.
    """
    found = []
    for what in NAMES:
        outside = what in beneath
        for layer in reversed(chain(env)):
            if _normalizes(layer, what) and layer.update_running_mean:
                outside, layer.update_running_mean, layer.epsilon = True, False, 0
                statistics = getattr(layer, STATISTICS[what])
                statistics.mean, statistics.var = 0.0, 1.0
            if outside and (transform := _transform(layer, what)):
                method, shape = transform
                if _only_clips(getattr(layer, method), shape):
                    setattr(layer, method, _as_floats if what == OBSERVATIONS else _as_given)
        found += [what] * outside
    return found


@contextlib.contextmanager
def _watched(layers: list[Any], what: str) -> Iterator[list[Any]]:
    """The first layer gives _RAW as `what`. Yields what each one's last step gave of that."""
    given: list[Any] = [None] * len(layers)
    place = 0 if what == OBSERVATIONS else 1

    def watching(index: int, plain: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def step(action: Any) -> Any:
            result = list(plain(action))
            if index == 0:
                result[place] = np.full(np.shape(result[place]), _RAW)[()]
            given[index] = [np.array(part) for part in parts_of(result[place])]
            return tuple(result)

        return step

    with contextlib.ExitStack() as stack:
        for index, layer in enumerate(layers):
            stack.callback(setattr, layer, "step", layer.step)
            layer.step = watching(index, layer.step)
        yield given


def _power_of(layer: Any) -> int | None:
    """1 if it multiplies rewards by a constant, and 0 if it looks only at their sign."""
    if transform := _transform(layer, REWARDS):
        function, shape = getattr(layer, transform[0]), transform[1]
        near, far = (
            np.array([function(np.full(shape, sign * size)[()]) for sign in (-1, 1)], float)
            for size in (1 / _RAW, _RAW)
        )
        for power in (0, 1):
            if np.allclose(near * _RAW ** (2 * power), far):
                return power
    return None


def _culprit(layers: list[Any], given: list[Any], what: str) -> Any:
    """The first wrapper that does not pass a raw value on."""
    for layer, before, after in zip(layers[1:], given, given[1:], strict=False):
        if what == OBSERVATIONS:
            if isinstance(layer, wrappers.DelayObservation):
                return None  # What it has held back is yet to come.
            if not any(np.any(part == _RAW) for part in after):
                return layer
        elif (power := _power_of(layer)) == 0:
            return None
        # One that repeats an action adds up its rewards.
        elif power is None and not np.all((after[0] % before[0] == 0) & (after[0] != 0)):
            return layer
    return None


def check(env: Any, what: str, step: Callable[[], None]) -> None:
    """Refuses a wrapper that relies on the normalising of `what`. Call it after `take_over`."""
    layers = chain(env)[::-1]
    first = next((index for index, layer in enumerate(layers) if _normalizes(layer, what)), 1)
    layers = layers[first - 1 :]
    with _watched(layers, what) as given:
        step()
    if all(given) and (culprit := _culprit(layers, given, what)) is not None:
        raise RefusalError(
            f"its wrapper {type(culprit).__name__} changes the {what} after {NAMES[what]}, whose "
            f"job hogpen does in the policy; make {NAMES[what]} the last wrapper that changes them"
        )
