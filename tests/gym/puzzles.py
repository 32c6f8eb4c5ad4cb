"""Environments for models with memory, or with several inputs."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Cue(gymnasium.Env):
    """Shows one of two cues, and pays for naming it some steps later. Guessing gets 0.5."""

    observation_space = spaces.Box(0, 1, (3,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = self.np_random.integers(2), self.np_random.integers(2, 5)
        return np.eye(3, dtype=np.float32)[self.cue], {}

    def step(self, action):
        self.left -= 1
        over = bool(self.left < 0)
        return (
            np.float32([0, 0, self.left == 0]),
            float(over and action == self.cue),
            over,
            False,
            {},
        )


class Twins(gymnasium.Env):
    """Pays for telling whether two of four entities have one colour. Guessing gets 0.5."""

    observation_space = spaces.Box(0, 1, (4, 6))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.twins, colours = self.np_random.integers(2), self.np_random.permutation(6)[:4]
        colours[0] = colours[self.twins]
        self.seen = np.eye(6, dtype=np.float32)[self.np_random.permutation(colours)]
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.twins), True, False, {}


class Signpost(gymnasium.Env):
    """Pays for the side of the picture that is lit, or for the other if `flip` says so."""

    observation_space = spaces.Dict(
        {
            "flip": spaces.Discrete(2),
            "noise": spaces.Box(-1, 1, (3,)),
            "picture": spaces.Box(0, 255, (5, 5, 3), np.uint8),
            "words": spaces.Text(8),
        }
    )
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.flip = self.np_random.integers(2, size=2)
        picture = np.zeros((5, 5, 3), np.uint8)
        picture[self.np_random.integers(5), 4 * self.side, 1] = 255
        noise = self.np_random.uniform(-1, 1, 3).astype(np.float32)
        self.seen = {"flip": self.flip, "noise": noise, "picture": picture, "words": "go"}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.side ^ self.flip), True, False, {}


class Tape(gymnasium.Env):
    """Leaves what it showed, what was done and what that paid in a file. It is never cut short."""

    def __init__(self, file):
        self.observation_space, self.action_space = pickle.loads(Path(file).read_bytes())
        self.file, self.steps = Path(file), []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.seen = self.observation_space.sample()
        return self.seen, {}

    def step(self, action):
        reward, over = self.np_random.normal(), bool(self.np_random.random() < 0.25)
        self.steps.append((self.seen, action, reward, over))
        return self.reset()[0], reward, over, False, {}

    def close(self):
        self.file.with_suffix(f".{len(self.steps)}").write_bytes(pickle.dumps(self.steps))


class Clock(gymnasium.Env):
    """Pays 1 for its only legal action, and is truncated at once, with none left."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.float32([1]), {"action_mask": np.int8([1, 0])}

    def step(self, action):
        return np.float32([1]), 1.0, False, True, {"action_mask": np.int8([0, 0])}


class Bet(gymnasium.Env):
    """The first observation has a sign. The fourth action bets on it, and the sixth step pays for
    the bet. So the bet's value reaches it only through targets that remember the sign."""

    observation_space = spaces.Box(-1, 1, (9,), np.float32)
    action_space = spaces.Discrete(2)

    def observe(self):
        return np.float32([self.sign * (self.time == 0), self.bet, *np.eye(7)[self.time]])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.time, self.bet = self.np_random.choice([-1, 1]), 0, 0
        return self.observe(), {}

    def step(self, action):
        if self.time == 3:
            self.bet = 2 * int(action) - 1
        self.time += 1
        over = self.time == 6
        return self.observe(), float(self.sign * self.bet * over), over, False, {}
