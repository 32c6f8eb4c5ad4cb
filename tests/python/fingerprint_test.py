"""A script that resumes keeps its replay and best weights, unless its environment has changed."""

from tests import command
from tests.python.scripts import ScriptTest

WORLD = """
import time
import gymnasium
from base import Once

STARTED, PAY, UNREAD, MADE = time.time(), 1, 0, 0

class World(Once):
    def __init__(self, given=None, shuffles=False):
        global MADE
        MADE += 1
        self.given, self.shuffles, self.goal = given, shuffles, 0
        self.steps, self.history, self.made_at = 0, [], time.time()

    def reset(self, **options):
        result = super().reset(**options)
        self.place = self.np_random.random()
        if self.shuffles:
            self.goal = self.np_random.random()
        return result

    def pay(self):
        self.steps += 1
        self.history.append(self.place)
        return PAY + 0 * STARTED

class Sized(World):
    def pay(self):
        return self.given.size + self.steps
"""

# `steps` differs from launch to launch, and `size` only when the environment does.
NAMES = """
import argparse, collections, dataclasses, os, pathlib, tempfile, world
from hogpen._environment import describe_environment

steps, size = map(int, sys.argv[1:])
args = argparse.Namespace(size=size, steps=steps)
settings = {"env": {"size": size, "steps": steps}}
record = collections.namedtuple("Record", "size steps")(size, steps)
ordered = collections.OrderedDict(size=size, steps=steps)
WALLS = {(letter, size) for letter in "abcdefgh"}
COSTS = {wall: 1 for wall in WALLS}
MAP = pathlib.Path(__file__).absolute().parent / f"{size}.txt"
VARIABLES = dict(os.environ, SIZE=str(size))

@dataclasses.dataclass
class Options:
    size: int = size
    steps: int = steps

def used(env, **changes):
    vars(env.unwrapped).update(changes)
    for _ in range(steps):
        env.reset()
        env.step(env.action_space.sample())
    return env

def name(env):
    with tempfile.TemporaryDirectory() as scratch:
        _, settings, _ = describe_environment(env, {}, pathlib.Path(scratch), None)
    return os.path.basename(settings["env"])

gymnasium.register("Mine-v0", "world:World", kwargs={"given": size})
gymnasium.register("Other-v0", "world:World", kwargs={"given": steps})
made = used(gymnasium.wrappers.RecordEpisodeStatistics(world.World()), goal=size)
options = Options()
names = {
    "a field": name(lambda: world.World(args.size)),
    "a namespace": name(lambda: world.Sized(args)),
    "a dataclass": name(lambda: world.Sized(options)),
    "a key": name(lambda: world.World(settings["env"]["size"])),
    "other records": name(lambda: world.World((record.size, ordered["size"]))),
    "sets": name(lambda: world.World((WALLS, COSTS))),
    "a path": name(lambda: world.World(MAP)),
    "variables": name(lambda: world.World(VARIABLES)),
    "an ID": name("Mine-v0"),
    "made": name(made),
}
world.PAY, world.UNREAD = size, steps
tell(names | {"a global": name(world.World)})
"""


class FingerprintTest(ScriptTest):
    def test_it_changes_with_the_environment_and_with_nothing_else(self):
        self.write(world=WORLD)
        edited = "# Moved.\n\ndef unrelated(): pass\n" + WORLD.replace(
            "def pay(self):", 'def pay(self):\n        """Documented."""\n'
        )
        self.write("moved", base=(self.scratch / "base.py").read_text(), world=edited)
        (first,) = self.script(NAMES, "1", "4", PYTHONHASHSEED="1")
        (again,) = self.script("\n\nunrelated = 1" + NAMES, "3", "4", folder="moved", JOB="2")
        (changed,) = self.script(NAMES, "1", "5", PYTHONHASHSEED="1")
        self.assertEqual(first, again)
        self.assertEqual([key for key in first if first[key] == changed[key]], [])

    def test_a_resume_keeps_the_replay_until_the_modules_code_is_edited(self):
        text = """
            import torch, world
            GOAL = torch.ones(4)
            options = {"algorithm": "dqn", "steps": sys.argv[1], "out": "a", "resume": True}
            train(lambda: world.World(GOAL), **options)
            tell()
            """
        self.write(world=WORLD)
        self.script(text, "16")
        self.script(text, "32")
        self.assertEqual(list(self.scratch.glob("a/earlier/*/replay.bin")), [])
        self.write(world=WORLD.replace("PAY + 0", "PAY - 0"))
        self.script(text, "48")
        self.assertTrue((self.scratch / "a/earlier/2/replay.bin").exists())

    def test_a_pickle_of_format_1_counts_as_the_same_if_it_means_the_same(self):
        self.write(world=WORLD)
        told = self.script("""
            import cloudpickle, pathlib, pickle, world
            walls = {("a", 1), ("b", 2)}
            make = lambda: world.World(walls)
            header = json.dumps({"format": 1, "python": "{}.{}".format(*sys.version_info)})
            old = pathlib.Path("env-0123abcd.pkl")
            old.write_bytes(f"{header}\\n".encode() + pickle.dumps(({}, cloudpickle.dumps(make))))
            train(f"gym:{old}", algorithm="dqn", out="a")
            aside = []
            for steps in (32, 48, 64):
                if steps == 64:
                    walls.pop()
                train(make, algorithm="dqn", steps=steps, out="a", resume=True)
                aside.append(len(list(pathlib.Path("a").glob("earlier/*/replay.bin"))))
            tell(*aside)
            """)
        self.assertEqual(told, [0, 0, 1])


if __name__ == "__main__":
    command.main()
