"""Steps a batch of environments, and restarts each within the step that ends its episode."""

from __future__ import annotations

import random
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from .errors import RefusalError
from .exchange import LIFE_LOST, TERMINATED, TRUNCATED, Exchange
from .sources import Source
from .spaces import describe_spaces

_STEP_RESULT = "its step must return (observation, reward, terminated, truncated, info)"


def _spaces(env: Any) -> dict[str, Any]:
    if isinstance(env, VectorEnv):
        return describe_spaces(env.single_observation_space, env.single_action_space)
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), gymnasium.Space):
            raise RefusalError(f"its {name} is missing, or is not from gymnasium.spaces")
    return describe_spaces(env.observation_space, env.action_space)


def _started(result: Any) -> tuple[Any, dict[str, Any]]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise RefusalError("its reset must return (observation, info)")
    return result


def _autoreset_mode(env: Any) -> str:
    mode = env.metadata.get("autoreset_mode", "NextStep")
    name = str(getattr(mode, "value", mode))
    if name not in ("NextStep", "SameStep", "Disabled"):
        raise RefusalError(f"its autoreset_mode is {mode!r}, which is not an AutoresetMode")
    return name


def _steps_as_one(env: Any) -> bool:
    """Whether it is a vector whose members can restart while the others stand still."""
    if not isinstance(env, VectorEnv):
        return False
    # Other vectors, and wrappers, may ignore a reset_mask unless their mode depends on it.
    masks = type(env) in (SyncVectorEnv, AsyncVectorEnv) and "autoreset_mode" in env.metadata
    return masks or _autoreset_mode(env) != "NextStep"


def probe(source: Source) -> dict[str, Any]:
    env = source.make(1, pictures=False)
    spaces = _spaces(env)
    reports_lives = source.has_lives or "lives" in _started(env.reset(seed=0))[1]
    if not isinstance(env, VectorEnv):
        result = env.step(spaces["first_action"])
        if not isinstance(result, (tuple, list)) or len(result) != 5:
            raise RefusalError(_STEP_RESULT)
    return {
        "spaces": spaces,
        "vector": _steps_as_one(env),
        "reports_lives": reports_lives,
        "episodic_life": source.has_lives,
        "steps_per_second": source.steps_per_second(env),
    }


class Stepper:
    def __init__(self, exchange: Exchange, setup: dict[str, Any]) -> None:
        self._exchange = exchange
        self._first_action: int = setup["spaces"]["first_action"]
        self._counts_lives: bool = setup["episodic_life"]

    def _seeds(self) -> list[int]:
        seeds: list[int] = self._exchange.inputs.tolist()
        # Many environments draw from these instead of their own generator.
        random.seed(seeds[0])
        np.random.seed(seeds[0])
        return seeds

    def reset(self) -> None:
        raise NotImplementedError

    def step(self, count: int) -> None:
        raise NotImplementedError

    def draw(self) -> Any:
        raise NotImplementedError


class _Singles(Stepper):
    def __init__(
        self, envs: list[Any], source: Source, exchange: Exchange, setup: dict[str, Any]
    ) -> None:
        super().__init__(exchange, setup)
        self._envs = envs
        self._source = source
        self._steps = [env.step for env in envs]
        self._lives = [0] * len(envs)
        # One item is quicker to reach through these than through NumPy.
        self._actions, self._endings = exchange.inputs.data, exchange.endings.data

    def reset(self) -> None:
        for index, seed in enumerate(self._seeds()):
            self._source.forget(self._envs[index])
            observation, info = _started(self._envs[index].reset(seed=seed))
            self._exchange.observations.write(index, [observation])
            self._lives[index] = info["lives"] if self._counts_lives else 0

    def step(self, count: int) -> None:
        exchange, counts_lives = self._exchange, self._counts_lives
        actions = self._actions[:count].tolist()
        if self._first_action:
            actions = [action + self._first_action for action in actions]
        observations: list[Any] = []
        rewards = []
        for step, action in zip(self._steps, actions):  # noqa: B905
            result = step(action)
            try:
                observation, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                raise RefusalError(_STEP_RESULT) from None
            if terminated or truncated:
                index = len(observations)
                self._endings[index] = TERMINATED if terminated else 0
                if truncated:
                    self._endings[index] |= TRUNCATED
                    exchange.last_observations.write(index, [observation])
                observation, info = self._envs[index].reset()
                self._lives[index] = info["lives"] if counts_lives else 0
            elif counts_lives:
                index = len(observations)
                if info["lives"] < self._lives[index]:
                    self._endings[index] = LIFE_LOST
                self._lives[index] = info["lives"]
            observations.append(observation)
            rewards.append(reward)
        exchange.observations.write(0, observations)
        try:
            exchange.rewards[:count] = rewards
        except (TypeError, ValueError):
            exchange.rewards[:count] = [_number(reward) for reward in rewards]

    def draw(self) -> Any:
        env = self._envs[0]
        draws = env.render_mode == "rgb_array" and "rgb_array" in env.metadata.get(
            "render_modes", ["rgb_array"]
        )
        return env.render() if draws else None


