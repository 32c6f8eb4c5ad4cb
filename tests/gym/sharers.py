"""Environments whose copies share something in a process, harmfully or not."""

import itertools
import os
import random
import threading
import time
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import SyncVectorEnv
from pettingzoo import ParallelEnv

WORLD = {"clock": 0, "owner": None, "steps": 0}
LICENCE = threading.Lock()
SEEDED = np.random.default_rng(1)
NUMBERS = itertools.count()
SCREEN = np.zeros(1, np.float32)


class Own(gymnasium.Env):
    """Pays 1 for each of 20 steps."""

    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Discrete(2)

    def sight(self):
        return np.float32([self.steps])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.sight(), {}

    def step(self, action):
        self.steps += 1
        return self.sight(), 1.0, self.steps == 20, False, {"one": 1}


class Clock(Own):
    """Only the end of an episode shows that its clock is the process's."""

    def sight(self):
        return np.float32([0])

    def reset(self, *, seed=None, options=None):
        WORLD["clock"] = 0
        return super().reset(seed=seed)

    def step(self, action):
        WORLD["clock"] += 1
        sight, reward, _, _, info = super().step(action)
        return sight, reward, WORLD["clock"] >= 20, False, info


class NoisyClock(Clock):
    def sight(self):
        return np.float32([os.urandom(1)[0]])


class Screen(Own):
    def sight(self):
        SCREEN[0] = self.steps
        return SCREEN


class Exclusive(Own):
    """A second copy fails in the given way."""

    def __init__(self, how):
        if WORLD["owner"] is not None and how == "raises":
            raise RuntimeError("already connected")
        if WORLD["owner"] is not None and how == "exits":
            os._exit(1)
        if how == "hangs":
            LICENCE.acquire()
        WORLD["owner"] = self

    def step(self, action):
        sight, reward, *rest = super().step(action)
        return sight, reward * (WORLD["owner"] is self), *rest


THE_ONE = Own()


def singleton():
    return THE_ONE


def clocks(num_envs):
    return SyncVectorEnv([Clock] * num_envs)


class Table(ParallelEnv):
    """Two agents at a Clock."""

    possible_agents: ClassVar = ["a", "b"]

    def __init__(self):
        self.inner = Clock()

    def observation_space(self, agent):
        return Clock.observation_space

    def action_space(self, agent):
        return Clock.action_space

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents[:]
        return dict.fromkeys(self.agents, self.inner.reset(seed=seed)[0]), {}

    def step(self, actions):
        result = self.inner.step(0)
        self.agents = [] if result[2] else self.agents
        return tuple(dict.fromkeys(self.possible_agents, each) for each in result)


class Harmless(Own):
    def __init__(self, source):
        self.number, own = next(NUMBERS), np.random.default_rng()
        self.draw = {
            "numpy": np.random.random,
            "random": random.random,
            "seeded": SEEDED.random,
            "unseeded": own.random,
            "clock": time.perf_counter,
            "coin": lambda: os.urandom(1)[0] % 2,
            "rare": lambda: os.urandom(1)[0] < 8,
            "number": lambda: self.number,
            "curriculum": lambda: WORLD["steps"] > 50,
        }[source]

    def sight(self):
        return np.float32([self.drawn + self.draw() if self.steps else 0])

    def reset(self, *, seed=None, options=None):
        self.drawn = float(self.draw())
        return super().reset(seed=seed)

    def step(self, action):
        WORLD["steps"] += 1
        return super().step(action)


class Levels(Own):
    """Each episode of the process has the next of three levels."""

    def sight(self):
        return np.float32([self.level])

    def reset(self, *, seed=None, options=None):
        self.level = next(NUMBERS) % 3
        return super().reset(seed=seed)
