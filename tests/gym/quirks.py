"""Tiny tasks whose best policy is known, in the awkward units, shapes and sizes that users have."""

import gymnasium
import numpy as np
from gymnasium import spaces

ANY = spaces.Box(-np.inf, np.inf, (1,))


class OneStep(gymnasium.Env):
    """It shows a side, -1 or 1, and pays 1 for naming it."""

    observation_space = ANY
    action_space = spaces.Discrete(2)
    resets = 0

    def observe(self):
        return np.float32([self.side])

    def pay(self, action):
        return float(action == (self.side > 0))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.resets += 1
        self.side = 2 * int(self.np_random.integers(2)) - 1
        self.seen = self.observe()
        return self.seen, {}

    def step(self, action):
        return self.seen, self.pay(action), True, False, {}


class Gauge(OneStep):
    """The side and the reward have units. At its `when`th episode, each copy has a glitch."""

    def __init__(self, unit=1, offset=0, money=1, steers=False, when=0, glitch=None, windfall=0):
        self.unit, self.offset, self.money = unit, offset, money
        self.when, self.glitch, self.windfall = when, glitch, windfall
        if steers:
            self.action_space = spaces.Box(-1, 1, (1,))

    def observe(self):
        wrong = self.glitch is not None and self.resets == self.when
        return np.float32([self.glitch if wrong else self.offset + self.unit * self.side])

    def pay(self, action):
        if self.windfall and self.resets == self.when:
            return self.windfall
        if isinstance(self.action_space, spaces.Discrete):
            return self.money * super().pay(action)
        return -self.money * abs(float(action[0]) - self.side / 2)


class Seldom(OneStep):
    """The reading is 0, but in every hundredth episode 4 or 5."""

    def observe(self):
        return np.float32([(4.5 + self.side / 2) * (self.resets % 100 == 50)])


class Clock(OneStep):
    """The side shows in a 64-bit number that float32 would round."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)

    def observe(self):
        return np.array([1.8e9 + self.side, self.np_random.normal()])


class Lottery(OneStep):
    """Action 0 pays a sure 1. Action 1 pays 60 one time in fifteen, which is 4 on average."""

    def __init__(self, money=1):
        self.money = money

    def pay(self, action):
        return self.money * (60.0 * (self.np_random.random() < 1 / 15) if action else 1.0)


class Ledge(gymnasium.Env):
    """Action 0 takes the short way, of three steps, and action 1 the long one, of five.

    Each step costs 1. On the short way, action 1 is a fall that costs 50.
    """

    observation_space = spaces.Discrete(7)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        if self.place in (1, 2) and action == 1:
            return self.place, -50.0, True, False, {}
        if self.place in (2, 6):
            return self.place, -1.0, True, False, {}
        self.place = 3 if self.place == 0 and action == 1 else self.place + 1
        return self.place, -1.0, False, False, {}


class Aim(OneStep):
    """It costs the distance to `target` times the side, as a share of `target`."""

    def __init__(self, low, high, target):
        self.action_space, self.target = spaces.Box(low, high, (1,)), target

    def pay(self, action):
        return -abs(float(action[0]) / self.target - self.side)


class Sheet(OneStep):
    """The side shows only in the last value of an array, whose others are all `base`."""

    def __init__(self, shape, low=0, high=1, base=0.5, dtype="float32", camera=False):
        self.sheet = spaces.Box(low, high, tuple(shape), np.dtype(dtype).type)
        self.base, self.camera = base, camera
        lens = spaces.Box(0, 255, (5, 5, 3), np.uint8)
        self.observation_space = spaces.Dict(lens=lens, sheet=self.sheet) if camera else self.sheet

    def observe(self):
        sheet = np.full(self.sheet.shape, self.base, self.sheet.dtype)
        sheet.flat[-1] = self.base + self.side / 2
        return {"lens": np.full((5, 5, 3), 51, np.uint8), "sheet": sheet} if self.camera else sheet


class Cameras(OneStep):
    observation_space = spaces.Dict(
        colour=spaces.Box(0, 255, (8, 10, 3), np.uint8),
        grey=spaces.Box(0, 255, (16, 18), np.uint8),
        layers=spaces.Box(0, 1, (2, 8, 10)),
    )

    def observe(self):
        return self.observation_space.sample()


class Panel(OneStep):
    """Each lever should take the sign of its own dial. Both list their keys as they are told to."""

    def __init__(self, dials="ab", levers="ab", reach=1, start=0):
        self.observation_space = spaces.Dict([(key, spaces.Box(-1, 1, (1,))) for key in dials])
        kinds = {"a": spaces.Discrete(2, start=start), "b": spaces.Box(-reach, reach, (1,))}
        kinds["c"] = spaces.Discrete(2)
        self.action_space = spaces.Dict([(key, kinds[key]) for key in levers])

    def observe(self):
        signs = self.np_random.choice([-1, 1], 3)
        return {key: np.float32([signs["abc".index(key)]]) for key in self.observation_space}

    def pay(self, action):
        right = [(np.sum(action[key]) > 0) == (self.seen[key][0] > 0) for key in action]
        return float(all(right))


class Army(OneStep):
    """Of many cells, only the first or the last has a unit. The others have no legal order."""

    def __init__(self, cells):
        self.action_space = spaces.MultiDiscrete([5, *[2, 3, 2] * cells, 4])

    def unit(self):
        return 1 if self.side < 0 else len(self.action_space) - 4

    def action_masks(self):
        sizes, unit = self.action_space.nvec, self.unit()
        return np.concatenate([np.full(size, unit <= i < unit + 3) for i, size in enumerate(sizes)])

    def pay(self, action):
        unit = self.unit()
        assert not action[:unit].any() and not action[unit + 3 :].any(), action
        return float(action[unit + 1] == 1 + self.side)


class Listing(OneStep):
    """Action 0 is never legal, as its method or its info says under that name."""

    action_space = spaces.Discrete(3)

    def __init__(self, method=None, key=None):
        self.info = {key: [0, 1, 1] if key == "mask" else [1, 2]} if key else {}
        if method:
            setattr(self, method, lambda: [1, 2])

    def reset(self, **options):
        return super().reset(**options)[0], self.info

    def step(self, action):
        return self.seen, float(action != 0), True, False, self.info


class Tempting(OneStep):
    """Action 2 is never legal, and would pay most."""

    action_space = spaces.Discrete(3)

    def action_masks(self):
        return np.array([True, True, False])

    def pay(self, action):
        assert action != 2, "an illegal action"
        return super().pay(action)
