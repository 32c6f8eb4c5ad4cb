"""Environments with masks in many places, agents with roles, and odd things in their info."""

from decimal import Decimal
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorWrapper
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec

LONG = "a_reward_term/" + "distance_" * 40
SEEN = spaces.Box(0, 1, (1,))


class Rules(gymnasium.Env):
    """Six steps. Each pays 1, unless it breaks the mask that steps `since` to `until` have."""

    observation_space = SEEN
    action_space = spaces.Discrete(4)

    def __init__(self, place, name="action_mask", since=0, until=7):
        self.place, self.name, self.known = place, name, range(since, until)
        if place == "observation":
            inner = spaces.Dict({name: spaces.MultiBinary(4)})
            self.observation_space = spaces.Dict({"seen": SEEN, "rules": inner})
        if place == "method":
            setattr(self, name, lambda: self.mask)

    def show(self):
        self.legal = int(self.np_random.integers(4))
        self.mask, seen = np.eye(4, dtype=np.int8)[self.legal], np.float32([0])
        if self.steps not in self.known:
            return seen, {}
        if self.place == "attribute":
            setattr(self, self.name, self.mask)
        if self.place == "observation":
            return {"seen": seen, "rules": {self.name: self.mask}}, {}
        infos = {
            "info": {self.name: self.mask},
            "nested": {"rules": {self.name: self.mask}},
            "list": {self.name: [self.legal]},
        }
        return seen, infos.get(self.place, {})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show()

    def step(self, action):
        illegal = self.steps in self.known and action != self.legal
        self.steps += 1
        seen, info = self.show()
        return seen, float(not illegal), False, self.steps == 6, info


def vector(num_envs, mode, **others):
    others.pop("render_mode", None)
    return VectorWrapper(SyncVectorEnv([lambda: Rules(**others)] * num_envs, autoreset_mode=mode))


class Pair(ParallelEnv):
    """Two agents, each with Rules of its own."""

    metadata: ClassVar = {}
    possible_agents: ClassVar = ["a", "b"]
    render_mode = None

    def __init__(self, **others):
        others.pop("render_mode", None)
        self.own = {agent: Rules(**others) for agent in self.possible_agents}
        if others["place"] == "method":
            self.action_mask = lambda agent: self.own[agent].mask

    def observation_space(self, agent):
        return self.own[agent].observation_space

    def action_space(self, agent):
        return Rules.action_space

    def by_agent(self, results):
        return tuple(dict(zip(self.own, each, strict=True)) for each in zip(*results, strict=True))

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents[:]
        seeds = (None, None) if seed is None else (seed, seed + 1)
        return self.by_agent(
            env.reset(seed=at) for env, at in zip(self.own.values(), seeds, strict=True)
        )

    def step(self, actions):
        results = self.by_agent(env.step(actions[agent]) for agent, env in self.own.items())
        self.agents = [] if results[3]["a"] else self.agents
        return results


def pair_in_turn(**others):
    return parallel_to_aec(Pair(**others))


class Roles(ParallelEnv):
    """One step. Both see the same cue. `left` is paid for naming it, and `right` for the other."""

    possible_agents: ClassVar = ["left", "right"]

    def __init__(self, shape=(1,)):
        self.seen = spaces.Box(0, 1, tuple(shape))

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return spaces.Discrete(2)

    def views(self):
        return dict.fromkeys(self.possible_agents, np.full(self.seen.shape, self.cue, np.float32))

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.cue, self.agents = int(self.random.integers(2)), self.possible_agents[:]
        return self.views(), {}

    def step(self, actions):
        rewards = {"left": actions["left"] == self.cue, "right": actions["right"] != self.cue}
        self.agents = []
        return self.views(), rewards, dict.fromkeys(rewards, True), {}, {}


class Scout(ParallelEnv):
    """`scout` leaves with its first action. Action 1 costs 1, and pays it 5 two steps later."""

    metadata: ClassVar = {}
    possible_agents: ClassVar = ["scout", "base"]
    render_mode = None

    def observation_space(self, agent):
        return SEEN

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = self.possible_agents[:], 0
        return dict.fromkeys(self.agents, np.float32([0])), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.steps += 1
        rewards = dict.fromkeys(actions, 0)
        if self.steps == 1:
            self.dared = actions["scout"]
            rewards["scout"] = -self.dared
        if self.steps == 3:
            rewards["scout"] = 5 * self.dared
        ended = {agent: agent == "scout" or self.steps == 3 for agent in actions}
        self.agents = [agent for agent in actions if not ended[agent]]
        views, infos = (dict.fromkeys(actions, each) for each in (np.float32([self.steps / 3]), {}))
        return views, rewards, ended, dict.fromkeys(actions, False), infos


def scout_in_turn() -> AECEnv:
    return parallel_to_aec(Scout())


class Talkative(gymnasium.Env):
    observation_space = SEEN
    action_space = spaces.Discrete(2)

    def __init__(self, names=0):
        self.info = {f"name{index}": index for index in range(names)}
        if not names:
            self.info = {
                f"{LONG}x{LONG}": 1,
                f"{LONG}y{LONG}": 2,
                "距離" * 100: 3,
                "a.b": 4,
                "a": {"b": 5},
                "one": np.array([6]),
                "decimal": Decimal(7),
                "episode": {"won": 8},
                "board": 1 << 2000,
                "late": np.timedelta64(1, "D"),
                "complex": 1j,
                "vast": 1e308,
            }
            self.info["itself"] = self.info

    def reset(self, *, seed=None, options=None):
        return np.float32([0]), {}

    def step(self, action):
        return np.float32([0]), 0.0, True, False, self.info


class Summarized(VectorWrapper):
    def __init__(self, num_envs):
        super().__init__(SyncVectorEnv([lambda: Talkative(1)] * num_envs))

    def step(self, actions):
        *result, info = self.env.step(actions)
        return *result, info | {"level": 3, "log": {"speed": np.float32(2)}, "board": 1 << 2000}
