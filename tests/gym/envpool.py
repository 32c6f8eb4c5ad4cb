"""Stands in for EnvPool, which is too large to install for the tests, with its habits.

Seeds are fixed when a pool is made, a reset gives only the rows asked for, and the step after an
episode's end is its reset.
"""

import collections
from types import SimpleNamespace

import numpy as np
from subjects import Counter

_Config = collections.namedtuple("_Config", "max_num_players ending reward_threshold")


def list_all_envs():
    return ["Counter-v0"]


def make_spec(name):
    return SimpleNamespace(config=_Config(1, "truncate", None))


class _Pool:
    def __init__(self, name, num_envs, seed, num_threads, render_mode=None, ending="truncate"):
        self.envs = [Counter(ending) for _ in range(num_envs)]
        self.observation_space = self.envs[0].observation_space
        self.action_space = self.envs[0].action_space
        self.render_mode, self.seeds, self.ended = render_mode, dict(enumerate(seed)), set()

    def reset(self, env_id=None):
        ids = np.arange(len(self.envs)) if env_id is None else env_id[::-1]
        self.ended -= set(ids)
        rows = [self.envs[i].reset(seed=self.seeds.pop(i, None))[0] for i in ids]
        return np.array(rows), {"env_id": ids, "players": {"env_id": ids}}

    def step(self, actions):
        assert not self.ended, "a step would be spent on a reset"
        results = [env.step(action)[:4] for env, action in zip(self.envs, actions, strict=True)]
        observations, rewards, terminated, truncated = map(np.array, zip(*results, strict=True))
        self.ended, ids = set(np.flatnonzero(terminated | truncated)), np.arange(len(actions))
        return observations, rewards, terminated, truncated, {"env_id": ids, "players": {}}

    def render(self):
        return np.array([env.render() for env in self.envs])

    def close(self):
        self.envs = None


make_gymnasium = _Pool
