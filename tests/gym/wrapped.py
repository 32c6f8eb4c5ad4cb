"""Environments in the wrappers that other libraries' recipes use."""

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper


class Gauge(gymnasium.Env):
    """One step. It shows 500 or 520, and naming which pays 300."""

    observation_space = Box(0, 1000, (1,))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.goal = int(self.np_random.integers(2))
        return np.float32([500 + 20 * self.goal]), {}

    def step(self, action):
        return np.float32([510]), 300.0 * (action == self.goal), True, False, {}


class Bonus(gymnasium.Wrapper):
    def step(self, action):
        sight, reward, *rest = self.env.step(action)
        return sight, reward + 0.5, *rest


def clipped(values):
    return np.clip(values, -10, 10)


def normalized(outer=""):
    env = wrappers.NormalizeObservation(Gauge())
    env = wrappers.TransformObservation(env, np.tanh if outer == "tanh" else clipped, None)
    env = wrappers.TransformReward(wrappers.NormalizeReward(env), clipped)
    if outer == "stack":
        env = wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 2))
    return Bonus(env) if outer == "bonus" else env


def frozen():
    env = wrappers.NormalizeObservation(Gauge())
    env.update_running_mean = False
    return env


def normalized_members(num_envs, forked=False, outer=""):
    return (AsyncVectorEnv if forked else SyncVectorEnv)([lambda: normalized(outer)] * num_envs)


def normalized_vector(num_envs):
    vector = wrappers.vector.NormalizeObservation(SyncVectorEnv([Gauge] * num_envs))
    vector = wrappers.vector.NormalizeReward(wrappers.vector.TransformObservation(vector, clipped))
    return wrappers.vector.ClipReward(vector, -10, 10)


class Arcade(gymnasium.Env):
    """Every game scores 120, in three lives, and has 6 or 12 steps."""

    observation_space = Box(0, 1, (1,))
    action_space = Discrete(2)

    def __init__(self):
        self.ale = self

    def lives(self):
        return 3 - 3 * self.steps // self.length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.length = 0, int(self.np_random.choice([6, 12]))
        return np.float32([0]), {}

    def step(self, action):
        self.steps += 1
        return np.float32([0]), 120 / self.length, self.steps == self.length, False, {}


class Lives(gymnasium.Wrapper):
    """As Stable-Baselines3's EpisodicLifeEnv, a reset spends a step on starting the next life."""

    over = True

    def reset(self, **options):
        result = self.env.reset(**options) if self.over else self.env.step(0)[::4]
        self.left = self.unwrapped.lives()
        return result

    def step(self, action):
        sight, reward, self.over, truncated, info = self.env.step(action)
        return sight, reward, self.unwrapped.lives() < self.left, truncated, info


def arcade(recorder="gymnasium"):
    if recorder == "gymnasium":
        env = Lives(wrappers.RecordEpisodeStatistics(Arcade(), stats_key="game"))
    else:
        from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv
        from stable_baselines3.common.monitor import Monitor

        env = EpisodicLifeEnv(Monitor(Arcade(), allow_early_resets=False))
    return wrappers.ClipReward(env, -1, 1)


def arcades(num_envs, mode, forked=False):
    kind = AsyncVectorEnv if forked else SyncVectorEnv
    return VectorWrapper(kind([arcade] * num_envs, autoreset_mode=mode))


def recorded_arcades(num_envs, mode):
    vector = SyncVectorEnv([Arcade] * num_envs, autoreset_mode=mode)
    vector = wrappers.vector.RecordEpisodeStatistics(vector, stats_key="game")
    return wrappers.vector.ClipReward(vector, -1, 1)