def _number(reward: Any) -> float:
    try:
        return float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise RefusalError(f"it gave the reward {reward!r}, which is not one number") from None


class _OneOfVector:
    """A vector environment of one, as a single one. Its reset step is taken here, unseen."""

    def __init__(self, vector: Any) -> None:
        self._vector = vector
        self.render_mode = vector.render_mode
        self.metadata = vector.metadata
        self._action = np.array([vector.single_action_space.start])

    @staticmethod
    def _first(info: dict[str, Any]) -> dict[str, Any]:
        return {"lives": int(info["lives"][0])} if "lives" in info else {}

    def reset(self, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is None:
            observations, _, _, _, info = self._vector.step(self._action)
        else:
            observations, info = self._vector.reset(seed=seed)
        return observations[0], self._first(info)

    def step(self, action: int) -> tuple[Any, ...]:
        observations, rewards, terminated, truncated, info = self._vector.step(np.array([action]))
        return observations[0], rewards[0], terminated[0], truncated[0], self._first(info)

    def render(self) -> Any:
        return self._vector.render()[0]


class _Vector(Stepper):
    """For one that restarts in the same step, or that can restart some of its members."""

    def __init__(self, vector: Any, screen: Any, exchange: Exchange, setup: dict[str, Any]) -> None:
        super().__init__(exchange, setup)
        self._vector = vector
        self._restarts_itself = _autoreset_mode(vector) == "SameStep"
        self._screen = screen
        self._frame: Any = None
        self._lives: Any = None

    def reset(self) -> None:
        seeds = self._seeds()
        # The interface promises only to take one seed.
        seed: Any = seeds[0]
        if isinstance(self._vector.unwrapped, (SyncVectorEnv, AsyncVectorEnv)):
            seed = seeds
        elif type(self._vector.unwrapped).__name__ == "AtariVectorEnv":
            seed = np.array(seeds)
        observations, info = _started(self._vector.reset(seed=seed))
        self._exchange.observations.write(0, observations)
        if self._counts_lives:
            self._lives = np.array(info["lives"])
        if self._screen is not None:
            self._frame = self._screen.reset(seed=seeds[0])[0][0, 0]

    def step(self, count: int) -> None:
        # All of them step, as a step of fewer is followed by a reset.
        exchange = self._exchange
        actions = exchange.inputs.astype(np.int64) + self._first_action
        observations, rewards, terminated, truncated, info = self._vector.step(actions)
        exchange.rewards[:] = rewards
        ended = np.logical_or(terminated, truncated)
        lives = np.array(info["lives"]) if self._counts_lives else None
        if lives is not None:
            exchange.endings[lives < self._lives] = LIFE_LOST
        if ended.any():
            exchange.endings[ended] = (TERMINATED * terminated + TRUNCATED * truncated)[ended]
            for index in np.flatnonzero(truncated).tolist():
                last = self._last_observations(info) if self._restarts_itself else observations
                exchange.last_observations.write(index, [last[index]])
        exchange.observations.write(0, observations)
        if not self._restarts_itself and ended.any():
            observations, info = self._vector.reset(options={"reset_mask": ended.copy()})
            for index in np.flatnonzero(ended).tolist():
                exchange.observations.write(index, [observations[index]])
                if lives is not None:
                    lives[index] = info["lives"][index]
        self._lives = lives
        if self._screen is not None:
            self._frame = self._screen.step(actions[:1])[0][0, 0]

    @staticmethod
    def _last_observations(info: dict[str, Any]) -> Any:
        if "final_obs" not in info:
            raise RefusalError('its autoreset_mode is SameStep, but its info has no "final_obs"')
        return info["final_obs"]

    def draw(self) -> Any:
        if self._screen is None and self._vector.render_mode == "rgb_array":
            return self._vector.render()[0]
        return self._frame


def make_stepper(source: Source, exchange: Exchange, setup: dict[str, Any]) -> Stepper:
    def make(count: int, pictures: bool = False) -> Any:
        env = source.make(count, pictures)
        if _spaces(env) != setup["spaces"]:
            raise RefusalError("its spaces differ from one copy of it to the next")
        return env

    count, pictures = exchange.count, setup["pictures"]
    if setup["vector"]:
        screen = source.make_screen() if pictures else None
        return _Vector(make(count, pictures), screen, exchange, setup)
    envs = [make(1, pictures and index == 0) for index in range(count)]
    singles = [_OneOfVector(env) if isinstance(env, VectorEnv) else env for env in envs]
    if len({id(env.unwrapped) for env in envs}) < count:
        raise RefusalError("it returned the same environment twice, but must make a new one")
    return _Singles(singles, source, exchange, setup)
