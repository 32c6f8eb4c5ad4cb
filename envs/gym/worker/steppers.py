"""Looks at one environment, and chooses how a batch of them is stepped."""

from __future__ import annotations

import contextlib
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from . import chance, masks, scores
from .actions import first_action
from .agent_spaces import AgentSpaces
from .agents import Agents, probe_agents
from .arrays import Arrays, HostView, describe_arrays
from .errors import RefusalError
from .exchange import Exchange
from .singles import Singles
from .sources import Source
from .spaces import describe_spaces
from .stepper import STEP_RESULT, Stepper, started
from .vectors import Vector, spends_steps_on_resets
from .wrappers import has_agents


def _spaces(env: Any, setup: dict[str, Any]) -> dict[str, Any]:
    omit = setup["omit"]
    if has_agents(env):
        return AgentSpaces(env, setup).shared
    if isinstance(env, VectorEnv):
        return describe_spaces(env.single_observation_space, env.single_action_space, omit)
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), gymnasium.Space):
            raise RefusalError(f"its {name} is missing, or is not from gymnasium.spaces")
    return describe_spaces(env.observation_space, env.action_space, omit)


def _probe_gymnasium(env: Any, source: Source, setup: dict[str, Any]) -> dict[str, Any]:
    for key in ("identity", "state"):
        if setup[key]:
            raise RefusalError(f"agents.{key} is for PettingZoo's environments", f"agents.{key}")
    spaces = _spaces(env, setup)
    # An emulator takes long to reset, and has no mask.
    observation, info = (None, {"lives": 0}) if source.has_lives else started(env.reset(seed=0))
    mask_source = masks.find_source(env, spaces, info)
    if not isinstance(env, VectorEnv):
        mask = None
        # One that cannot be read is an error only in a run that uses it.
        with contextlib.suppress(RefusalError):
            if mask_source is not None:
                mask = masks.Masks(mask_source, spaces["actions"]).of_one(env, observation, info)
        result = env.step(first_action(spaces["actions"], mask).each()[0])
        if not isinstance(result, (tuple, list)) or len(result) != 5:
            raise RefusalError(STEP_RESULT)
        # A run that uses it then says that the first step has none.
        if mask_source is None and isinstance(result[4], dict):
            mask_source = masks.find_source(env, spaces, result[4])
    vector = isinstance(env, VectorEnv)
    return {
        "spaces": spaces,
        "stepper": "vector" if vector else "singles",
        "arrays": describe_arrays(observation) if vector else None,
        "masks": mask_source,
        "reports_lives": "lives" in info,
        "agents": [],
        "identity": False,
        "sits_out": vector and spends_steps_on_resets(env),
        "takes_turns": False,
        "needs_masks": False,
    }


def probe(source: Source, setup: dict[str, Any]) -> dict[str, Any]:
    env = source.make(1, pictures=False)
    facts = probe_agents(env, setup) if has_agents(env) else _probe_gymnasium(env, source, setup)
    return (
        {"arrays": None}
        | facts
        | {
            "notes": scores.notes(env),
            "episodic_life": source.has_lives,
            "steps_per_second": source.steps_per_second(env),
            "solved_at": source.solved_at(env),
            "stacks_frames": source.stacks_frames(env),
        }
    )


def make_stepper(source: Source, exchange: Exchange, setup: dict[str, Any]) -> Stepper:
    def make(count: int, pictures: bool, seed: int) -> Any:
        chance.seed(seed + (1 << 31))  # Not the draws that follow the first reset.
        env = source.make(count, pictures)
        if _spaces(env, setup) != setup["spaces"]:
            raise RefusalError("its spaces differ from one copy of it to the next")
        if isinstance(env, VectorEnv):
            scores.record_beneath_normalizer(env)
        return env

    count, pictures, seeds = exchange.count, setup["pictures"], setup["first_seeds"]
    if setup["stepper"] == "vector":
        screen = source.make_screen() if pictures else None
        vector = make(count, pictures, seeds[0])
        if setup["arrays"]:
            vector = HostView(vector, Arrays(setup["arrays"]), "gpu_rows" not in setup)
        return Vector(vector, screen, exchange, setup)
    envs = [make(1, pictures and index == 0, seed) for index, seed in enumerate(seeds)]
    if len({id(env.unwrapped) for env in envs}) < count:
        raise RefusalError("it returned the same environment twice, but must make a new one")
    if setup["stepper"] == "agents":
        return Agents(envs, exchange, setup)
    return Singles(envs, source, exchange, setup)
