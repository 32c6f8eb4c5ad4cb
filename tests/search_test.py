"""`hogpen search`, through the real command."""

import itertools
import json
import signal
import subprocess
from pathlib import Path

import yaml

from tests import command
from tests.command import HOGPEN, PATIENCE, family, until

# With this learning rate, the configuration as given learns nothing.
BASE = """task: learn
env: cartpole
model: [linear: 16, tanh]
learn: {algorithm: ppo, learning_rate: 0, total_envs: 8, rollout: 64, minibatches: 2, epochs: 4}
eval: {every: 2k, final_episodes: 20}
stop: {steps: 12k}
search:
"""
SPACE = """  trials: 12
  seeds: 2
  fresh_seeds: 2
  learn.learning_rate: {log: [1e-3, 3e-2]}
  learn: {epochs: {linear: [2, 6]}, init: [uniform, orthogonal]}
"""


class SearchTest(command.CommandTest):
    def arguments(self, section, *overrides):
        (self.scratch / "s.yaml").write_text(BASE + section)
        return ["search", "s.yaml", *overrides, "--out", "out"]

    def search(self, section, *overrides, status=0):
        done = self.hogpen(*self.arguments(section, *overrides))
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def results(self):
        return json.loads((self.scratch / "out/search.json").read_text())

    def test_the_winner_is_the_best_on_fresh_seeds_and_runs_as_it_did_there(self):
        self.assertIn("Use learn.epochs=", self.search(SPACE))
        results = self.results()
        for trial in results["trials"]:
            self.assertIn(trial["settings"]["learn.epochs"], list("23456"))
            self.assertTrue(1e-3 <= float(trial["settings"]["learn.learning_rate"]) <= 3e-2)
            if trial["status"] == "finished":
                self.assertEqual([run["seed"] for run in trial["runs"]], [42, 43])
        self.assertEqual({trial["status"] for trial in results["trials"]}, {"finished", "stopped"})
        winner = max(results["confirmations"], key=lambda trial: trial["figure"])
        self.assertEqual(results["winner"], winner["number"])
        fresh = {run["seed"]: run["mean_return"] for run in winner["runs"]}
        self.assertEqual(set(fresh), {1042, 1043})
        again = self.start(self.scratch / "out/best.yaml", "seed=1042", "actors.count=1").finish()
        self.assertEqual(again.result()["eval"]["mean_return"], fresh[1042])

    def test_a_trial_that_fresh_seeds_do_not_confirm_is_not_written(self):
        section = "  {trials: 2, seeds: 1, fresh_seeds: 2, learn.clip: [1e-6, 2e-6]}"
        said = self.search(section, "learn.learning_rate=0.01")
        self.assertIn("Keep the configuration as given", said)
        self.assertNotIn(
            "clip", yaml.safe_load((self.scratch / "out/best.yaml").read_text())["learn"]
        )

    def test_the_goal_may_be_the_time_to_a_target(self):
        section = "  {trials: 8, seeds: 1, fresh_seeds: 1, learn.learning_rate: [1e-9, 0.01]}"
        said = self.search(section, "search.goal=seconds_to_target", "stop.mean_return=100")
        self.assertRegex(said, r"Use learn.learning_rate=0.01: it has \S+ s to the target")

    def test_a_killed_search_loses_no_trial(self):
        arguments = [HOGPEN, *self.arguments(SPACE, "search.trials=10000")]
        kept = []
        for number, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)):
            with subprocess.Popen(
                arguments, cwd=self.scratch, stdout=subprocess.DEVNULL, start_new_session=True
            ) as process:
                self.addCleanup(process.kill)
                until((self.scratch / "out/search.json").exists)
                until(lambda before=kept: len(self.results()["trials"]) > len(before) + 2)
                process.send_signal(number)
                self.assertEqual(process.wait(PATIENCE), status)
            until(lambda pid=process.pid: not family(pid))
            self.assertEqual(self.results()["trials"][: len(kept)], kept)
            kept = self.results()["trials"]
        self.assertFalse((self.scratch / "out/best.yaml").exists())
        self.search(SPACE, f"search.trials={len(kept) + 2}")
        trials = self.results()["trials"]
        self.assertEqual(trials[:-2], kept)
        self.assertEqual(len({json.dumps(trial["settings"]) for trial in trials}), len(trials))
        for change in ("learn.gamma=0.5", "search.learn.epochs=[1]", "search.seeds=3"):
            self.assertIn("a different search", self.search(SPACE, change, status=2))
        self.assertEqual(self.results()["trials"], trials)

    def test_a_trial_that_fails_is_named_and_the_rest_go_on(self):
        section = "  {trials: 8, seeds: 1, fresh_seeds: 1, learn.minibatches: [2, 4096]}"
        self.assertRegex(self.search(section, "stop.steps=1k"), "4096: failed.*a batch has only")
        self.assertIn(self.results()["confirmations"][1]["settings"]["learn.minibatches"], "2")

    def test_mistakes_are_refused_with_their_line(self):
        for section, message in (
            ("", "nothing to search"),
            ("  learn.gamma: 0.9", "s.yaml:8: search.learn.gamma must be a list of choices, or"),
            ("  learn.gamma: {log: [0, 1]}", "must start above 0"),
            ("  learn.gamma: {linear: [1, 0.5]}", "lower bound first"),
            ("  learn.gamma: {linear: [0.5, 2]}", "s.yaml:8: search.learn.gamma.linear must be"),
            ("  learn.init: {linear: [uniform, orthogonal]}", "a range is of numbers"),
            ("  learn.gama: [1]", 'did you mean "gamma"'),
            ("  trails: 3", 'did you mean "trials"'),
            ("  seed: [1, 2]", "chooses its own seeds"),
            ("  learn.epsilon.end: [0, 1]", "s.yaml:8: learn.epsilon.end has no effect"),
            ("  {goal: seconds_to_target, learn.gamma: [1]}", "needs stop.mean_return"),
        ):
            with self.subTest(section):
                self.assertIn(message, self.search(section, status=2))
                self.assertFalse((self.scratch / "out").exists())

    def test_the_manual_has_its_keys(self):
        table = self.hogpen("keys", "--markdown").stdout.split("\n\n")[2]
        self.assertIn(table, Path("docs/search.md").read_text())


