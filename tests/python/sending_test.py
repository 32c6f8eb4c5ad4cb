"""The environment that hogpen.train trains is the script's, as it is at that moment."""

import importlib.util
import json
import unittest

from tests import command
from tests.python.scripts import ScriptTest

SIMULATED = """
import itertools, threading
import gymnasium
import numpy as np
from base import Once

HANDLES = itertools.count()
OWNERS = {}

class Engine:
    def __init__(self):
        self.lock, self.power = threading.Lock(), 1

class Simulated(Once, gymnasium.utils.EzPickle):
    def __init__(self, mass=1):
        gymnasium.utils.EzPickle.__init__(self, mass)
        self.mass, self.engine, self.gains = mass, Engine(), np.zeros(2)
        self.handle = next(HANDLES)
        self.bonus = None

    def pay(self):
        assert OWNERS.setdefault(self.handle, id(self)) == id(self)
        return self.mass * self.engine.power + self.gains.sum() + (self.bonus or int)()
"""


class ModulesTest(ScriptTest):
    def test_what_the_script_sets_reaches_the_run_and_later_commands(self):
        self.write("game", __init__="", rules="def fine(): return 0\nTABLE = {'a': [0]}\nLATE = 0")
        self.write(
            config="SIZE = None\nSCALE = 0",
            world="""
                import os, threading, time
                import config
                from base import Once
                from config import SCALE
                from game import rules

                LOCK, DOUBLE = threading.Lock(), 2 * config.SIZE
                PID, SEED = os.getpid(), time.time_ns()

                class World(Once):
                    level = 0

                    def extra(self):
                        return 0

                    def pay(self):
                        from game.rules import LATE

                        assert PID == os.getpid()
                        with LOCK:
                            digits = DOUBLE, SCALE, self.level, rules.fine(), rules.TABLE["a"][-1]
                        return int("".join(map(str, (*digits, self.extra() + SEED, LATE))))
                """,
        )
        told = self.script("""
            import functools, config
            config.SIZE = 1
            import world
            from game import rules
            config.SCALE = 9  # Too late for world.SCALE.
            world.World.level = 3
            before = rules.fine
            rules.fine = functools.wraps(before)(lambda: before() + 4)
            rules.TABLE["a"].append(5)
            world.World.extra = lambda self: self.level
            world.SEED, rules.LATE = 3, 7
            tell(world.World().pay(), score(world.World, out="a"), score("gym:world:World"))
            """)
        self.assertEqual(told, [2034567] * 3)
        scores = json.loads(self.hogpen("eval", "a", "--json").stdout)
        self.assertEqual(scores["mean_return"], 2034567)
        self.hogpen("run", "a/config.yaml", "stop.steps=32", "--resume")
        result = json.loads((self.scratch / "a/result.json").read_text())
        self.assertEqual((result["steps"], result["eval"]["mean_return"]), (32, 2034567))

    def test_a_worker_starts_its_own_simulator_and_what_cannot_be_sent_is_named(self):
        self.write(
            world="""
                import os, threading
                from base import Once
                started, lock, GUARD = False, None, None

                class World(Once):
                    def __init__(self):
                        global started, lock
                        if not started:
                            started, lock = True, threading.Lock()

                    def pay(self):
                        with lock:
                            return 2 if GUARD is None else 3
                """
        )
        score, refusal = self.script("""
            import threading, world
            world.World()
            first = score(world.World)
            world.GUARD = threading.Lock()
            try:
                train(world.World)
            except hogpen.UsageError as error:
                tell(first, str(error))
            """)
        self.assertEqual(score, 2)
        self.assertIn("cannot send world.GUARD, which the script has changed", refusal)

    def test_an_installed_environment_is_trained_as_the_script_has_patched_it(self):
        told = self.script("""
            from gymnasium.envs.classic_control import CartPoleEnv
            CartPoleEnv.step = lambda self, action: (np.float32(self.state), 7.0, True, False, {})
            tell(score("CartPole-v1"))
            """)
        self.assertEqual(told, [7])

    def test_an_id_that_is_put_together_or_given_as_an_argument_is_sent(self):
        told = self.script("""
            class Paid(Once):
                def __init__(self, prize):
                    self.pay = lambda: prize
            for prize in (3, 4):
                gymnasium.register(f"Paid{prize}-v0", Paid, kwargs={"prize": prize})
            size = 3
            named = {"gym.kwargs.name": "Paid4-v0"}
            tell(
                score(lambda: gymnasium.make(f"Paid{size}-v0")),
                score(lambda name: gymnasium.make(name), named),
            )
            """)
        self.assertEqual(told, [3, 4])


