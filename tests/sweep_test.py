"""`hogpen sweep`, through the real command."""

import csv
import json
import os
import resource
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from tests import command
from tests.command import CONFIGS, HOGPEN, PATIENCE, family, until

NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
BASE = "task: backprop\nstop: {steps: 20}\nsweep:\n"
ONCE = ("sweep.repeats=1", "sweep.warmup=0")
# The second point runs until something ends it.
STUCK = BASE + "  stop.steps: [20, 1e12, 30]\n"


class SweepCase(command.CommandTest):
    def arguments(self, text, *overrides):
        (self.scratch / "s.yaml").write_text(text)
        return ["sweep", "s.yaml", *overrides, "--out", "out"]

    def sweep(self, text, *overrides, status=0):
        done = self.hogpen(*self.arguments(text, *overrides), env=NO_GPU)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def launch(self, text, *overrides):
        process = subprocess.Popen(
            [HOGPEN, *self.arguments(text, *overrides)],
            cwd=self.scratch,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def await_sample(self, name):
        until((self.scratch / "out/samples" / name / "metrics.jsonl").exists)

    def points(self):
        return json.loads((self.scratch / "out/sweep.json").read_text())["points"]

    def rows(self):
        with (self.scratch / "out/sweep.csv").open(newline="") as file:
            return list(csv.DictReader(file))


class MeasuringTest(SweepCase):
    def test_a_grid_is_measured_in_rounds_and_an_impossible_point_is_skipped(self):
        grid = "  actors.layout: [processes, streams]\n  actors: {count: [1, 2]}\n"
        done = self.sweep(BASE + grid, "sweep.warmup=0.01")
        order = [line.split(":")[0][-1] for line in done.stdout.splitlines() if line[:1] == "["]
        self.assertEqual(order, list("121212"))
        one, two, skipped, _ = self.rows()
        self.assertEqual((two["actors.count"], two["status"]), ("2", "finished"))
        rates = sorted(each["result"]["steps_per_second"] for each in self.points()[1]["samples"])
        for suffix, rate in zip(("_low", "", "_high"), rates, strict=True):
            self.assertAlmostEqual(float(two["steps_per_second" + suffix]) / rate, 1)
        speedup = rates[1] / float(one["steps_per_second"])
        self.assertAlmostEqual(float(two["speedup"]), speedup)
        self.assertAlmostEqual(float(two["efficiency"]), speedup / 2)
        self.assertEqual((skipped["status"], skipped["steps_per_second"]), ("skipped", ""))
        self.assertIn("s.yaml:4: layout streams needs a GPU", skipped["reason"])
        self.assertIn(skipped["reason"], done.stdout)

    def test_the_use_of_the_whole_process_tree_is_recorded(self):
        many = len(os.sched_getaffinity(0)) + 4
        text = BASE + f"  actors.count: [1, {many}]\n"
        self.sweep(text, *ONCE, "stop={steps: none, seconds: 1.5}")
        one, crowd = self.rows()
        self.assertGreater(float(crowd["memory_bytes"]), float(one["memory_bytes"]))
        self.assertGreater(float(crowd["cpu_cores"]), 0)
        self.assertEqual((one["oversubscribed"], crowd["oversubscribed"]), ("false", "true"))

    def test_it_says_where_auto_gave_points_other_work(self):
        text = "task: learn\nenv: catch\nstop.steps: 600\nactors.count: 1\n"
        text += "learn.algorithm: q_lambda\n"
        text += "sweep.actors.layout: [processes, server]\n"
        advice = "To compare like with like, set actors.groups, learn.overlap."
        printed = self.sweep(text, *ONCE).stdout
        self.assertEqual(printed.count(advice), 2)  # Before the samples, and after them.
        self.assertRegex(printed, r"server +2 +true ")
        self.assertEqual([point["auto"]["actors.groups"] for point in self.points()], ["1", "2"])
        self.assertIn("learn.overlap=true", self.rows()[1]["auto"])
        fixed = ("actors.groups=1", "learn.overlap=false")
        self.assertIn(advice, self.hogpen("check", "s.yaml").stdout)
        self.assertNotIn("same work", self.hogpen("check", "s.yaml", *fixed).stdout)
        crowds = self.hogpen("check", "s.yaml", *fixed, "sweep.actors.count=[2, 4]").stdout
        self.assertIn("like with like, set learn.warmup_steps.", crowds)

    def test_weak_scaling_gives_each_actor_the_steps(self):
        self.sweep(BASE + "  actors.count: [1, 3]\n", *ONCE, "sweep.scaling=weak")
        self.assertEqual([p["samples"][0]["result"]["steps"] for p in self.points()], [20, 60])

    def test_a_ladder_keeps_earlier_settings_and_its_names_stay_text(self):
        ladder = """\
  cumulative: true
  points:
    - {name: '=1+1,"x"', model: [flatten, {linear: 8}]}
    - {name: second, backprop: {batch: 2}}
"""
        self.sweep(BASE + ladder, *ONCE)
        self.assertEqual(
            [(row["name"], row["model"], row["backprop.batch"]) for row in self.rows()],
            [('\'=1+1,"x"', "[flatten, linear: 8]", "5"), ("second", "[flatten, linear: 8]", "2")],
        )

    def test_unsolved_seeds_are_counted(self):
        text = "task: learn\nenv: cartpole\nsweep: {stop.mean_return: [1, 1000], seeds: 2}\n"
        short = ("learn.update=lockstep", "actors.count=1", "stop.steps=3000", "eval.every=1000")
        self.sweep(text, *ONCE, *short, "learn.algorithm=q_lambda")
        easy, impossible = self.rows()
        self.assertEqual((easy["solved"], easy["steps_to_target"]), ("2", "1024"))
        self.assertEqual((impossible["solved"], impossible["steps_to_target"]), ("0", "inf"))
        samples = self.points()[1]["samples"]
        self.assertEqual([sample["seed"] for sample in samples], [42, 43])
        self.assertEqual([at["steps"] for at in samples[0]["curve"][:2]], [1024, 2048])


class LearningTest(SweepCase):
    CARTPOLE = "task: learn\nenv: cartpole\nlearn.algorithm: ppo\nstop.steps: 20k\nsweep:\n"

    def test_learning_rates_are_ranked_by_their_return(self):
        done = self.sweep(
            self.CARTPOLE + "  learn.learning_rate: [1e-5, 1e-3]\n", "sweep={seeds: 3, repeats: 1}"
        )
        self.assertIn("Use learn.learning_rate=0.001: it ends with a return of", done.stdout)
        self.assertRegex(done.stdout, r"return +its interval.*\n0.001 .*\n1.0e-05 ")
        slow, quick = self.rows()
        self.assertEqual((slow["rank"], quick["rank"]), ("2", "1"))
        returns = sorted(
            each["result"]["eval"]["mean_return"] for each in self.points()[1]["samples"]
        )
        for suffix, score in zip(("_low", "", "_high"), returns, strict=True):
            self.assertAlmostEqual(float(quick["final_return" + suffix]), score)

    def test_only_points_that_learn_alike_are_ranked_by_rate(self):
        text = self.CARTPOLE + "  actors.count: [1, 2]\n"
        self.assertIn("ranks them by rate", self.sweep(text, *ONCE, "stop.steps=5k").stdout)
        shutil.rmtree(self.scratch / "out")
        done = self.sweep(text, *ONCE, "stop.steps=5k", "learn.update=hogwild")
        self.assertIn("ranks by the final return", done.stdout)

    def test_a_repeat_that_gives_the_same_result_does_not_narrow_the_interval(self):
        done = self.sweep(
            self.CARTPOLE + "  learn.gamma: [0.9, 1]\n", "stop.steps=100", "sweep.warmup=0"
        )
        self.assertEqual(self.points()[0]["summary"]["final_return"]["count"], 1)
        self.assertIn("raise sweep.seeds", done.stdout)

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two cores")
    def test_runs_that_are_not_timed_go_side_by_side(self):
        sweep = self.launch(self.CARTPOLE + "  learn.gamma: [0.9, 1]\n", *ONCE, "stop.steps=1B")
        self.await_sample("001-seed42-1")
        self.await_sample("002-seed42-1")
        sweep.terminate()
        self.assertEqual(sweep.wait(PATIENCE), 128 + signal.SIGTERM)
        until(lambda: not family(sweep.pid))


class StoppingTest(SweepCase):
    def test_a_failed_point_is_recorded_and_the_rest_go_on(self):
        sweep = self.launch(STUCK, "sweep.repeats=2", "sweep.warmup=0", "actors.count=1")
        self.await_sample("002-seed42-1")
        names = until(
            lambda: [pid for pid, name in family(sweep.pid).items() if name == "hogpen-actor-0"]
        )
        os.kill(names[0], signal.SIGKILL)
        self.assertEqual(sweep.wait(PATIENCE), 0)
        rows = self.rows()
        self.assertEqual(
            [(row["status"], row["samples"]) for row in rows],
            [("finished", "2"), ("failed", "1"), ("finished", "2")],
        )
        self.assertIn("SIGKILL", rows[1]["reason"])
        before = self.points()
        self.sweep(STUCK, "sweep.repeats=2", "sweep.warmup=0", "actors.count=1")
        self.assertEqual(self.points(), before)

    def test_samples_that_found_no_room_are_taken_again(self):
        text = "task: learn\nenv: catch\nstop.steps: 300\nsweep: {seed: [1, 2], warmup: 0}\n"
        done = self.hogpen(
            *self.arguments(text),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        )
        self.assertEqual(done.returncode, 1)
        self.assertEqual(["File too large" in row["reason"] for row in self.rows()], [True] * 2)
        self.sweep(text)
        self.assertEqual(
            [(r["status"], r["samples"]) for r in self.rows()], [("finished", "3")] * 2
        )

    def test_a_sample_that_a_signal_reached_before_its_sweep_is_taken_again(self):
        text = BASE + "  stop.steps: [1e12]\n"
        sweep = self.launch(text, *ONCE)
        self.await_sample("001-seed42-1")
        learner = Path(f"/proc/{sweep.pid}/task/{sweep.pid}/children").read_text()
        os.kill(int(learner), signal.SIGTERM)
        self.assertEqual(sweep.wait(PATIENCE), 1)
        self.assertEqual(self.rows()[0]["reason"], "interrupted by SIGTERM")
        self.launch(text, *ONCE)
        until(lambda: self.rows()[0]["status"] == "pending")

    def test_ctrl_c_keeps_what_was_finished_and_a_busy_folder_is_refused(self):
        sweep = self.launch(STUCK, *ONCE)
        self.await_sample("002-seed42-1")
        self.assertIn("another sweep is running", self.sweep(STUCK, *ONCE, status=2).stderr)
        os.killpg(sweep.pid, signal.SIGINT)
        self.assertEqual(sweep.wait(PATIENCE), 130)
        self.assertIn("interrupted", sweep.stdout.read())
        self.assertEqual([row["status"] for row in self.rows()], ["finished", "pending", "pending"])
        until(lambda: not family(sweep.pid))

    def test_a_killed_sweep_resumes_without_redoing_or_losing_a_sample(self):
        text = BASE + "  points: [{}, {stop: {steps: none, seconds: 1}}]\n  warmup: 0\n"
        sweep = self.launch(text)
        self.await_sample("002-seed42-1")
        sweep.kill()
        until(lambda: not family(sweep.pid))
        before = [point["samples"] for point in self.points()]
        self.assertIn(len(before[0]), (1, 2))
        self.assertIn("resuming", self.sweep(text).stdout)
        for point, kept in zip(self.points(), before, strict=True):
            self.assertEqual(point["samples"][: len(kept)], kept)
            self.assertEqual([sample["repeat"] for sample in point["samples"]], [0, 1, 2])

    def test_a_different_sweep_or_a_damaged_file_is_refused(self):
        text = BASE + "  actors.count: [1]\n"
        self.sweep(text, *ONCE)
        before = self.points()
        self.assertIn("a different sweep", self.sweep(text, *ONCE, "seed=1", status=2).stderr)
        self.assertEqual(self.points(), before)
        stored = self.scratch / "out/sweep.json"
        sound = json.loads(stored.read_text())
        for repeats in (2**32 + 1, 1e71):
            stored.write_text(json.dumps({**sound, "repeats": repeats}))
            self.assertIn(f"{repeats} is out of range", self.sweep(text, *ONCE, status=2).stderr)
        stored.write_text('{"format": 1}')
        self.assertIn("sweep.json is damaged", self.sweep(text, *ONCE, status=2).stderr)


class SectionTest(SweepCase):
    def test_mistakes_are_refused_with_their_line(self):
        for section, message in (
            ("  actors.count: 2", "s.yaml:4: sweep.actors.count must be a list"),
            ("  actors.count: []", "s.yaml:4: sweep.actors.count lists no values"),
            ("  actors.count: [1, 0]", "s.yaml:4: sweep.actors.count must be a whole number"),
            ("  seed: [1, 1]", "s.yaml:4: sweep.seed lists 1 twice"),
            ("  repaets: 2", 's.yaml:4: unknown key "sweep.repaets"; did you mean "repeats"?'),
            ("  points:\n  - {engin: torch}", 's.yaml:5: unknown key "engin"'),
            ("  points:\n  - name: a\n  - name: a", 's.yaml:6: two points are named "a"'),
            ("  seed: [1]\n  points: [{seed: 2}]", "s.yaml:5: seed is set by this point and by"),
            ("  seed: [1, 2, 3]\n  max_points: 2", "s.yaml:3: this sweep has 3 points"),
            ("  actors.layout: [streams]", "no point of this sweep can run"),
        ):
            with self.subTest(section):
                self.assertIn(message, self.sweep(BASE + section, status=2).stderr)
                self.assertFalse((self.scratch / "out").exists())

    def test_an_override_fixes_a_swept_key(self):
        self.sweep(BASE + "  actors.count: [1, 2]\n  seed: [1, 2]\n", *ONCE, "actors.count=3")
        self.assertEqual([point["actors"] for point in self.points()], [3, 3])

    def test_check_prints_each_shipped_sweep_so_that_it_reads_back(self):
        shipped = sorted((CONFIGS / "sweeps").glob("*.yaml"))
        self.assertTrue(shipped)
        for path in shipped:
            with self.subTest(path.name):
                on_cpu = ("device=cpu", "precision=float32", "learn.precision=float32")
                first = self.hogpen("check", path, *on_cpu)
                self.assertIn("\nsweep:\n", first.stdout, first.stderr)
                (self.scratch / "again.yaml").write_text(first.stdout)
                second = self.hogpen("check", "again.yaml")
                self.assertEqual(
                    second.stdout.partition("\nformat:")[2], first.stdout.partition("\nformat:")[2]
                )

    def test_run_ignores_the_section(self):
        run = self.run_to_end("sweeps/processes_vs_threads.yaml", "stop.steps=7")
        self.assertEqual(run.result()["steps"], 7)


if __name__ == "__main__":
    command.main()
