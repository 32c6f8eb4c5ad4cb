"""Hands an environment to the compiler in hogpen's Python package, and says what came of that."""

from __future__ import annotations

import importlib.util
from typing import Any

import numpy as np

from . import chance, masks, scores
from .actions import Actions
from .errors import MissingPackageError, RefusalError
from .sources import Source
from .spaces import Tree, leaves
from .wrappers import layers

Findings = dict[str, Any]

CRASH = "@hogpen.compiled: the class crashes, or does not end a step, as it is compiled and checked"
_REQUIREMENT = "'hogpen[compiled]'"


def is_marked(env: Any) -> bool:
    return any(getattr(type(layer), "hogpen_compiled", False) for layer in layers(env))


def _with_widths(tree: Tree) -> Tree:
    parts = {"parts": list(map(_with_widths, tree["parts"]))} if "parts" in tree else {}
    return tree | parts | {"width": masks.width(tree)}


def _has_compiler() -> bool:
    # Any folder of that name is a package too, but one without an origin.
    specs = map(importlib.util.find_spec, ("hogpen", "llvmlite"))
    return all(spec and spec.origin for spec in specs) and not np.__version__.startswith("1.")


def compiler_for(source: Source, facts: Findings) -> Any:
    from hogpen import _compiler

    actions = facts["spaces"]["actions"]
    places = facts["masks"]["places"] if facts["masks"] else []
    interface = _compiler.Interface(
        observations=list(leaves(facts["spaces"]["observations"])),
        actions=[leaf for _, leaf in leaves(actions)],
        action_tree=_with_widths(actions),
        mask_places=[(place, masks.name_of(place) in masks.LISTED) for place in places],
        action_of=lambda columns: Actions(actions, [each[None] for each in columns]).each()[0],
        mask_of=masks.Masks({"places": places}, actions).of_one,
    )

    # What __init__ draws is then the same at each start, and so is the compiled code.
    chance.seed(0)
    return _compiler.Compiled(lambda: source.make(1, pictures=False), interface)


def _why_in_python(env: Any, facts: Findings) -> str | None:
    if facts["stepper"] != "singles":
        return "only a single Gymnasium environment can be compiled, and hogpen makes the copies"
    if facts["is_emulator"]:
        return "it is an emulator"
    if marks := scores.marks(env):
        return f"the wrapper {type(marks[0]).__name__} cannot be compiled; hogpen has its own"
    if facts["normalized"]:
        return "its normalising wrapper cannot be compiled; learn.normalize does that job"
    return None


def will_compile(env: Any, facts: Findings) -> bool:
    return is_marked(env) and not _why_in_python(env, facts)


def compile_marked(env: Any, source: Source, facts: Findings, setup: dict[str, Any]) -> Findings:
    if problem := _why_in_python(env, facts):
        return {"notes": [f"compiled: the class stays in Python, as {problem}"]}
    if not _has_compiler():
        raise MissingPackageError(_REQUIREMENT)
    from hogpen._compiler import CompileError

    try:
        files = compiler_for(source, facts).files(setup.get("gpu", False))
    except CompileError as error:
        raise RefusalError(f"@hogpen.compiled: {error}") from None
    return {"compiled": files, "notes": [f"compiled: {note}" for note in files.pop("notes")]}


def _advice(env: Any, source: Source, facts: Findings) -> str:
    if problem := _why_in_python(env, facts) or facts["alone"]:
        return f"would not apply, as {problem}"
    if not _has_compiler():
        return f"may make it faster; to have that tried, run `pip install {_REQUIREMENT}`"
    from hogpen._compiler import CompileError

    try:
        both = (compiled := compiler_for(source, facts)).check()
    except CompileError as error:
        return f"would not work yet: {error}"
    python, native = both.python_rate(), both.compiled_rate()
    problem = compiled.traced.program.why_not_on_gpu()
    return (
        f"would work. Alone on one core the class takes {python:,.0f} steps a second, and compiled "
        f"{native:,.0f}, which is {native / python:,.0f} times as many. It would "
        + (f"stay on the host, as {problem}" if problem else "also run on a GPU")
    )


def advise(env: Any, source: Source, facts: Findings) -> Findings:
    """For `hogpen check`, of a class that is not marked."""
    return {"notes": [f"@hogpen.compiled {_advice(env, source, facts)}"]}
