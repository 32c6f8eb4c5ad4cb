"""Holds classes in many styles to what they do in Python."""

import gymnasium
import numpy as np
from hogpen._compiler import device

from examples.compiled import connect_four, courier, lander, maze, trading, warehouse
from tests.command import main
from tests.compiler.harness import CompilerTest


class AttributesTest(CompilerTest):
    def test_one_may_start_as_none_or_late_and_change_its_type(self):
        step = """
            if self.last is not None:
                self.cash += self.last * np.float32(0.1)
            if hasattr(self, "late"):
                self.late += getattr(self, "later", 0.5)
            self.last, self.late = (action if action else None), 1
            self.phase = "bid" if self.phase == "ask" else "ask"
            self.at = [3, 2, 1, 0][self.at]
        """
        init = "self.last, self.cash, self.at = None, 0, 0.0"
        self.agrees(self.subject(step, "self.phase, self.at = 'ask', 1", init))

    def test_a_float32_that_began_as_a_float_compares_as_float32(self):
        step = """
            self.x = np.clip(self.x + np.float32(action), 0, 0.7)
            self.at_limit = bool(self.x >= 0.7)
        """
        self.agrees(self.subject(step, "self.x = 0.0"))

    def test_a_name_keeps_the_array_that_an_attribute_had(self):
        step = """
            old, view = self.a, self.a[1:]
            view += 1
            if action:
                self.a = self.a[::-1] + action
            self.moved = np.abs(self.a - old).sum()
            self.a, self.b = self.b, self.a
            chosen = self.a if action % 2 else self.b
            chosen[action % 3] -= 2
            self.b[1:] = self.b[:-1]
        """
        self.agrees(self.subject(step, init="self.a, self.b = np.zeros(3), np.ones(3)"))

    def test_arrays_that_a_loop_carries_stay_apart(self):
        step = """
            x = before = self.x
            for _ in range(action + 5):
                before, x = x, np.tanh(x[::-1] + before)
            self.x, self.gap = x, (x - before).sum()
        """
        self.agrees(self.subject(step, "self.x = rng.normal(size=6)"))

    def test_large_tables_are_no_part_of_the_state(self):
        init = "self.all = np.arange(60_000.0).reshape(3, -1); self.list = self.all[0].tolist()"
        reset = "self.series = self.all[rng.integers(3)]"
        step = "self.x = self.series[self.steps] + (self.all / 2)[2, action] + self.list[action]"
        self.assertLess(self.agrees(self.subject(step, reset, init)).traced.program.state_bytes, 64)

    def test_copies_whose_init_draws_go_on_differing(self):
        init = "self.mass, self.at = random.random(), np.random.rand(2)"
        traced = self.agrees(self.subject("self.at += self.mass", init=init)).traced
        masses = next(x for attribute, x in traced.variants.items() if attribute.name == "mass")
        self.assertEqual((traced.copies, len(set(masses))), (16, 16))


class CollectionsTest(CompilerTest):
    def test_lists_grow_and_shrink(self):
        step = """
            self.head[action % 2] += 1
            self.body.insert(0, list(self.head))
            tail = self.body.pop() if action else self.body[-1]
            self.body[0], self.body[-1] = self.body[-1], self.body[0]
            self.hit = self.head in self.body[1:] or tail[0] > 3
            for part in self.body:
                part[1] -= 1
            self.recent.append(rng.random())
            self.seen.add((action, self.steps % 3))
            self.grid[action][self.steps % 3] += 0.5
            self.mean = sum(self.recent) / len(self.recent) + len(self.seen)
        """
        reset = """
            self.head, self.body = [0, 0], [[0, 0], [1, 0]]
            self.recent, self.seen = collections.deque(maxlen=5), set()
            self.grid = [[0] * 3 for _ in range(4)]
        """
        self.agrees(self.subject(step, reset))

    def test_objects_dicts_and_enums(self):
        before = """
            Point = collections.namedtuple("Point", "x y")
            class Mode(enum.Enum):
                IDLE, BUSY = 0, 1
            @dataclasses.dataclass
            class Unit:
                at: Point
                health: int = 3
                def hurt(self):
                    self.health -= 1
        """
        step = """
            self.units[action].hurt()
            weakest = min(self.units, key=lambda unit: unit.health)
            weakest.at = weakest.at._replace(x=weakest.at.x + 1)
            self.counts["odd" if action % 2 else "even"] += 1
            match Mode(action % 2):
                case Mode.IDLE: self.boss = Unit(Point(action, 0))
                case _: self.boss.hurt()
        """
        init = """
            self.units = [Unit(Point(at, 0)) for at in range(4)]
            self.boss, self.counts = Unit(Point(0, 0)), {"odd": 0, "even": 0}
        """
        self.agrees(self.subject(step, init=init, before=before))

    def test_a_list_that_is_only_appended_to_is_left_out_with_a_note(self):
        subject = self.subject("self.log.append({'a': f'{action}'})", init="self.log = []")
        (note,) = self.agrees(subject).traced.notes
        self.assertIn(f"{self.line_of('append')}: nothing that is compiled reads log", note)


