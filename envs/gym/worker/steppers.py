"""Steps a batch of environments, and restarts each within the step that ends its episode."""

from __future__ import annotations

import contextlib
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from . import chance, masks, scores
from .actions import first_action
from .errors import RefusalError
from .exchange import LIFE_LOST, TERMINATED, TRUNCATED, Exchange
from .sources import Source
from .spaces import MASK, Tree, describe_spaces, mapped, member

_STEP_RESULT = "its step must return (observation, reward, terminated, truncated, info)"


def _spaces(env: Any, omit: list[str]) -> dict[str, Any]:
    if isinstance(env, VectorEnv):
        return describe_spaces(env.single_observation_space, env.single_action_space, omit)
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), gymnasium.Space):
            raise RefusalError(f"its {name} is missing, or is not from gymnasium.spaces")
    return describe_spaces(env.observation_space, env.action_space, omit)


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


def probe(source: Source, omit: list[str]) -> dict[str, Any]:
    env = source.make(1, pictures=False)
    spaces = _spaces(env, omit)
    # An emulator takes long to reset, and has no mask.
    observation, info = (None, {"lives": 0}) if source.has_lives else _started(env.reset(seed=0))
    mask_source = masks.find_source(env, spaces, info)
    if not isinstance(env, VectorEnv):
        mask = None
        # One that cannot be read is an error only in a run that uses it.
        with contextlib.suppress(RefusalError):
            if mask_source is not None:
                mask = masks.Masks(mask_source, spaces["actions"]).of_one(env, observation, info)
        result = env.step(first_action(spaces["actions"], mask).each()[0])
        if not isinstance(result, (tuple, list)) or len(result) != 5:
            raise RefusalError(_STEP_RESULT)
        # A run that uses it then says that the first step has none.
        if mask_source is None and isinstance(result[4], dict):
            mask_source = masks.find_source(env, spaces, result[4])
    return {
        "spaces": spaces,
        "vector": _steps_as_one(env),
        "masks": mask_source,
        "notes": scores.notes(env),
        "reports_lives": "lives" in info,
        "episodic_life": source.has_lives,
        "steps_per_second": source.steps_per_second(env),
        "solved_at": source.solved_at(env),
        "stacks_frames": source.stacks_frames(env),
    }