class StorageTest(command.CommandTest):
    def search(self, folder, storage, *overrides):
        (self.scratch / "s.yaml").write_text(BASE + SPACE)
        fewer = ("search={trials: 6, seeds: 1, fresh_seeds: 1, parallel: 1}", "stop.steps=2k")
        words = [HOGPEN, "search", "s.yaml", *fewer, f"search.storage={storage}", *overrides]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*words, "--out", folder], cwd=self.scratch, **options)

    def finish(self, process, status=0):
        output = process.communicate(timeout=PATIENCE)[0]
        self.assertEqual(process.returncode, status, output)
        return output

    def trials(self, folder):
        found = json.loads((self.scratch / folder / "search.json").read_text())["trials"]
        return {trial["number"]: trial for trial in found}

    def ran(self, folder):
        return {int(run.name[:3]) for run in (self.scratch / folder).glob("trials/*")}

    def test_hosts_share_the_trials_of_a_journal(self):
        for process in [self.search(folder, "journal.log") for folder in "ab"]:
            self.finish(process)
        self.assertFalse(self.ran("a") & self.ran("b"))
        both = self.ran("a") | self.ran("b")
        self.assertIn(len(both), (6, 7))
        self.finish(self.search("c", "journal.log"))
        self.assertEqual((self.ran("c"), set(self.trials("c"))), (set(), both))
        self.assertEqual(self.trials("c"), self.trials("a") | self.trials("b"))
        self.assertEqual(len({str(each["drawn"]) for each in self.trials("c").values()}), len(both))

    def test_a_database_keeps_other_searches_apart(self):
        other = self.search("b", "sqlite:///all.db", "learn.gamma=0.9")
        self.finish(self.search("a", "sqlite:///all.db"))
        self.finish(other)
        self.finish(self.search("a", "sqlite:///all.db", "search.trials=7"))
        self.assertEqual((self.ran("a"), self.ran("b")), (set(range(1, 8)), set(range(1, 7))))
        self.assertIn("search.storage lacks", self.finish(self.search("a", "other.log"), 2))

    def test_a_storage_that_cannot_be_opened_is_named_without_its_password(self):
        output = self.finish(self.search("a", "nosuchdb://me:hunter2secret@localhost/x"), 2)
        self.assertIn("search.storage: cannot open nosuchdb://me:", output)
        self.assertNotIn("hunter2secret", output)

    def test_a_search_goes_on_after_its_storage_was_away(self):
        (self.scratch / "shared").mkdir()
        process = self.search("a", "shared/journal.log", "search.trials=10000")
        until(lambda: len(self.ran("a")) > 2)
        (self.scratch / "shared").rename(self.scratch / "away")
        output = self.finish(process, 1)
        self.assertIn("search.storage: cannot use ", output)
        self.assertNotIn("Traceback", output)
        before = self.trials("a")
        (self.scratch / "away").rename(self.scratch / "shared")
        (self.scratch / "shared/journal.log.lock").unlink(missing_ok=True)
        self.finish(self.search("a", "shared/journal.log", f"search.trials={len(before) + 2}"))
        self.assertLess(before.keys(), self.trials("a").keys())


