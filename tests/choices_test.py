"""What a run was given, what it chose, and what a resume or a new run makes of each."""

import os
import re

import yaml

from tests import command


class ChoicesTest(command.CommandTest):
    def launch(self, text, *overrides, **options):
        config = self.scratch / "given.yaml"
        config.write_text("task: learn\nenv: cartpole\neval: {final_episodes: 2}\n" + text)
        return self.start(config, "--no-report", *overrides, **options).finish()

    def resume(self, run, *overrides, status=0, **options):
        config = run.folder / "config.yaml"
        again = self.start(config, "--resume", *overrides, folder=run.folder, **options)
        return again.finish(status)

    def stored(self, run):
        return yaml.safe_load((run.folder / "config.yaml").read_text())

    def edit(self, run, old, new):
        config = run.folder / "config.yaml"
        config.write_text(re.sub(old, new, config.read_text(), count=1))

    def test_what_was_given_stands_apart_from_what_was_chosen(self):
        stored = self.stored(self.launch("device: auto\nlearn: {gamma: 0.9}\nstop: {steps: 64}"))
        chosen = stored.pop("chosen")
        given = {"device": "auto", "learn": {"gamma": 0.9}, "stop": {"steps": 64}}
        fixed = {"format": 2, "task": "learn", "env": "cartpole", "eval": {"final_episodes": 2}}
        self.assertEqual(stored, fixed | given)
        self.assertEqual((chosen["learn"]["algorithm"], chosen["learn"]["epochs"]), ("ppo", 10))
        self.assertIn(chosen["device"], ("cpu", "cuda"))

    def test_another_algorithm_gets_its_own_choices(self):
        run = self.launch("stop: {steps: 64}")
        for algorithm in ("dqn", "q_lambda"):
            fresh, from_run = (
                self.hogpen("check", config, f"learn.algorithm={algorithm}").stdout
                for config in (self.scratch / "given.yaml", run.folder / "config.yaml")
            )
            self.assertIn(f"algorithm: {algorithm}", fresh)
            self.assertEqual(from_run, fresh)

    def test_a_resume_keeps_how_it_learns_and_chooses_anew_where_it_runs(self):
        core = {min(os.sched_getaffinity(0))}
        run = self.launch("stop: {steps: 64}", preexec_fn=lambda: os.sched_setaffinity(0, core))
        self.assertEqual(self.stored(run)["chosen"]["actors"]["count"], 1)
        # A new run with a scale of its own would not normalise its rewards.
        chosen = self.stored(self.resume(run, "stop.steps=128", "learn.reward_scale=2"))["chosen"]
        self.assertTrue(chosen["learn"]["normalize"]["rewards"])
        self.assertEqual(
            chosen["actors"], self.stored(self.launch("stop: {steps: 8}"))["chosen"]["actors"]
        )

    def test_a_resume_keeps_the_defaults_that_suited_the_first_budget(self):
        run = self.launch("device: cpu\nstop: {steps: 200k}")
        first = self.stored(run)["chosen"]["learn"]
        self.assertEqual((first["epochs"], first["schedule"]), (4, "linear"))
        endless = self.resume(run, "stop={steps: none, mean_return: 0}")
        again = self.stored(endless)["chosen"]["learn"]
        self.assertEqual((again["epochs"], again["schedule"]), (4, "auto"))

    def learning_of(self, folder):
        runs = [yaml.safe_load(file.read_text()) for file in folder.rglob("config.yaml")]
        learn = [run["chosen"]["learn"] | run.get("learn", {}) for run in runs]
        return {(each["epochs"], each["learning_rate"], each["minibatches"]) for each in learn}

    def test_the_runs_of_a_sweep_or_a_search_differ_only_in_what_is_tried(self):
        (self.scratch / "s.yaml").write_text(
            "{task: learn, env: cartpole, device: cpu, stop: {steps: 200k}}"
        )
        for kind, section in (
            ("sweep", "{repeats: 1, warmup: 0, learn.epochs: [1, 2]}"),
            ("search", "{trials: 2, seeds: 1, fresh_seeds: 1, learn.epochs: [1]}"),
        ):
            # The second launch finds it finished.
            for _ in range(2):
                self.succeed(kind, "s.yaml", f"{kind}={section}", "--out", kind)
            found = self.learning_of(self.scratch / kind)
            self.assertEqual({each[1:] for each in found}, {(0.003, 8)})
            self.assertEqual(len(found), 2)

    def test_a_chosen_value_that_is_edited_counts_as_given(self):
        run = self.launch("learn: {decay_steps: 32}\nstop: {steps: 64}")
        self.edit(run, "epochs: 10", "epochs: 3")
        self.assertIn("epochs: 3\n", self.hogpen("check", run.folder / "config.yaml").stdout)
        self.assertEqual(self.stored(self.resume(run))["learn"], {"decay_steps": 32, "epochs": 3})
        self.edit(run, "decay_steps: 64", "decay_steps: 99")
        self.assertIn("learn.decay_steps has been edited here", self.resume(run, status=2).err)

    def test_each_actor_that_is_asked_for_gets_an_environment(self):
        self.launch("stop: {steps: 8}")
        self.assertIn(
            "total_envs: 48\n", self.hogpen("check", "given.yaml", "actors.count=48").stdout
        )

    def test_a_sweeps_runs_keep_them_apart_too(self):
        config = self.scratch / "sweep.yaml"
        config.write_text(
            "task: learn\nenv: cartpole\nstop: {steps: 64}\neval: {final_episodes: 2}\n"
            "sweep: {learn.gamma: [0.5], repeats: 1, warmup: 0}\n"
        )
        self.assertEqual(self.hogpen("sweep", config, "--out", "sweep").returncode, 0)
        (stored,) = self.scratch.glob("sweep/samples/*/config.yaml")
        self.assertEqual(yaml.safe_load(stored.read_text())["learn"], {"gamma": 0.5})

    def test_a_resume_past_the_decay_still_learns(self):
        run = self.launch("learn: {decay_steps: 4096}\nstop: {steps: 4096}")
        before = run.weights()[-2000:]
        resumed = self.resume(run, "stop.steps=8192")
        self.assertEqual(self.stored(resumed)["chosen"]["learn"]["decay_steps"], 8192)
        self.assertNotEqual(resumed.weights()[-2000:], before)
        self.assertIn("has finished already", self.resume(run).out)

    def test_a_run_without_a_limit_of_steps_ends_with_its_decay(self):
        run = self.launch("learn: {decay_steps: 5000}\nstop: {seconds: 200}")
        self.assertEqual((run.result()["steps"], run.result()["reason"]), (5000, "stop.steps"))
        self.assertIn("has decayed to zero", self.resume(run, "stop.seconds=400", status=2).err)

    def test_the_replay_is_no_larger_than_the_run_and_grows_with_it(self):
        run = self.launch("learn: {algorithm: dqn, replay: {start: 100}}\nstop: {steps: 400}")
        replay = run.folder / "checkpoints/replay.bin"
        self.assertLess(replay.stat().st_size, 4096 + 1000 * 48)
        self.assertIn("the replay has 400 saved steps", self.resume(run, "stop.steps=2000").out)
        self.assertIn("the replay has 2000 saved steps", self.resume(run, "stop.steps=2008").out)
        self.assertEqual(list(run.folder.glob("earlier/*/replay.bin")), [])


if __name__ == "__main__":
    command.main()