class Stepper:
    def __init__(self, exchange: Exchange, setup: dict[str, Any]) -> None:
        self._exchange = exchange
        self._masks = (
            masks.Masks(setup["masks"], setup["spaces"]["actions"]) if setup["masks"] else None
        )
        self._counts_lives: bool = setup["episodic_life"]

    def _seeds(self) -> list[int]:
        seeds: list[int] = self._exchange.seeds.tolist()
        chance.seed(seeds[0])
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
        self._recorders = [scores.find_recorder(env) for env in envs]
        self._steps = [env.step for env in envs]
        self._lives = [0] * len(envs)
        # One item is quicker to reach through this than through NumPy.
        self._endings = exchange.endings.data

    def reset(self) -> None:
        for index, seed in enumerate(self._seeds()):
            self._source.forget(self._envs[index])
            chance.seed_spaces(self._envs[index], seed)
            observation, info = _started(self._envs[index].reset(seed=seed))
            self._exchange.observations.write(index, [observation])
            self._lives[index] = info["lives"] if self._counts_lives else 0
            if self._masks is not None:
                mask = self._masks.of_one(self._envs[index], observation, info)
                self._exchange.observations.masks[index] = mask

    def step(self, count: int) -> None:
        exchange, counts_lives, masked = self._exchange, self._counts_lives, self._masks
        actions = exchange.actions.each()[:count]
        observations: list[Any] = []
        rewards = []
        for step, action in zip(self._steps, actions):  # noqa: B905
            result = step(action)
            try:
                observation, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                raise RefusalError(_STEP_RESULT) from None
            if info:
                exchange.numbers.add(info, terminated or truncated)
            if terminated or truncated:
                observation, info = self._restart(len(observations), result)
            elif counts_lives:
                index = len(observations)
                if info["lives"] < self._lives[index]:
                    self._endings[index] = LIFE_LOST
                self._lives[index] = info["lives"]
            if masked is not None:
                index = len(observations)
                exchange.observations.masks[index] = masked.of_one(
                    self._envs[index], observation, info
                )
            observations.append(observation)
            rewards.append(reward)
        exchange.observations.write(0, observations)
        try:
            exchange.rewards[:count] = rewards
        except (TypeError, ValueError):
            exchange.rewards[:count] = [_number(reward) for reward in rewards]
        if self._recorders[0] is not None:
            for index, recorder in enumerate(self._recorders[:count]):
                if not self._endings[index] & (TERMINATED | TRUNCATED):
                    exchange.scores[index] = _number(recorder.episode_returns)

    def _restart(self, index: int, last_step: Any) -> tuple[Any, Any]:
        observation, _, terminated, truncated, info = last_step
        env, exchange, recorder = self._envs[index], self._exchange, self._recorders[index]
        self._endings[index] = (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)
        if truncated:
            exchange.last_observations.write(index, [observation])
            if self._masks is not None:
                mask = self._masks.of_one(env, observation, info, last=True)
                exchange.last_observations.masks[index] = mask
        if recorder is None:
            exchange.scores[index] = scores.recorded(info)
            observation, info = env.reset()
        else:
            exchange.scores[index] = _number(recorder.episode_returns)
            began = recorder.episode_start_time
            observation, info = env.reset()
            # A wrapper that ends an episode at each lost life does not pass that reset on.
            if recorder.episode_start_time == began and not truncated:
                self._endings[index] = LIFE_LOST
        self._lives[index] = info["lives"] if self._counts_lives else 0
        return observation, info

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

    def __init__(self, vector: Any, actions: Tree) -> None:
        self._vector = vector
        self.render_mode = vector.render_mode
        self.metadata = vector.metadata
        self._action = first_action(actions).batch()

    @staticmethod
    def _first(info: dict[str, Any]) -> dict[str, Any]:
        return {
            name: _OneOfVector._first(values) if isinstance(values, dict) else values[0]
            for name, values in info.items()
            if isinstance(values, (dict, np.ndarray)) and not str(name).startswith("_")
            if isinstance(values, dict) or values.shape[:1] == (1,)
        } | ({MASK: member(info[MASK], 0)} if MASK in info else {})

    def get_wrapper_attr(self, _name: str) -> Any:
        """The one attribute that is asked for is the method that gives the mask."""
        return lambda: member(masks.vector_masks(self._vector), 0)

    def reset(self, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is None:
            observations, _, _, _, info = self._vector.step(self._action)
        else:
            observations, info = self._vector.reset(seed=seed)
        return member(observations, 0), self._first(info)

    def step(self, action: Any) -> tuple[Any, ...]:
        batch = mapped(lambda value: np.array([value]), action)
        observations, rewards, terminated, truncated, info = self._vector.step(batch)
        first = self._first(info)
        if terminated[0] or truncated[0]:
            first["episode"] = {"r": scores.recorded_in_vector(info, 0)}
        return member(observations, 0), rewards[0], terminated[0], truncated[0], first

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
        self._exchange.observations.write_batch(observations)
        self._write_masks(observations, info, np.ones(len(seeds), np.bool_))
        if self._counts_lives:
            self._lives = np.array(info["lives"])
        if self._screen is not None:
            self._frame = self._screen.reset(seed=seeds[0])[0][0, 0]

    def step(self, count: int) -> None:
        # All of them step, as a step of fewer is followed by a reset.
        exchange = self._exchange
        actions = exchange.actions.batch()
        observations, rewards, terminated, truncated, info = self._vector.step(actions)
        exchange.rewards[:] = rewards
        ended = np.logical_or(terminated, truncated)
        # One that restarts itself moves the last step's info aside, and gives that of the reset.
        moved = ended & ("final_info" in info)
        exchange.numbers.add_batch(info, ~moved, ended)
        if moved.any() and isinstance(info["final_info"], dict):
            exchange.numbers.add_batch(info["final_info"], moved, ended)
        lives = np.array(info["lives"]) if self._counts_lives else None
        if lives is not None:
            exchange.endings[lives < self._lives] = LIFE_LOST
        if ended.any():
            exchange.endings[ended] = (TERMINATED * terminated + TRUNCATED * truncated)[ended]
            self._write_last(observations, info, np.flatnonzero(truncated).tolist())
            for index in np.flatnonzero(ended).tolist():
                exchange.scores[index] = scores.recorded_in_vector(info, index)
        exchange.observations.write_batch(observations)
        self._write_masks(observations, info, ~ended | self._restarts_itself)
        if not self._restarts_itself and ended.any():
            observations, info = self._vector.reset(options={"reset_mask": ended.copy()})
            self._write_masks(observations, info, ended)
            for index in np.flatnonzero(ended).tolist():
                exchange.observations.write(index, [member(observations, index)])
                if lives is not None:
                    lives[index] = info["lives"][index]
        self._lives = lives
        if self._screen is not None:
            self._frame = self._screen.step(actions[:1])[0][0, 0]

    def _write_masks(self, observations: Any, info: dict[str, Any], chosen: Any) -> None:
        if self._masks is not None and (members := np.flatnonzero(chosen).tolist()):
            flags = self._masks.of_vector(self._vector, observations, info, members)
            self._exchange.observations.masks[members] = flags

    def _write_last(self, observations: Any, info: dict[str, Any], members: list[int]) -> None:
        vector, last = self._vector, self._exchange.last_observations
        if self._restarts_itself and members:
            if "final_obs" not in info:
                raise RefusalError(
                    'its autoreset_mode is SameStep, but its info has no "final_obs"'
                )
            vector, observations, info = None, info["final_obs"], info.get("final_info", {})
        for index in members:
            observation = member(observations, index)
            last.write(index, [observation])
            if self._masks is not None:
                last.masks[index] = self._masks.of_last(vector, observation, info, index)

    def draw(self) -> Any:
        if self._screen is None and self._vector.render_mode == "rgb_array":
            return self._vector.render()[0]
        return self._frame


def make_stepper(source: Source, exchange: Exchange, setup: dict[str, Any]) -> Stepper:
    def make(count: int, pictures: bool, seed: int) -> Any:
        chance.seed(seed + (1 << 31))  # Not the draws that follow the first reset.
        env = source.make(count, pictures)
        if _spaces(env, setup["omit"]) != setup["spaces"]:
            raise RefusalError("its spaces differ from one copy of it to the next")
        if isinstance(env, VectorEnv):
            scores.record_beneath_normalizer(env)
        return env

    count, pictures, seeds = exchange.count, setup["pictures"], setup["first_seeds"]
    if setup["vector"]:
        screen = source.make_screen() if pictures else None
        return _Vector(make(count, pictures, seeds[0]), screen, exchange, setup)
    envs = [make(1, pictures and index == 0, seed) for index, seed in enumerate(seeds)]
    singles = [
        _OneOfVector(env, setup["spaces"]["actions"]) if isinstance(env, VectorEnv) else env
        for env in envs
    ]
    if len({id(env.unwrapped) for env in envs}) < count:
        raise RefusalError("it returned the same environment twice, but must make a new one")
    return _Singles(singles, source, exchange, setup)
