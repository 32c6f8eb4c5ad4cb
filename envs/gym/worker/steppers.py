"""Makes a batch of environments, and the stepper that the probe has chosen for them."""

from __future__ import annotations

from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from . import chance, origins
from .adapting import adapt
from .agent_spaces import AgentSpaces
from .agents import Agents
from .errors import RefusalError
from .exchange import Exchange
from .singles import Singles
from .sources import Source
from .spaces import describe_spaces
from .stepper import Stepper
from .teachers import Taught
from .vectors import Vector
from .wrappers import has_agents


def spaces_of(env: Any, setup: dict[str, Any]) -> dict[str, Any]:
    omit = setup["omit"]
    if has_agents(env):
        return AgentSpaces(env, setup).shared
    if isinstance(env, VectorEnv):
        return describe_spaces(env.single_observation_space, env.single_action_space, omit)
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), gymnasium.Space):
            raise RefusalError(f"its {name} is missing, or is not from gymnasium.spaces")
    return describe_spaces(env.observation_space, env.action_space, omit)


def make_stepper(source: Source, exchanges: list[Exchange], setup: dict[str, Any]) -> Stepper:
    def make(count: int, pictures: bool, seed: int) -> Any:
        chance.seed(seed + (1 << 31))  # Not the draws that follow the first reset.
        env = source.make(count, pictures)
        spaces = spaces_of(env, setup)
        origins.keep(setup["spaces"]["observations"], spaces["observations"])
        if spaces != setup["spaces"]:
            raise RefusalError("its spaces differ from one copy of it to the next")
        adapt(env, setup["takes_over"])
        return env

    exchange = exchanges[0]
    count, pictures, seeds = exchange.count, setup["pictures"], setup["first_seeds"]
    if setup["stepper"] == "vector":
        screen = source.make_screen() if pictures else None
        return Vector(make(count, pictures, seeds[0]), screen, exchange, setup)
    envs = [make(1, pictures and index == 0, seed) for index, seed in enumerate(seeds)]
    if setup["stepper"] == "agents":
        return Agents(envs, exchanges)
    return (Taught if "taught_envs" in setup else Singles)(envs, source, exchange, setup)
