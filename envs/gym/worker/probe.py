"""Looks at an environment before a run, and finds how a batch of them is to be stepped.

Its findings come in several parts, each of which adds to those before. "next" says that
another can be asked for, and is what counts as found if the process dies in the attempt.
"""

from __future__ import annotations

import contextlib
import math
import signal
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from . import compiling, hindsight, normalizers, origins, sharing
from .adapting import adapt
from .arrays import describe_arrays
from .errors import RefusalError
from .sources import Source
from .spaces import Tree, leaves, pick
from .steppers import spaces_of
from .teachers import try_teacher
from .vectors import spends_steps_on_resets
from .walks import AgentsWalk, Walk, walk_of
from .wrappers import layers

Findings = dict[str, Any]

# Their environments are known to be independent, and to show any mask at once.
_KNOWN_PACKAGES = ("gymnasium", "ale_py", "minatar")
_LARGEST_CODE = 25


def _check_normalizers(env: Any, normalized: list[str], setup: dict[str, Any]) -> None:
    def check(one: Any, kinds: list[str]) -> None:
        walk = walk_of(one, setup)
        for what in kinds:
            walk.reset(0)
            normalizers.check(one, what, lambda: walk.step(0))

    if normalized and isinstance(env.unwrapped, (SyncVectorEnv, AsyncVectorEnv)):
        with env.unwrapped.env_fns[0]() as member:
            check(member, adapt(member, takes_over=True))
    check(env, normalized)


def _of_agents(walk: AgentsWalk) -> Findings:
    spaces = walk.spaces
    walk.reset(0)
    spaces.state(walk.env)
    walk.step(0)
    return {
        "stepper": "agents",
        "arrays": None,
        "reports_lives": False,
        "agents": spaces.names,
        "identity": spaces.identity,
        "sits_out": True,
    }


def _of_gymnasium(walk: Walk, source: Source, setup: dict[str, Any]) -> Findings:
    for key, given in (("identity", "identity"), ("state", "state"), ("policies", "teams")):
        if setup[given]:
            raise RefusalError(f"agents.{key} is for PettingZoo's environments", f"agents.{key}")
    vector = isinstance(walk.env, VectorEnv)
    # An emulator takes long to reset, and has no mask.
    if not source.has_lives:
        walk.reset(0)
    reports_lives = source.has_lives or "lives" in walk.info
    if not vector:
        walk.step(0)
    return {
        "stepper": "vector" if vector else "singles",
        "arrays": describe_arrays(walk.observation) if vector else None,
        "reports_lives": reports_lives,
        "agents": [],
        "identity": False,
        "sits_out": vector and spends_steps_on_resets(walk.env),
    }


def _of_play(walk: Walk) -> Findings:
    """What more steps may change."""
    masks = walk.masks.source()
    if not isinstance(walk, AgentsWalk):
        return {"masks": masks, "takes_turns": False}
    return {
        "masks": masks or ({"places": []} if walk.spaces.needs_masks else None),
        "takes_turns": walk.game.takes_turns or walk.pays_late,
    }


def _is_faint(walk: Walk, observations: Tree) -> bool:
    """Whether an image of bytes holds small codes, which a scale of 1/255 would all but erase."""
    images = [
        path for path, leaf in leaves(observations) if leaf.get("pixels") and leaf["shape"][1:]
    ]
    return any(0 < np.max(pick(walk.observation, path)) <= _LARGEST_CODE for path in images)


def _is_known(env: Any, setup: dict[str, Any]) -> bool:
    by_id = not setup["pickled"] and ":" not in setup["id"]  # A factory may return one object.
    packages = {type(layer).__module__.partition(".")[0] for layer in layers(env)}
    return setup["family"] == "envpool" or (by_id and packages.issubset(_KNOWN_PACKAGES))


