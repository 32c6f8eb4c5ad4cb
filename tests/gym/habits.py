"""Environments with the habits of real ones, which must work in a worker as in a script."""

import argparse
import os
import random
import sys
import time
import warnings

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import ClipReward, RecordEpisodeStatistics

DRAWN_AT_IMPORT = np.random.random()
GENERATORS = (np.random.default_rng(), np.random.RandomState(), random.Random())
warnings.filterwarnings("error", "a filter of the user's")


class Steady(gymnasium.Env):
    """Pays `pay` a step, for `length` steps. Step number `odd_step` of each copy is different."""

    observation_space = Box(-np.inf, np.inf, (2,))
    action_space = Discrete(2)

    def __init__(self, length=10, pay=1, pause=0, odd_step=0, odd_pay=None, odd_sight=0):
        self.length, self.pay, self.pause = length, pay, pause
        self.odd_step, self.odd_pay, self.odd_sight = odd_step, odd_pay or pay, odd_sight
        self.steps = self.age = 0

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.steps += 1
        self.age += 1
        if self.pause:
            time.sleep(self.pause)
        odd = self.age == self.odd_step
        sight = np.full(2, self.odd_sight if odd else 0, np.float32)
        return sight, self.odd_pay if odd else self.pay, self.steps >= self.length, False, {}


class OnePerProcess(Steady):
    """Its clock is the process's, and every episode scores 100."""

    clock = 0

    def reset(self, *, seed=None, options=None):
        OnePerProcess.clock = 0
        return super().reset()

    def step(self, action):
        OnePerProcess.clock += 1
        return np.zeros(2, np.float32), 1, self.clock >= 100, False, {}


class LikeAScript(Steady):
    def __init__(self, gpus):
        super().__init__()
        argparse.ArgumentParser().parse_args()
        assert not any(folder.startswith("/proc") for folder in sys.path), sys.path
        assert os.environ["CUDA_VISIBLE_DEVICES"] == gpus

    def step(self, action):
        try:
            warnings.warn("a filter of the user's", stacklevel=1)
        except UserWarning:
            return super().step(action)
        raise AssertionError("the module's filter is gone")


class Dicey(Steady):
    """Its rewards depend on every source of chance but the one that Gymnasium asks for."""

    def __init__(self, with_torch=False):
        super().__init__()
        self.action_space = Discrete(2)
        self.draws = [
            np.random.default_rng().random,
            np.random.RandomState().random,
            random.Random().random,
            self.np_random.random,
            np.random.random,
            random.random,
            self.action_space.sample,
        ]
        if with_torch:
            import torch

            self.draws.append(lambda: torch.rand(1).item())
        self.drawn_when_made = DRAWN_AT_IMPORT + self.draw()

    def draw(self):
        return sum(float(draw()) for draw in self.draws)

    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)
        random.seed(seed)
        return super().reset()

    def step(self, action):
        sight, _, *rest = super().step(action)
        return sight + action, self.drawn_when_made + self.draw(), *rest


class Broken(Steady):
    def step(self, action):
        if self.age > 0:
            raise KeyError("it always does")
        return super().step(action)


class EachLife(gymnasium.Wrapper):
    """Ends an episode every other step, and the game goes on."""

    over = True

    def reset(self, **options):
        return self.env.reset(**options) if self.over else (np.zeros(2, np.float32), {})

    def step(self, action):
        sight, reward, self.over, truncated, info = self.env.step(action)
        return sight, reward, self.unwrapped.steps % 2 == 0, truncated, info


class Global(Steady):
    """Pays what one of the module's generators gives."""

    def __init__(self, which):
        super().__init__(length=1)
        self.generator = GENERATORS[which]

    def step(self, action):
        self.pay = self.generator.random()
        return super().step(action)


class OddMask(Steady):
    def __init__(self, mask):
        super().__init__()
        self.info = {"action_mask": np.array(mask)}

    def reset(self, *, seed=None, options=None):
        return super().reset()[0], self.info

    def step(self, action):
        return *super().step(action)[:4], self.info


def plain_vector(num_envs, mode, length, pay):
    return SyncVectorEnv([lambda: Steady(length, pay)] * num_envs, autoreset_mode=mode)


def recorded_vector(num_envs, mode, length, pay):
    def make():
        return ClipReward(RecordEpisodeStatistics(Steady(length, pay)), -1, 1)

    return SyncVectorEnv([make] * num_envs, autoreset_mode=mode)