class PopulationTest(command.CommandTest):
    # Most of the first rates are too low to learn with.
    SECTION = "  population: 4\n  rounds: 4\n  learn.learning_rate: {log: [1e-6, 1e-2]}\n"

    def arguments(self, *overrides, out="out"):
        (self.scratch / "s.yaml").write_text(BASE + self.SECTION)
        return ["search", "s.yaml", *overrides, "--out", out]

    def rounds(self, out="out"):
        file = self.scratch / out / "population.json"
        return json.loads(file.read_text())["rounds"] if file.exists() else []

    def test_the_worst_goes_on_from_the_best_with_changed_settings(self):
        self.assertIn("The best member was trained with", self.succeed(*self.arguments()))
        rounds = self.rounds()
        self.assertEqual([each["steps"] for each in rounds], [2560, 5632, 8704, 12000])
        for before, after in itertools.pairwise(each["members"] for each in rounds):
            best, *middle, worst = sorted(range(4), key=lambda i: -before[i]["mean_return"])
            for kept in (best, *middle):
                self.assertEqual(after[kept]["parent"], kept)
                self.assertEqual(after[kept]["settings"], before[kept]["settings"])
            self.assertEqual(after[worst]["parent"], best)
            old, new = (
                each["drawn"]["learn.learning_rate"] for each in (before[best], after[worst])
            )
            self.assertAlmostEqual(max(new / old, old / new), min(1.25, max(1e-2 / old, old / new)))
        returns = [[member["mean_return"] for member in each["members"]] for each in rounds]
        self.assertGreater(min(returns[-1]), 3 * min(returns[0]))
        result = json.loads((self.scratch / "out/best/result.json").read_text())
        self.assertEqual(
            (result["steps"], result["eval"]["mean_return"]), (12000, max(returns[-1]))
        )
        self.assertEqual([path.name for path in (self.scratch / "out/rounds").iterdir()], ["4"])
        self.assertIn("of one run, such as out/best", self.hogpen("eval", "out").stderr)

    def test_it_goes_on_after_a_kill(self):
        words = [HOGPEN, *self.arguments("stop.steps=40k")]
        with subprocess.Popen(words, cwd=self.scratch, start_new_session=True) as process:
            first = until(self.rounds)[0]
            process.kill()
        until(lambda: not family(process.pid))
        self.succeed(*words[1:])
        self.assertEqual((self.rounds()[0], len(self.rounds())), (first, 4))
        done = self.hogpen(*self.arguments("stop.steps=40k", "search.population=5"))
        self.assertIn("search.population differs", done.stderr)

    def test_members_are_ranked_on_the_same_episodes(self):
        weights = self.run_to_end(
            "cartpole.yaml", "model=[linear: 16, tanh]", "learn={algorithm: ppo}", "stop.steps=1"
        ).folder
        same = ("learn.learning_rate=0", "search.learn.clip=[0.1, 0.2]", "search.parallel=1")
        given = (f"weights={weights}/model.safetensors", "learn.normalize.observations=false")
        self.succeed(*self.arguments(*same, *given, "search.rounds=2", "stop.steps=1024"))
        returns = [{each["mean_return"] for each in found["members"]} for found in self.rounds()]
        self.assertEqual(list(map(len, returns)), [1, 1])
        self.assertNotEqual(*returns)

    def test_a_member_whose_batch_is_longer_than_a_round_is_reported(self):
        self.SECTION = "  population: 8\n  rounds: 2\n  learn.rollout: [16, 1024]\n"
        self.assertIn("is longer than a round", self.succeed(*self.arguments("stop.steps=2k")))

    def test_mistakes_are_named(self):
        for override, message in (
            ("search.model=[mlp, mlp_tanh]", "cannot differ in model"),
            ("stop.seconds=5", "not stop.seconds"),
            ("search.rounds=100", "lower search.rounds"),
        ):
            with self.subTest(override):
                done = self.hogpen(*self.arguments(override))
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)


if __name__ == "__main__":
    command.main()