def _why_alone(
    walk: Walk, first: sharing.Trace, source: Source, setup: dict[str, Any], patience: int
) -> str | None:
    def allow_time() -> None:
        signal.alarm(patience)

    try:
        allow_time()
        twin = source.make(1, pictures=False)
        if twin.unwrapped is walk.env.unwrapped:
            return "it is the same object each time that it is made"
        adapt(twin, setup["takes_over"])
        if sharing.disturbs(walk_of(twin, setup), walk, first, allow_time):
            return "two copies in one process change each other's episodes"
    except (Exception, SystemExit) as error:
        return f"two copies in one process raise {type(error).__name__}"
    return None


def _in_python(env: Any, source: Source, setup: dict[str, Any], began: float) -> Iterator[Findings]:
    spaces = spaces_of(env, setup)
    normalized = adapt(env, setup["takes_over"])
    walk = walk_of(env, setup)
    facts = _of_agents(walk) if isinstance(walk, AgentsWalk) else _of_gymnasium(walk, source, setup)
    _check_normalizers(env, normalized, setup)
    if setup["trained"] is not None:
        origins.keep(setup["trained"], spaces["observations"])
    elif setup["shifts"] and not facts["agents"] and not facts["arrays"]:
        origins.find(walk, spaces["observations"])
    if setup["hindsight"]:
        hindsight.require_goals(walk, spaces["observations"], facts["stepper"])
    facts |= {
        "spaces": spaces,
        "normalized": normalized,
        "alone": None,
        "is_emulator": source.has_lives,
        "steps_per_second": source.steps_per_second(env),
        "solved_at": source.solved_at(env),
        "time_limit": source.time_limit(env),
        "stacks_frames": source.stacks_frames(env),
        "critic_only": source.critic_only,
        "faint_images": facts["stepper"] == "singles" and _is_faint(walk, spaces["observations"]),
        "recorded_steps": try_teacher(walk, facts | {"spaces": spaces}, setup),
    }
    if source.has_lives or facts["arrays"] or _is_known(env, setup):
        yield facts | _of_play(walk)
        return
    patience = 5 + math.ceil(20 * (time.monotonic() - began))
    yield facts | _of_play(walk) | {"next": {}}

    # The alarm ends a process that hangs. A fault that one copy has alone is for the run to report.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(patience)
    first = None
    with contextlib.suppress(Exception, SystemExit):
        first = sharing.first_trace(walk)
    signal.alarm(0)
    if not facts["agents"]:  # Of several agents, only the first to act may have a mask.
        walk.masks.refuse_if_unclear()
    # Any other vector may well be one simulator that holds all its members.
    is_one = facts["stepper"] == "vector" and type(env.unwrapped) is not SyncVectorEnv
    if (
        first is None
        or is_one
        or (compiling.will_compile(env, facts) and not setup["stays_in_python"])
    ):
        yield _of_play(walk)
        return
    yield _of_play(walk) | {"next": {"alone": "a second copy in one process crashes or hangs"}}

    alone = _why_alone(walk, first, source, setup, patience)
    signal.alarm(0)
    yield _of_play(walk) | {"alone": alone}


def probe(source: Source, setup: dict[str, Any]) -> Iterator[Findings]:
    began = time.monotonic()
    env = source.make(1, pictures=False)
    is_marked = compiling.is_marked(env)
    facts: Findings = {}
    if is_marked and setup["stays_in_python"]:
        note = f"gym: the class runs in Python, as {setup['stays_in_python']}"
        yield from (found | {"notes": [note]} for found in _in_python(env, source, setup, began))
        return
    for findings in _in_python(env, source, setup, began):
        facts |= findings
        if "next" in findings or not (is_marked or setup.get("checks")):
            yield findings
    if is_marked:
        yield facts | {"next": {"key": "env", "refusal": compiling.CRASH}}
        yield compiling.compile_marked(env, source, facts, setup)
    elif setup.get("checks"):
        yield facts | {"next": {}}
        yield compiling.advise(env, source, facts)
