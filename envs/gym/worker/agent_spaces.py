"""The spaces of one policy for a PettingZoo environment's agents, or for one team of them.

docs/graphs.md specifies what they add to the trees, from which `predict` does the same.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np

from .errors import RefusalError
from .spaces import Path, Tree, describe_observations, describe_spaces, place

_OWN, _IDENTITY, _STATE = "observation", "agent_identity", "global_state"


def _size(leaf: Tree) -> int | None:
    """That of a leaf which can be padded."""
    if leaf["kind"] == "Discrete":
        return int(leaf["sizes"][0])
    return int(leaf["shape"][0]) if leaf["kind"] == "Box" and len(leaf["shape"]) == 1 else None


def _shortened(leaf: Tree, size: int | None) -> Tree:
    if leaf["kind"] == "Discrete":
        return leaf | {"sizes": [size]}
    return (
        leaf | {"shape": [size]} | {end: leaf[end][:size] for end in ("low", "high") if end in leaf}
    )


def _merged(trees: list[Tree], agents: list[str], what: str, path: Path = ()) -> Tree:
    """A tree of which each is the start."""
    widest = max(trees, key=lambda tree: _size(tree) or 0)
    if all(tree == widest for tree in trees):
        return widest

    def outline(tree: Tree) -> Any:
        return tree | {"parts": len(tree.get("parts", ()))}

    if what == "observation" and all(outline(tree) == outline(widest) for tree in trees):
        keys = widest.get("keys", range(len(widest["parts"])))
        columns = zip(keys, *(tree["parts"] for tree in trees), strict=True)
        return widest | {
            "parts": [_merged(parts, agents, what, (*path, key)) for key, *parts in columns]
        }
    for agent, tree in zip(agents, trees, strict=True):
        if tree != widest and (_size(tree) is None or tree != _shortened(widest, _size(tree))):
            raise RefusalError(
                f'the {what} spaces of "{agent}" and "{agents[trees.index(widest)]}" differ'
                f"{place(path)}, and they share one policy; hogpen pads only a Discrete, or a Box "
                "of one dimension, that differs in nothing but its size, so make them alike with "
                "a wrapper, or give each team its own with agents.policies"
            )
    return widest | {"padded": [_size(tree) for tree in trees]}


def _padded(tree: Tree, value: Any) -> Any:
    if "parts" in tree:
        keys = tree.get("keys", range(len(tree["parts"])))
        return {
            key: _padded(part, value[key]) for key, part in zip(keys, tree["parts"], strict=True)
        }
    if "padded" not in tree or tree["kind"] != "Box":
        return value
    padded = np.zeros(tree["shape"], np.asarray(value).dtype)
    padded[: len(value)] = value
    return padded


def _state_tree(env: Any) -> Tree:
    space = getattr(env, "state_space", None)
    if not isinstance(space, gymnasium.Space):
        raise RefusalError("it has no state_space; use agents.state=false", "agents.state")
    return describe_observations(space, ()) | {"critic_only": True}


class _ByAgent(dict[Any, Any]):
    def require(self, agents: Iterable[Any]) -> None:
        for agent in set(agents).difference(self):
            self.__missing__(agent)

    def __missing__(self, agent: Any) -> Any:
        raise RefusalError(f"it has an agent {agent!r} that is not among its possible_agents")


def _members(possible: list[str], setup: dict[str, Any]) -> list[str]:
    """Of the setup's team, or all of them."""
    if setup["team"] is None:
        return possible
    listed = [name for names in setup["teams"].values() for name in names]
    for name in (*listed, *possible):
        if name not in possible:
            problem = f'it has no agent "{name}"; its agents are {", ".join(possible)}'
        elif (count := listed.count(name)) != 1:
            problem = f'agents.policies must list each agent once, but has "{name}" {count} times'
        else:
            continue
        raise RefusalError(problem, "agents.policies")
    return [name for name in possible if name in setup["teams"][setup["team"]]]


class AgentSpaces:
    def __init__(self, env: Any, setup: dict[str, Any]) -> None:
        possible = list(getattr(env, "possible_agents", ()))
        by_name = {str(agent): agent for agent in possible}
        if not possible or len(by_name) < len(possible):
            raise RefusalError("its possible_agents must list each agent that can ever act, once")
        self.names = _members(list(by_name), setup)
        self.agents: list[Any] = [by_name[name] for name in self.names]
        self.indices = {agent: index for index, agent in enumerate(self.agents)}
        # Of every team's agents.
        self.trees = _ByAgent(
            (
                agent,
                describe_spaces(
                    env.observation_space(agent), env.action_space(agent), setup["omit"]
                ),
            )
            for agent in possible
        )
        self.own = [self.trees[agent] for agent in self.agents]
        self._seen = _merged([own["observations"] for own in self.own], self.names, "observation")
        actions = _merged([own["actions"] for own in self.own], self.names, "action")
        self._pads = any(own["observations"] != self._seen for own in self.own)
        self._widths = actions.get("padded") if actions["kind"] == "Box" else None
        self.needs_masks = "padded" in actions and actions["kind"] == "Discrete"
        differ = self._pads or "padded" in actions
        # A module takes the observation that it was written for.
        wanted = differ or (len(self.agents) > 1 and not setup["module"])
        wanted = wanted and _IDENTITY not in self._seen.get("keys", ())
        self.identity: bool = wanted if setup["identity"] is None else setup["identity"]
        self.has_state: bool = setup["state"]

        added = {}
        if self.identity:
            space = gymnasium.spaces.Discrete(len(self.agents))
            added[_IDENTITY] = describe_observations(space, ()) | {"identity": True}
        if self.has_state:
            added[_STATE] = _state_tree(env)
        self._wraps = bool(added) and "keys" not in self._seen
        tree = self._seen
        if self._wraps:
            tree = {"kind": "Dict", "keys": [_OWN], "parts": [tree], "wraps": True}
        for key, part in added.items():
            if key in tree["keys"]:
                raise RefusalError(f'its observation has the key "{key}", which hogpen would add')
            tree = tree | {"keys": [*tree["keys"], key], "parts": [*tree["parts"], part]}
        self.shared = {"actions": actions, "observations": tree | {"agents": self.names}}

    def state(self, env: Any) -> Any:
        try:
            return env.state() if self.has_state else None
        except NotImplementedError:
            raise RefusalError(
                "it has no state(); use agents.state=false", "agents.state"
            ) from None

    def observation(self, index: int, own: Any, state: Any) -> Any:
        """From that of agent number `index` to that of the policy."""
        try:
            seen = _padded(self._seen, own) if self._pads else own
            if not (self.identity or self.has_state):
                return seen
            added = {_IDENTITY: index} if self.identity else {}
            return {_STATE: state, **({_OWN: seen} if self._wraps else seen), **added}
        except (LookupError, TypeError, ValueError):
            raise RefusalError(
                f'the observation of "{self.names[index]}" does not fit its space'
            ) from None

    def action(self, index: int, shared: Any) -> Any:
        return shared if self._widths is None else shared[: self._widths[index]]
