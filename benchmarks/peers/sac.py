"""Usage: sac sb3|sbx|rltools SEED

Trains a peer's SAC with the settings of configs/pendulum_sac.yaml. Prints the seconds that training
took, and the greedy mean return.
"""

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from benchmarks.peers import sb3_settings

_CONFIG = sb3_settings.read("pendulum_sac")
_LEARN, _STEPS = _CONFIG["learn"], _CONFIG["stop"]["steps"]
_WIDTHS = [layer["linear"] for layer in _CONFIG["model"] if isinstance(layer, dict)]
_EPISODES = 100

# What trains, and what then acts.
Agent = tuple[Callable[[], object], Callable[[Any], Any]]


def _environment(seed: int) -> Any:
    env: Any = gymnasium.make(_CONFIG["env"].removeprefix("gym:"))
    env = gymnasium.wrappers.RescaleAction(env, np.float32(-1), np.float32(1))
    env.reset(seed=seed)
    return env


def _baselines(package: str, seed: int) -> Agent:
    import torch

    # More threads only slow a network this small down.
    torch.set_num_threads(1)
    model = importlib.import_module(package).SAC(
        "MlpPolicy",
        _environment(seed),
        learning_rate=float(_LEARN["learning_rate"]),
        batch_size=_LEARN["replay"]["batch"],
        learning_starts=_LEARN["replay"]["start"],
        policy_kwargs={"net_arch": _WIDTHS},
        seed=seed,
        device="cpu",
    )
    return lambda: model.learn(_STEPS), lambda seen: model.predict(seen, deterministic=True)[0]


def _rltools(seed: int) -> Agent:
    """Its defaults are the configuration's."""
    from rltools import SAC

    state = SAC(lambda: _environment(seed), enable_evaluation=False, STEP_LIMIT=_STEPS).State(seed)
    return lambda: list(iter(state.step, True)), state.action


def _episode(env: Any, act: Callable[[Any], Any]) -> float:
    seen, total, ended = env.reset()[0], 0.0, False
    while not ended:
        seen, reward, _, ended, _ = env.step(act(seen))
        total += reward
    return total


def main(peer: str, seed: int) -> None:
    package = {"sb3": "stable_baselines3", "sbx": "sbx"}.get(peer)
    train, act = _baselines(package, seed) if package else _rltools(seed)
    began = time.monotonic()
    train()
    seconds, env = time.monotonic() - began, _environment(1000 + seed)
    mean = statistics.fmean(_episode(env, act) for _ in range(_EPISODES))
    print(json.dumps({"seconds": seconds, "return": mean}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