class ControlTest(CompilerTest):
    def test_loops_closures_generators_and_handlers(self):
        before = """
            def neighbours(at):
                for change in (-1, 1):
                    if 0 <= at + change < 4:
                        yield at + change
        """
        step = """
            def scaled(x, by=2):
                nonlocal calls
                calls += 1
                return x * by
            calls = 0
            for at in range(9):
                if at == action:
                    continue
                if (twice := scaled(at)) > self.steps:
                    break
            else:
                twice = -1
            self.result = twice, calls, at, sum(neighbours(action))
            try:
                self.share = [4, 5, 6][action] / action
            except IndexError:
                self.share = -1
            except (KeyError, ZeroDivisionError):
                self.share = -2
        """
        self.agrees(self.subject(step, before=before))

    def test_each_source_of_chance_is_the_environments_own(self):
        step = """
            self.draws = np.random.rand(), random.randint(1, 6), self.own.normal(), randn(2)
            self.other = self.action_space.sample(), self.observation_space.sample()
        """
        reset = "self.own = np.random.default_rng(seed)"
        self.agrees(self.subject(step, reset, before="from numpy.random import randn"))


class InterfaceTest(CompilerTest):
    def test_nested_spaces_masks_and_info(self):
        module = self.module("""
            class Base(gymnasium.Env):
                action_space = Dict(
                    a=Tuple((Discrete(3, start=-1), MultiDiscrete([2, 3]))), b=MultiBinary(2),
                    c=Box(-2, 2, (2,), np.float64), d=Box(0, 9, (1,), np.int32))
                observation_space = Tuple((action_space, Box(0, 255, (9, 9), np.uint8)))
                def reset(self, seed=None, options=None):
                    self.last = self.action_space.sample()
                    return (self.last, np.zeros((9, 9), np.uint8)), {}
            class Subject(Base):
                def action_masks(self):
                    return {"a": ([self.last["b"][0], 1, 0], np.ones(5)), "b": None}
                def step(self, action):
                    self.last, image = action, np.zeros((9, 9), np.uint8)
                    image[action["a"][0]] = 255
                    info = {"text": "a", "x": {"y": action["c"][:1]}, "all": action["c"]}
                    if action["b"][1]:
                        info["rare"] = True
                    return (action, image), action["c"][0], action["d"][0] > 8, False, info
        """)
        self.assertEqual(self.agrees(module.Subject).traced.info.names(), ["x.y", "rare"])

    def test_a_list_of_legal_actions_is_a_mask(self):
        subject = self.subject("assert action != self.steps % 4 - 1")
        subject.legal_actions = lambda self: [at for at in range(4) if at != self.steps % 4]
        self.assertEqual(len(self.agrees(subject)._interface.mask_places), 1)

    def test_wrappers_are_compiled_with_the_class(self):
        class Doubled(gymnasium.RewardWrapper):
            def reward(self, reward):
                return 2 * reward

        def make():
            env = gymnasium.make("Pendulum-v1", max_episode_steps=7)
            return Doubled(gymnasium.wrappers.RescaleAction(env, np.float32(-1), np.float32(1)))

        self.assertIn("TimeLimit._elapsed_steps", map(str, self.agrees(make).traced.state))

    def test_gymnasiums_own_classes(self):
        for name in ("CartPole-v1", "Acrobot-v1", "MountainCarContinuous-v0", "Blackjack-v1"):
            with self.subTest(name):
                self.agrees(lambda name=name: gymnasium.make(name))

    def test_the_examples_compile_for_a_gpu_too(self):
        for cls in (
            *(connect_four.ConnectFour, courier.Courier, lander.Lander),
            *(maze.Maze, trading.Trading, warehouse.Warehouse),
        ):
            with self.subTest(cls.__name__):
                program = self.agrees(cls).traced.program
                self.assertIsNone(program.why_not_on_gpu())
                self.assertEqual([len(each) > 0 for each in device.compile_ltoir(program)], [1, 1])


if __name__ == "__main__":
    main()
