"""Environments for the tests of gym:, as a user would write them."""

import ctypes
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.vector import SyncVectorEnv, VectorEnv, VectorWrapper

Step = tuple[Any, Any, bool, bool, dict[str, Any]]


class Counter(gymnasium.Env[Any, Any]):
    """Observes its episode's steps, of which there are 5, and earns its action."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 7}  # noqa: RUF012

    def __init__(self, ending: str = "truncate", start: int = 0, render_mode: Any = None) -> None:
        self.observation_space = spaces.Box(0, 5, (2,))
        self.action_space = spaces.Discrete(3, start=start)
        self.render_mode = render_mode
        self.ending = ending
        # One array for every observation, so the last of an episode must be copied in time.
        self.state = np.zeros(2, np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state[:] = 0, self.np_random.random()
        return self.state, {}

    def step(self, action: Any) -> Step:
        self.state[0] += 1
        over = bool(self.state[0] == 5)
        terminated, truncated = "terminate" in self.ending, "truncate" in self.ending
        return self.state, action, over and terminated, over and truncated, {}

    def render(self) -> Any:
        return np.full((64, 80, 3), self.state[0], np.uint8)


gymnasium.register("Counter-v0", Counter)


def vector(num_envs: int, mode: str, wrapped: bool = False) -> VectorEnv[Any, Any, Any]:
    def make() -> gymnasium.Env[Any, Any]:
        return gymnasium.wrappers.TransformObservation(Counter(), np.copy, None)

    envs = SyncVectorEnv([make] * num_envs, autoreset_mode=mode)
    return VectorWrapper(envs) if wrapped else envs


def fixed_vector() -> VectorEnv[Any, Any, Any]:
    return vector(2, "SameStep")


class Still(gymnasium.Env[Any, Any]):
    """Always observes 0, 1, 2, ... in the given form."""

    def __init__(self, shape: tuple[int, ...], dtype: str, high: int = 100) -> None:
        self.observation_space = spaces.Box(0, high, shape, np.dtype(dtype).type)
        self.action_space = spaces.Discrete(2)
        self.state = np.arange(np.prod(shape)).reshape(shape).astype(dtype)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self.state, {}

    def step(self, action: Any) -> Step:
        return self.state, 0, False, False, {}


def one_state(state: int) -> Still:
    env: Any = Still((), "int64")
    env.observation_space, env.state = spaces.Discrete(4, start=-1), state
    return env  # type: ignore[no-any-return]


class PlacedCartPole(CartPoleEnv):
    """Starts each episode from the next of `states`."""

    def __init__(self, states: list[list[float]]) -> None:
        super().__init__()
        self.states = iter(states)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = np.array(next(self.states))
        return self.state.astype(np.float32), {}


def placed_cartpole(states: list[list[float]]) -> gymnasium.Env[Any, Any]:
    limit = gymnasium.spec("CartPole-v1").max_episode_steps or 0
    return gymnasium.wrappers.TimeLimit(PlacedCartPole(states), limit)


def owner() -> str:
    """The name of the process that started this worker."""
    return Path(f"/proc/{os.getppid()}/comm").read_text().strip()


def is_probed() -> bool:
    """Whether this worker is the one that looks at an environment before a run."""
    return any(name.endswith("_worker.probe") for name in sys.modules)


class Remote(Counter):
    """Cannot step while the file `outage` exists, for every owner or for `only` one."""

    def __init__(self, outage: str, only: str = "") -> None:
        super().__init__()
        self.outage = Path(outage)
        self.affected = only in ("", owner())

    def step(self, action: Any) -> Any:
        if self.affected and self.outage.exists():
            raise ConnectionError("the simulator is away")
        return super().step(action)


class StuckOnce(Counter):
    """Hangs in the second round of an evaluation, unless the file `marker` says that it has."""

    def __init__(self, marker: str) -> None:
        super().__init__()
        self.marker, self.rounds = Path(marker), 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.rounds += seed is not None and not is_probed()
        if self.rounds == 2 and "actor" not in owner() and not self.marker.exists():
            self.marker.touch()
            signal.pause()
        return super().reset(seed=seed)


class Faulty(Counter):
    """Does `fault` at its third step in a run, and keeps a diary in `folder`."""

    def __init__(self, fault: str = "", folder: str = "", **others: Any) -> None:
        super().__init__()
        self.fault, self.folder = fault, folder
        descriptors = sorted(map(int, os.listdir("/proc/self/fd")))
        threads = len(os.listdir("/proc/self/task"))
        self.note("made", others=others, descriptors=descriptors, threads=threads)
        print("a line from the environment")

    def note(self, event: str, **facts: Any) -> None:
        if self.folder:
            with (Path(self.folder) / "diary").open("a") as diary:
                diary.write(json.dumps({"event": event, "pid": os.getpid(), **facts}) + "\n")

    def close(self) -> None:
        self.note("closed")

    def step(self, action: Any) -> Any:
        result = super().step(action)
        if self.state[0] != 3 or not self.fault or is_probed():
            return result
        self.note(self.fault)
        return getattr(self, self.fault)(result)

    def raises(self, _: Step) -> None:
        raise KeyError("the cause")

    def raises_at_length(self, result: Step) -> None:
        try:
            json.dumps({1: [{2: [{3: [result]}]}]}, indent=1)
        except TypeError as error:
            raise ValueError("the start " + "é" * 5000 + " the end") from error

    def exits(self, _: Step) -> None:
        os._exit(7)

    def quits(self, _: Step) -> None:
        sys.exit(3)

    def dies_leaving_a_child(self, _: Step) -> None:
        if os.fork() == 0:
            signal.pause()
        os.kill(os.getpid(), signal.SIGKILL)

    def hangs(self, _: Step) -> None:
        # In C, holding the interpreter's lock.
        while True:
            ctypes.PyDLL(None).pause()

    def gives_four_values(self, result: Step) -> Any:
        return result[:4]

    def gives_another_shape(self, result: Step) -> Step:
        return (np.zeros(1), *result[1:])

    def earns_text(self, result: Step) -> Step:
        return (result[0], "much", *result[2:])
