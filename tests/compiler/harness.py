"""Compiles a class as the probe does, with no run around it."""

import contextlib
import importlib.util
import itertools
import os
import tempfile
import textwrap
import unittest
from pathlib import Path
from unittest import mock

from hogpen._compiler import CompileError, comparison

from envs.gym.worker import compiling, sources, steppers, walks

_SETUP = {"kwargs": "{}", "wrappers": "[]", "path": [], "omit": []}
_IMPORTS = """\
import collections, copy, dataclasses, enum, itertools, math, random
import gymnasium, numpy as np
from gymnasium.spaces import *
"""
_CLASS = """
class Subject(gymnasium.Env):
    observation_space, action_space = Box(0, 1, (1,)), Discrete(4)
    def __init__(self):
{init}
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        rng, self.steps = self.np_random, 0
{reset}
        return [0.0], {{}}
    def step(self, action):
        rng, self.steps = self.np_random, self.steps + 1
{step}
        return [0.0], 0.0, False, self.steps == {length}, {{}}
"""
_numbers = itertools.count()


def compiler_for(make):
    walk = walks.walk_of(env := make(), _SETUP)
    with contextlib.suppress(Exception):
        walk.reset(0)
        walk.step(0)
    facts = {"spaces": steppers.spaces_of(env, _SETUP), "masks": walk.masks.source()}
    return compiling.compiler_for(sources._Factory(make, _SETUP, contextlib.ExitStack()), facts)


class CompilerTest(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enter(tempfile.TemporaryDirectory()))
        self.enter(mock.patch.dict(os.environ, HOGPEN_CACHE=str(self.scratch / "cache")))
        self.enter(mock.patch.object(comparison, "_MOST_STEPS", 120))

    def enter(self, context):
        self.addCleanup(context.__exit__, None, None, None)
        return context.__enter__()

    def module(self, text):
        self.file = self.scratch / str(next(_numbers)) / "subject.py"
        self.file.parent.mkdir()
        self.file.write_text(_IMPORTS + textwrap.dedent(text))
        spec = importlib.util.spec_from_file_location("subject", self.file)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module

    def subject(self, step, reset="pass", init="pass", before="", length=20):
        """A class with these lines in its methods, which have `rng` for self.np_random."""
        bodies = {"init": init, "reset": reset, "step": step}
        bodies = {name: textwrap.indent(textwrap.dedent(x), " " * 8) for name, x in bodies.items()}
        return self.module(textwrap.dedent(before) + _CLASS.format(**bodies, length=length)).Subject

    def agrees(self, make):
        """Fails unless each attribute and result is as in Python, over several episodes."""
        compiled = compiler_for(make)
        self.assertGreater(len(compiled.check()._calls), 100)
        return compiled

    def refusal(self, make):
        with self.assertRaises(CompileError) as caught:
            compiler_for(make).check()
        return str(caught.exception)

    def line_of(self, text):
        lines = self.file.read_text().splitlines()
        return f"subject.py:{1 + next(at for at, line in enumerate(lines) if text in line)}"