class MadeTest(ScriptTest):
    def test_an_ezpickle_environment_keeps_its_changes_and_each_copy_its_own_handle(self):
        self.write(world=SIMULATED)
        told = self.script("""
            import threading, world
            env = gymnasium.wrappers.TimeLimit(world.Simulated(2), 5)
            inner = env.unwrapped
            inner.engine.power, inner.gains[1] = 100, 30
            inner.bonus = lambda: inner.mass * 2
            scores = score(env), score(lambda: gymnasium.wrappers.ClipReward(env, 0, 233))
            inner.bonus = threading.Lock().locked
            try:
                train(env)
            except hogpen.UsageError as error:
                tell(*scores, str(error))
            """)
        self.assertEqual(told[:2], [234, 233])
        self.assertIn("Simulated.bonus was changed after it was made", told[2])

    def test_one_of_pettingzoos_keeps_its_changes(self):
        told = self.script("""
            from mpe2 import simple_v3
            env = simple_v3.parallel_env()
            env.reset()
            env.unwrapped.max_cycles = 3
            env.unwrapped.scenario.reward = lambda agent, world: 2.0
            tell(score(env))
            """)
        self.assertEqual(told, [6])

    @unittest.skipUnless(importlib.util.find_spec("mujoco"), "needs MuJoCo")
    def test_a_mujoco_model_keeps_its_changes(self):
        told = self.script("""
            env = gymnasium.make("InvertedPendulum-v5", max_episode_steps=200)
            env.unwrapped.model.opt.gravity[:] = 0
            env.unwrapped.model.actuator_gear[:] = 0
            tell(score(env))
            """)
        self.assertEqual(told, [200])


class ArgumentsTest(ScriptTest):
    def test_pythons_values_keep_their_types(self):
        self.write(
            world="""
                import collections, enum, pathlib
                import gymnasium
                import numpy as np
                from base import Once

                Mode = enum.Enum("Mode", "EASY HARD")
                Point = collections.namedtuple("Point", "x y")

                def values():
                    return [
                        (1, [2, (3,)]), {0: 1.5, -1: {"0": ()}}, {(1, 2): None, True: 1, 0.5: 2},
                        {"!tuple": [1], "<<": 2}, {1, 2}, frozenset({(1, 2)}), pathlib.Path("a/b"),
                        np.float32([[0.1], [np.inf]]), np.int8(3), np.zeros((0, 2)), np.array(1),
                        Mode.HARD, Point(1, 2), b"\\xff", range(3), "1: 2", list(range(1001)),
                    ]

                class World(Once):
                    def __init__(self, given, prize=int):
                        assert repr(given) == repr(values()), given
                        self.pay = prize

                class Checked(gymnasium.Wrapper):
                    def __init__(self, env, given):
                        assert repr(given) == repr(values()), given
                        super().__init__(env)
                """
        )
        told = self.script("""
            import world
            given = world.values()
            def kwargs(prize):
                return {"given": given, "prize": lambda: prize}
            wrappers = [{"world:Checked": {"given": given}}]
            run = train(world.World, {"gym": {"kwargs": kwargs(1), "wrappers": wrappers}})
            plain = {"task": "learn", "env": "gym:world:World", "learn.algorithm": "ppo", **SMALL}
            swept = {"gym.kwargs": [kwargs(3), kwargs(4)], "repeats": 1, "warmup": 0}
            sweep = hogpen.sweep(plain | {"stop.steps": 16, "sweep": swept}, quiet=True)
            tell(
                run.eval.mean_return,
                hogpen.evaluate(run.folder, {"gym.kwargs.prize": lambda: 2}).mean_return,
                *(point.final_return.median for point in sweep.points),
            )
            """)
        self.assertEqual(told, [1, 2, 3, 4])

    def test_a_large_table_and_the_scripts_own_enum_arrive_also_after_a_resume(self):
        text = """
            import enum
            class Mode(enum.Enum):
                EASY, HARD = 1, 2
            class World(Once):
                def __init__(self, mode, table):
                    self.pay = lambda: (mode is Mode.HARD) * table[-1]
            config = {"gym.kwargs.table": np.arange(100_000.0)}
            config |= {"gym.kwargs.mode": Mode.HARD} if sys.argv[1] == "16" else {}
            tell(score(World, config, steps=sys.argv[1], out="a", resume=True))
            """
        self.assertEqual([self.script(text, steps) for steps in ("16", "32")], [[99_999]] * 2)

    def test_yaml_gives_numbers_as_keys_and_tuples_where_they_are_expected(self):
        self.write(
            world="""
                import gymnasium
                from base import Once

                class World(Once):
                    def __init__(self, goal=(0, 0), walls: list[tuple[int, int]] = (), **rest):
                        got = goal, walls, rest
                        keys = {0: 10, "1": 2, -0.5: 3, 16: 4, "on": 5}
                        others = {"start": ((1, 2),), "keys": keys, "path": [1], "tagged": (1,)}
                        assert got == ((1, 1), [(2, 3)], others), got
                        self.pay = lambda: 1

                gymnasium.register("World-v0", World, kwargs={"start": ((0, 0),)})
                """
        )
        (self.scratch / "a.yaml").write_text(
            "{task: learn, env: 'gym:world:World-v0', learn.algorithm: ppo, actors.count: 1,\n"
            " learn.total_envs: 2, stop.steps: 16, gym.kwargs: {goal: [1, 1], walls: [[2, 3]],\n"
            " start: [[1, 2]], keys: {0: 10, '1': 2, -.5: 3, <<: {0x10: 4}, on: 5}, path: [1],\n"
            " tagged: !tuple [1]}}"
        )
        for words in (("run", "a.yaml", "--out", "a"), ("eval", "a", "gym.kwargs.path=[1]")):
            done = self.hogpen(*words)
            self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    command.main()
