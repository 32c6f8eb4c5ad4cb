"""What is kept is used again without compiling, until anything that it depends on changes."""

import functools
from pathlib import Path
from unittest import mock

from hogpen._compiler import episode, host

from tests.command import main
from tests.compiler.harness import CompilerTest, compiler_for

TEXT = """
SCALE, TABLE = 2.0, np.arange(1000.0)
def bonus(x, by=1):
    return x * by
class Settings:
    fee = 0.5
class Subject(gymnasium.Env):
    observation_space, action_space = Box(0, 1, (1,)), Discrete(4)
    LIMIT = 9
    def __init__(self, gain=1.0, title="a"):
        self.gain, self.title = gain, title
    def reset(self, seed=None, options=None):
        return [0.0], {}
    def step(self, action):
        paid = bonus(TABLE[action * 300]) * SCALE * self.gain - Settings.fee
        return [0.0], paid, paid > self.LIMIT, False, {}
"""


class CacheTest(CompilerTest):
    def setUp(self):
        super().setUp()
        self.own = self.module(TEXT)
        self.first = self.files()

    def files(self, **arguments):
        return compiler_for(functools.partial(self.own.Subject, **arguments)).files(for_gpu=False)

    def test_a_warm_start_does_not_trace(self):
        with mock.patch.object(episode, "trace", side_effect=AssertionError):
            self.assertEqual(self.files(), self.first)

    def test_a_change_that_does_not_matter_compiles_nothing(self):
        with mock.patch.object(host, "compile_object", side_effect=AssertionError):
            self.assertEqual(self.files(title="b"), self.first)

    def test_each_change_that_matters_gives_other_code(self):
        own, seen = self.own, {self.first["host"], self.files(gain=2.0)["host"]}
        for change in (
            lambda: setattr(own, "SCALE", 3.0),
            lambda: own.TABLE.__setitem__(600, -1),
            lambda: setattr(own.bonus, "__defaults__", (2,)),
            lambda: setattr(own.Settings, "fee", 1),
            lambda: setattr(own.Subject, "LIMIT", 5),
            lambda: setattr(own, "bonus", lambda x: x + 1),
        ):
            change()
            seen.add(self.files()["host"])
        self.assertEqual(len(seen), 8)

    def test_a_damaged_file_is_made_again(self):
        for name in ("host", "constants"):
            whole = (file := Path(self.first[name])).read_bytes()
            file.write_bytes(whole[:-1])
            self.assertEqual((self.files(), file.read_bytes()), (self.first, whole))


if __name__ == "__main__":
    main()
