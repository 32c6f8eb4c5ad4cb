"""`env: source:FILE`, through the real command."""

import os
import re
from pathlib import Path

from tests import command

EXAMPLE = Path("examples/source").absolute()
HEADERS = Path("tests/headers").absolute()
BAZAAR = (HEADERS / "bazaar.h").read_text()
ROCKET = (EXAMPLE / "rocket.h").read_text()


class SourceTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        os.environ["HOGPEN_CACHE"] = str(self.scratch / "a cache")

    def check(self, text, *overrides, status=0, **variables):
        (self.scratch / "my env.h").write_text(text)
        words = ("check", EXAMPLE / "rocket.yaml", "env=source:my env.h", *overrides)
        done = self.hogpen(*words, env=os.environ | variables)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def libraries(self):
        return {path: path.stat().st_ino for path in self.scratch.glob("a cache/*/*.so")}

    def test_the_manuals_example_learns_and_draws(self):
        block = re.search(r"```cpp\n(.*?)```", Path("docs/source.md").read_text(), re.DOTALL)[1]
        self.assertIn(block, ROCKET)
        run = self.run_to_end(EXAMPLE / "rocket.yaml")
        self.assertEqual(run.result()["reason"], "stop.mean_return")
        self.assertIn("a.gif: an episode", self.hogpen("eval", run.folder, "--video=a.gif").stdout)

    def test_a_built_in_environment_learns_the_same_from_its_header(self):
        short = ("learn.total_envs=64", "stop.steps=20k", "eval.final_episodes=1")
        first, second = (
            self.run_to_end("bricks.yaml", f"env={env}", *short).weights()
            for env in ("bricks", "source:envs/bricks.h")
        )
        self.assertEqual(first, second)

    def test_it_is_compiled_again_only_when_it_or_what_it_includes_changes(self):
        text = '#include "size.h"\n' + ROCKET.replace(
            "kContinuousActions = 1", "kContinuousActions = SIZE"
        )
        (self.scratch / "size.h").write_text("#define SIZE 1\n")
        self.check(text)
        before = self.libraries()
        self.check(text)
        self.assertEqual((self.libraries(), len(before)), (before, 1))
        (self.scratch / "size.h").write_text("#define SIZE 0\n")
        self.assertIn("its action must have a shape", self.check(text, status=2))
        self.assertEqual(list(self.scratch.glob("a cache/*/building*")), [])

    def test_mistakes_are_named(self):
        line = ROCKET[: ROCKET.index("height += ")].count("\n") + 1
        for old, new, words in (
            ("height += ", "hieght += ", rf"my env.h:{line}:\d+: error: .*hieght"),
            ("HOGPEN_ENVIRONMENT(Rocket)", "", "end with HOGPEN_ENVIRONMENT"),
            ("int steps = 0;", "int steps = 0; ~Rocket() {}", "copied as bytes"),
            ("observation[1] = speed;", "", "must write every value"),
            ("observation[1] =", "observation[2] = observation[1] =", "more values than kShape"),
            ("height += ", "__builtin_trap(); height += ", "killed by SIGILL in Step"),
        ):
            with self.subTest(words):
                self.assertRegex(self.check(ROCKET.replace(old, new), status=2), words)
        self.assertIn("name a C++20 compiler in CXX", self.check(ROCKET, status=2, CXX="absent"))
        self.assertIn("set HOGPEN_CACHE", self.check(ROCKET, status=2, HOGPEN_CACHE=os.devnull))

    def test_mistakes_in_parts_masks_and_names_are_named(self):
        for old, new, words in (
            ("i < 3; ++i) open", "i < 4; ++i) open", 'more values than its part "open"'),
            ("i < 8; ++i) legal", "i < 7; ++i) legal", "ActionMask must write every flag"),
            ("i < 8; ++i) legal", "i < 9; ++i) legal", "ActionMask wrote more flags"),
            ("stalls[1] = best", "stalls[1] = 3", 'outside its space: 3 at index 1 in "stalls"'),
            ('"odd"', '"step"', "kInfoNames must have names of their own"),
        ):
            with self.subTest(words):
                self.assertIn(words, self.check(BAZAAR.replace(old, new), status=2))

    def test_options_that_do_not_fit_are_named(self):
        for options, words in (
            ("{sdie: 4}", 'has no option "sdie"; did you mean "side"?'),
            ("{side: 2.5}", "DoesNotFitTheTypeOfThisDefault"),
            ("{side: 1e12}", "DoesNotFitTheTypeOfThisDefault"),
            ("{side: big}", 'has "big" for side, but takes a number'),
            ("{side: .inf}", "finite"),
            ("{'a\\\"}': 1}", "a name is letters"),
        ):
            with self.subTest(options):
                self.assertIn(words, self.check(BAZAAR, f"header.options={options}", status=2))

    def test_options_masks_and_info_reach_a_run_and_its_resume(self):
        short = (f"env=source:{HEADERS}/bazaar.h", "stop={steps: 4096, mean_return: none}")
        short += ("model=[linear: 8]", "report_seconds=1000")
        run = self.run_to_end(EXAMPLE / "rocket.yaml", *short, "header.options={prize: 2.5}")
        last = run.metrics()[-1]
        self.assertEqual([last["info"][name] for name in ("prize", "illegal", "odd")], [2.5, 0, 5])
        self.assertGreaterEqual(last["final_info"]["step"], 4)
        self.assertLess(last["info"]["step"], 4)
        more = ("header.options.prize=3", "stop.steps=8192", "--resume")
        again = self.start(run.folder / "config.yaml", *more, folder=run.folder).finish()
        self.assertIn("the environment has changed", again.out)
        self.assertEqual(again.metrics()[-1]["info"]["prize"], 3)

    def test_the_agents_of_the_manuals_example_learn_their_parts(self):
        block = re.findall(r"```cpp\n(.*?)```", Path("docs/source.md").read_text(), re.DOTALL)[1]
        self.assertIn(block, (EXAMPLE / "tug.h").read_text())
        self.assertEqual(
            self.run_to_end(EXAMPLE / "tug.yaml").result()["reason"], "stop.mean_return"
        )

    def test_agents_that_take_turns_learn_the_winning_moves(self):
        game = (f"env=source:{HEADERS}/nim.h", "stop={steps: 40k, mean_return: none}")
        scores = self.run_to_end(EXAMPLE / "rocket.yaml", *game).result()["eval"]["agent_returns"]
        self.assertEqual(scores, {"first": 1, "second": -1})

    def test_agents_that_act_together_learn_beside_a_past_version(self):
        brief = ("learn.self_play.enabled=true", "stop={steps: 150k, mean_return: none}")
        # A new policy gets about -30.
        self.assertGreater(
            self.run_to_end(EXAMPLE / "tug.yaml", *brief).result()["mean_return_100"], -9
        )


if __name__ == "__main__":
    command.main()
