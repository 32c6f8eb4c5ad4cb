"""What steps a batch of environments, and restarts each when its game is over."""

from __future__ import annotations

from typing import Any

from . import chance, masks
from .errors import RefusalError
from .exchange import Exchange

STEP_RESULT = "its step must return (observation, reward, terminated, truncated, info)"


def started(result: Any) -> tuple[Any, dict[str, Any]]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise RefusalError("its reset must return (observation, info)")
    return result


def render(env: Any) -> Any:
    """A picture of a single environment, or None."""
    modes = getattr(env, "metadata", {}).get("render_modes", ["rgb_array"])
    draws = getattr(env, "render_mode", None) == "rgb_array" and "rgb_array" in modes
    return env.render() if draws else None


class Stepper:
    def __init__(self, exchange: Exchange, setup: dict[str, Any]) -> None:
        self._exchange = exchange
        self._masks = (
            masks.Masks(setup["masks"], setup["spaces"]["actions"]) if setup["masks"] else None
        )
        self._lacks_masks = masks.would_go_unused(setup)
        self._counts_lives: bool = setup["episodic_life"]

    def _seeds(self) -> list[int]:
        seeds: list[int] = self._exchange.seeds.tolist()
        chance.seed(seeds[0])
        return seeds

    def reset(self) -> None:
        raise NotImplementedError

    def step(self, count: int) -> None:
        raise NotImplementedError

    def members(self) -> list[Any]:
        """What a call of a method goes to."""
        raise NotImplementedError

    def draw(self) -> Any:
        raise NotImplementedError
