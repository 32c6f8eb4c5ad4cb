"""Games whose agents have different spaces."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv


class Roles(ParallelEnv):
    """The speaker must name the next of 3 signs, and cannot name the sign itself.

    A mover must match a number, and mover_1 its negative. They are paid a thousand times less. With
    `cheers`, movers get what the speaker earns instead.
    """

    def __init__(self, cheers=False, fails_at=None):
        self.possible_agents = ["mover_0", "speaker_0", "mover_1"]
        self.cheers, self.fails_at, self.played = cheers, fails_at, 0

    def observation_space(self, agent):
        return Discrete(3) if agent == "speaker_0" else Box(-1, 1, (1,))

    def action_space(self, agent):
        return Discrete(3) if agent == "speaker_0" else Box(-1, 1, (1,))

    def set_cheers(self, cheers):
        self.cheers = cheers

    def show(self):
        self.sign, self.number = self.random.integers(3), self.random.uniform(-1, 1, 1)
        seen = dict.fromkeys(self.possible_agents, self.number.astype(np.float32))
        mask = {"action_mask": (np.arange(3) != self.sign).astype(np.int8)}
        infos = {"speaker_0": mask, "mover_0": {"cheers": self.cheers}, "mover_1": {}}
        return seen | {"speaker_0": self.sign}, infos

    def reset(self, seed=None, options=None):
        if seed is not None or not hasattr(self, "random"):
            self.random = np.random.default_rng(seed)
        self.agents, self.steps = self.possible_agents[:3], 0
        return self.show()

    def step(self, actions):
        self.steps, self.played = self.steps + 1, self.played + 1
        assert actions["speaker_0"] != self.sign
        assert self.played != self.fails_at, "the game broke"
        rewards = {"speaker_0": float(actions["speaker_0"] == (self.sign + 1) % 3)}
        for agent, sign in (("mover_0", 1), ("mover_1", -1)):
            error = abs(actions[agent][0] - sign * self.number[0])
            rewards[agent] = rewards["speaker_0"] if self.cheers else -error / 1000
        ended = dict.fromkeys(self.agents, self.steps == 4)
        self.agents = [] if self.steps == 4 else self.agents
        seen, infos = self.show()
        return seen, rewards, ended, dict.fromkeys(ended, False), infos


class WithAbsent(Roles):
    def __init__(self):
        super().__init__()
        self.possible_agents.append("absent_0")

    def action_space(self, agent):
        return Discrete(2) if agent == "absent_0" else super().action_space(agent)
