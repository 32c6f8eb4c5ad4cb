"""Environments with every kind of space, and with masks, as a user would write them."""

import pickle
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.vector import SyncVectorEnv, VectorWrapper

FREE = spaces.Box(-np.inf, np.inf, (2,))
# (observations, actions)
KINDS = {
    "discrete": (spaces.Discrete(5, start=-2), spaces.Discrete(4, start=3)),
    "box": (spaces.Box(-30, 50, (3,)), FREE),
    "bounded": (
        spaces.Box(0, 255, (4, 4, 3), np.uint8),
        spaces.Tuple(
            [
                spaces.Box(np.float32([-1, 1.5]), np.float32([3, np.inf])),
                spaces.Box(0.1, 0.3, (2, 1), np.float64),
                spaces.Box(-2, 2, (), np.int32),
            ]
        ),
    ),
    "limited": (
        spaces.Dict({"gear": spaces.Discrete(3), "place": spaces.Box(-2, 2, (2,))}),
        spaces.Box(np.float32([-1, 10]), np.float32([3, 12])),
    ),
    "multi_discrete": (
        spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[0, 1], [-1, 0]]),
        spaces.MultiDiscrete([3, 3, 2], start=[0, -1, 5]),
    ),
    "multi_binary": (spaces.MultiBinary([2, 2]), spaces.MultiBinary(3)),
    "nested": (
        spaces.Dict(
            {
                "place": spaces.Box(-5, 5, (2,), np.float64),
                "state": spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)]),
            }
        ),
        spaces.Dict(
            {
                "arm": spaces.Tuple([FREE, spaces.MultiBinary(2)]),
                "gear": spaces.Discrete(3, start=-1),
            }
        ),
    ),
}


def leaves(space: Any, value: Any = None) -> list[tuple[Any, Any]]:
    if not isinstance(space, (spaces.Dict, spaces.Tuple)):
        return [(space, value)]
    keys = space.keys() if isinstance(space, spaces.Dict) else range(len(space))
    return [leaf for key in keys for leaf in leaves(space[key], value and value[key])]


def choices(space: Any, action: Any = None) -> list[tuple[int, int]]:
    """The size of each discrete entry, and its value from 0."""
    found = []
    for leaf, value in leaves(space, action):
        if isinstance(leaf, spaces.Box):
            continue
        sizes = getattr(
            leaf, "nvec", 2 if isinstance(leaf, spaces.MultiBinary) else leaf.__dict__.get("n")
        )
        index = 0 if value is None else value - getattr(leaf, "start", 0)
        found += zip(
            *(np.broadcast_to(each, leaf.shape).ravel().tolist() for each in (sizes, index)),
            strict=True,
        )
    return found


class Recorder(gymnasium.Env[Any, Any]):
    """Has random observations, masks and endings, and refuses an action that is not legal.

    With a `folder`, it leaves its steps there when it is closed, in a file named for its seed.
    """

    def __init__(self, kind: str, mask: str = "", folder: str = "") -> None:
        self.seen, self.action_space = pickle.loads(pickle.dumps(KINDS[kind]))
        self.observation_space = self.seen
        self.source, self.folder, self.steps = mask, folder, []
        if mask == "observation":
            flags = spaces.MultiBinary(sum(size for size, _ in choices(self.action_space)))
            self.observation_space = spaces.Dict({"action_mask": flags, "seen": self.seen})
        if mask == "method":
            self.action_masks = lambda: self.mask.astype(bool).tolist()

    def observe(self) -> tuple[Any, dict[str, Any]]:
        self.state = self.seen.sample()
        parts = [
            self.np_random.integers(0, 2, size, np.int8) for size, _ in choices(self.action_space)
        ]
        for part in parts:
            part[self.np_random.integers(len(part))] = 1
        self.mask = np.concatenate(parts) if self.source else None
        if self.source == "observation":
            return {"action_mask": self.mask, "seen": self.state}, {}
        if self.source == "nested":
            # As MultiDiscrete.sample takes it.
            return self.state, {"action_mask": tuple(parts)}
        return self.state, {"action_mask": self.mask} if self.source == "info" else {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.seen.seed(seed)
        return self.observe()

    def step(self, action: Any) -> tuple[Any, ...]:
        assert self.action_space.contains(action), action
        first = 0
        for size, index in choices(self.action_space, action):
            assert self.mask is None or self.mask[first + index], "an illegal action"
            first += size
        step = {"state": self.state, "mask": self.mask, "action": action}
        taken = spaces.flatten(self.action_space, action)
        reward = 3 * np.sin(
            np.sum(taken * np.arange(1, 1 + len(taken)))
            + np.sum(spaces.flatten(self.seen, self.state))
        )
        terminated, truncated = (bool(draw < 0.15) for draw in self.np_random.random(2))
        observation, info = self.observe()
        if self.folder:
            ending = {"reward": reward, "terminated": terminated, "truncated": truncated}
            self.steps.append(step | ending | {"next": self.state, "next_mask": self.mask})
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        if self.folder:
            (Path(self.folder) / str(self.np_random_seed)).write_bytes(pickle.dumps(self.steps))


def vector(num_envs: int, mode: str, wrapped: bool = False, **others: Any) -> Any:
    others.pop("render_mode", None)
    envs = SyncVectorEnv([lambda: Recorder(**others)] * num_envs, autoreset_mode=mode)
    return VectorWrapper(envs) if wrapped else envs


class Bandit(gymnasium.Env[Any, Any]):
    """The first arm pays 1. The second pays 20 one time in ten, and so is worth 2."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, scale: float = 1) -> None:
        self.scale = scale

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action: Any) -> tuple[Any, ...]:
        reward = 20 * (self.np_random.random() < 0.1) if action else 1
        return np.ones(1, np.float32), self.scale * reward, True, False, {}


class Odd(Bandit):
    """Has one thing that hogpen cannot take."""

    def __init__(self, fault: str) -> None:
        super().__init__()
        self.fault = fault
        words, box = spaces.Text(5), self.observation_space
        self.observation_space = {
            "text": spaces.Dict({"image": box, "mission": words}),
            "one_of": spaces.OneOf([box, box]),
            "sequence": spaces.Sequence(box),
            "fraction": spaces.Discrete(3),
            "large_byte": spaces.Box(0, 255, (1,), np.uint8),
            "missing_key": spaces.Dict({"image": box}),
        }.get(fault, box)
        if fault == "text_action":
            self.action_space = spaces.Tuple([self.action_space, words])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, _ = super().reset(seed=seed)
        wrong = {"fraction": 1.7, "large_byte": np.array([300]), "missing_key": {"picture": 0}}
        masks = {"no_legal_action": [0, 0], "long_mask": [1, 1, 1]}
        info = {"action_mask": masks[self.fault]} if self.fault in masks else {}
        return wrong.get(self.fault, observation), info


class PlacedPendulum(PendulumEnv):
    def __init__(self, angle: float, spin: float) -> None:
        super().__init__()
        self.start = (angle, spin)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = np.array(self.start)
        return self._get_obs(), {}


def placed_pendulum(angle: float, spin: float) -> Any:
    limit = gymnasium.spec("Pendulum-v1").max_episode_steps or 0
    return gymnasium.wrappers.TimeLimit(PlacedPendulum(angle, spin), limit)
