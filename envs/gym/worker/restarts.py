"""Changes how a vector environment seems to restart its episodes."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorWrapper


def on_request() -> dict[str, Any]:
    """The metadata of a vector that waits for a reset_mask. Gymnasium 1.0 has no name for that."""
    modes = getattr(gymnasium.vector, "AutoresetMode", None)
    return {"autoreset_mode": "Disabled" if modes is None else modes.DISABLED}


class RestartOnRequest(VectorWrapper):
    """Shows one that restarts within the step as one that waits for a reset_mask.

    Gymnasium's wrappers of observations take only that kind. The observations must be an array.
    """

    def __init__(self, vector: Any) -> None:
        super().__init__(vector)
        self.metadata = vector.metadata | on_request()
        self._starts: Any = None

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        if options is not None and "reset_mask" in options:
            return self._starts
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if (ended := np.logical_or(terminated, truncated)).any():
            self._starts = observations, dict(info)
            observations = observations.copy()
            observations[ended] = info["final_obs"][ended]
        return observations, rewards, terminated, truncated, info
