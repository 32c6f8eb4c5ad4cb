"""Judges an episode's earlier steps by the goal that the latest achieved: see common/relabel.h."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .errors import RefusalError
from .spaces import Tree, leaves
from .wrappers import layers

if TYPE_CHECKING:
    from .walks import Walk

RELABEL = np.dtype([("reward", "f4"), ("back", "u2"), ("terminated", "?"), ("unused", "u1")])

_KEY = "learn.replay.hindsight"
_ACHIEVED, _DESIRED = "achieved_goal", "desired_goal"
# How far a goal may lie ahead of a step.
_WINDOW = 1024
# What decides how a model sees a leaf.
_FORM = ("kind", "shape", "sizes", "starts", "bytes", "pixels")


def _method(env: Any, name: str) -> Any:
    return next((getattr(layer, name) for layer in layers(env) if hasattr(type(layer), name)), None)


def require_goals(walk: Walk, observations: Tree, stepper: str) -> None:
    """Refuses an environment that is not fit, after a step of it. Gives both goals one origin."""
    env = walk.env
    if stepper != "singles":
        raise RefusalError("hindsight needs one environment with one agent, and no vector", _KEY)
    parts = dict(leaves(observations))
    goals = [parts.get((key,)) for key in (_ACHIEVED, _DESIRED)]
    if goals[0] is None or goals[1] is None:
        raise RefusalError(
            f'hindsight needs a Dict observation with the arrays "{_ACHIEVED}" and "{_DESIRED}", '
            "neither of which is in gym.omit",
            _KEY,
        )
    if any(goals[0].get(name) != goals[1].get(name) for name in _FORM):
        raise RefusalError(
            f'hindsight needs "{_ACHIEVED}" and "{_DESIRED}" to have the same space',
            _KEY,
        )
    if _method(env, "compute_reward") is None:
        raise RefusalError(
            "hindsight needs the method compute_reward(achieved_goal, desired_goal, info)", _KEY
        )
    if not walk.over:
        trial = Hindsight(env, np.zeros((1, 2), RELABEL))
        trial.note(0, walk.observation, walk.info, ended=False)
        trial.relabel(np.array([walk.reward], np.float64).ravel())
    goals[1].pop("origin", None)
    if "origin" in goals[0]:
        goals[1]["origin"] = goals[0]["origin"]


def _judge(method: Any, achieved: Any, desired: Any, infos: Any) -> NDArray[Any]:
    """One number for each of the goals."""
    name = method.__name__
    advice = (
        "write it with NumPy over the last axis, as in "
        "np.linalg.norm(achieved_goal - desired_goal, axis=-1)"
    )
    try:
        result = np.asarray(method(achieved, desired, infos), np.float64)
    except KeyError as error:
        raise RefusalError(
            f"its {name} needs {error} in a step's info, which lacks it; recorded steps have none",
            _KEY,
        ) from error
    except (TypeError, ValueError, IndexError, AttributeError) as error:
        raise RefusalError(
            f"its {name} must take {len(infos)} goals and an array of as many infos at once, but "
            f"raised {type(error).__name__}: {error}; {advice}",
            _KEY,
        ) from error
    if result.size != len(infos):
        raise RefusalError(
            f"its {name} gave shape {result.shape} for {len(infos)} goals at once; {advice}", _KEY
        )
    return result.ravel()


class Hindsight:
    """Keeps the last steps of a batch of environments. The first of them judges for all."""

    def __init__(self, env: Any, relabels: NDArray[Any]) -> None:
        self._reward = _method(env, "compute_reward")
        self._terminated = _method(env, "compute_terminated")
        self._relabels = relabels
        count, space = len(relabels), env.observation_space[_ACHIEVED]
        shape = space.shape or (1,)  # As Stable-Baselines3 passes a Discrete.
        self._achieved = np.zeros((count, _WINDOW, *shape), space.dtype)
        self._desired = np.zeros((count, *shape), space.dtype)
        self._infos = np.empty((count, _WINDOW), object)
        self._lengths = np.zeros(count, np.int64)  # Of the episodes under way.
        self._ended = np.zeros(count, np.bool_)
        self._generators = [np.random.default_rng(0)] * count

    def reset(self, seeds: list[int]) -> None:
        self._lengths[:] = 0
        # One for each environment, so that the number of actors changes nothing.
        self._generators = [np.random.default_rng([seed, 1]) for seed in seeds]

    def note(self, index: int, observation: Any, info: Any, ended: bool) -> None:
        place = self._lengths[index] % _WINDOW
        self._achieved[index, place] = observation[_ACHIEVED]
        self._desired[index] = observation[_DESIRED]
        # The environment may write into the same arrays at its next step.
        self._infos[index, place] = {
            name: copy.copy(value) if isinstance(value, (np.ndarray, list, dict)) else value
            for name, value in info.items()
        }
        self._ended[index] = ended

    def relabel(self, rewards: NDArray[Any]) -> None:
        """After a step of so many environments as there are `rewards`, each with its note."""
        count, each = len(rewards), self._relabels.shape[1]
        lengths = self._lengths[:count, None]
        # A last column has the step itself with its real goal, to check compute_reward.
        draws = np.zeros((count, each + 1))
        for generator, row in zip(self._generators, draws):  # noqa: B905
            generator.random(out=row[:each])
        back = (draws * np.minimum(lengths + 1, _WINDOW)).astype(np.int64)
        envs = np.arange(count)[:, None]
        past = (lengths - back) % _WINDOW
        achieved = self._achieved[envs, past]
        goals = achieved[:, -1:].repeat(each + 1, axis=1)
        goals[:, -1] = self._desired[:count]
        rows = (-1, *achieved.shape[2:])
        judged = achieved.reshape(rows), goals.reshape(rows), self._infos[envs, past].ravel()
        found = _judge(self._reward, *judged).reshape(count, -1)
        _require_same(found[:, -1], rewards)
        if not np.isfinite(found).all():
            raise RefusalError("its compute_reward gave a reward that is not finite", _KEY)
        relabels = self._relabels[:count]
        relabels["reward"], relabels["back"] = found[:, :each], back[:, :each]
        if self._terminated is not None:
            relabels["terminated"] = self._ends(*judged).reshape(count, -1)[:, :each]
        self._lengths[:count] = np.where(self._ended[:count], 0, lengths[:, 0] + 1)

    def _ends(self, achieved: Any, desired: Any, infos: Any) -> NDArray[Any]:
        # Gymnasium-Robotics' take one step at a time, and many return False whatever they get.
        return np.array([bool(self._terminated(*step)) for step in zip(achieved, desired, infos)])  # noqa: B905


def _require_same(computed: NDArray[Any], rewards: NDArray[Any]) -> None:
    differs = np.abs(computed - rewards) > 1e-4 * (1 + np.abs(rewards))
    if differs.any():
        raise RefusalError(
            f"its step gave the reward {rewards[differs][0] + 0:g}, but its compute_reward gives "
            f"{computed[differs][0] + 0:g} for the same goals and info; hindsight needs them "
            "to agree, so have compute_reward use only its arguments, and take off any wrapper "
            "that changes rewards or goals",
            _KEY,
        )
