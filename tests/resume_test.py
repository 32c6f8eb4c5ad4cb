"""Checkpoints, --resume and TensorBoard, read with the real packages."""

import fcntl
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests import command
from tests.command import until

NO_GOAL = ("stop.mean_return=none", "actors.count=2", "eval.final_episodes=5")
ENDLESS = (*NO_GOAL, "stop.steps=1e15", "report_seconds=0.02")


def metadata(path):
    with safe_open(path, "np") as file:
        return file.metadata()


def scalars(folder, tag):
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    return [(point.step, point.value) for point in events.Scalars(tag)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class ResumeTest(command.CommandTest):
    def train(self, steps, *overrides):
        return self.run_to_end("cartpole.yaml", *NO_GOAL, f"stop.steps={steps}", *overrides)

    def resume(self, run, *overrides):
        return self.start("cartpole.yaml", *overrides, "--resume", folder=run.folder)

    def test_a_killed_run_goes_on_with_its_schedules(self):
        settings = (
            *ENDLESS,
            "learn={decay_steps: 1e9, epsilon: {start: 1, end: 0, steps: 1e9}}",
            "checkpoint.seconds=0.2",
        )
        first = self.start("cartpole.yaml", *settings)
        until(lambda: first.checkpoints() and first.metrics()[-1]["steps"] > first.saved_steps())
        first.close()
        saved = first.saved_steps()

        second = self.resume(first, *settings)
        until(lambda: second.checkpoints() and second.saved_steps() > saved)
        second.process.send_signal(signal.SIGTERM)
        self.assertIn(f"resuming at step {saved},", second.finish(143).out)
        self.assertEqual(second.result()["resumes"], 1)
        self.assertEqual(second.saved_steps(), second.result()["steps"])

        lines = second.metrics()
        for field in ("steps", "seconds", "updates"):
            self.assertEqual([line[field] for line in lines], sorted(line[field] for line in lines))
        epsilons = scalars(first.folder, "train/epsilon")
        self.assertEqual([step for step, _ in epsilons], [line["steps"] for line in lines])
        for step, value in epsilons:
            self.assertAlmostEqual(value, 1 - step / 1e9, places=6)

    def test_actors_take_their_schedules_from_the_resumed_step(self):
        for update in ("hogwild", "lockstep"):
            with self.subTest(update):
                settings = (f"learn.update={update}", "learn.decay_steps=404000")
                run = self.train(400_000, *settings)
                before, updates = (
                    load_file(run.folder / "model.safetensors"),
                    run.result()["updates"],
                )
                again = self.resume(run, *NO_GOAL, *settings, "stop.steps=404000").finish()
                self.assertGreater(again.result()["updates"], updates + 10)
                # A hundredth of the rate is left: all of them move less than one at the full rate.
                after = load_file(run.folder / "model.safetensors")
                moved = max(np.abs(after[k] - before[k]).max() for k in before if "/" not in k)
                self.assertTrue(0 < moved < 1e-3, moved)

    def test_weights_optimizer_and_target_network_come_back_whole(self):
        settings = ("learn.target_every=3000", "learn.update=lockstep")
        run = self.train(5000, *settings)
        (path,) = run.checkpoints()
        before, state = load_file(path), json.loads(metadata(path)["hogpen_checkpoint"])
        self.assertEqual(
            {name.rpartition("/")[0] for name in before},
            {"", "target", "adam/first_moment", "adam/second_moment"},
        )
        self.assertFalse(np.array_equal(before["0.weight"], before["target/0.weight"]))
        self.assertEqual(state["optimizer_steps"], run.result()["updates"])

        # No steps are left, so the new checkpoint holds just what was restored.
        self.resume(run, *NO_GOAL, *settings, "stop.steps=5000", "engine=torch").finish()
        self.assertEqual(run.result()["resumes"], 1)
        np.testing.assert_equal(load_file(path), before)
        after = json.loads(metadata(path)["hogpen_checkpoint"])
        self.assertEqual(after | {"seconds": 0}, state | {"seconds": 0})

    def test_steps_stay_exact_when_the_actors_change(self):
        run = self.train(1001)
        for steps, change in (
            (3003, "actors={count: 3, layout: server}"),
            (5005, "actors={count: 1, layout: threads}"),
            (7007, "learn.update=lockstep"),
        ):
            again = self.resume(run, *NO_GOAL, f"stop.steps={steps}", change).finish()
            self.assertIn(f"stop.steps from {steps - 2002} to {steps}", again.out)
            self.assertEqual(sum(actor["steps"] for actor in again.result()["actors"]), steps)
        earlier = json.loads((run.folder / "earlier/1/result.json").read_text())
        self.assertEqual(earlier["steps"], 1001)
        self.assertEqual(len(run.checkpoints()), 3)
        self.assertEqual(run.saved_steps(), 7007)

    def test_what_cannot_be_restored_is_said(self):
        run = self.train(1000)
        changes = ("learn.optimizer=rmsprop", "learn.target_every=500", "stop.steps=2000")
        said = self.resume(run, *NO_GOAL, *changes).finish().out
        for words in ("episodes start anew", "rmsprop starts afresh", "no target network"):
            self.assertIn(words, said)

    def test_a_damaged_checkpoint_is_passed_over_and_kept(self):
        def flipped(data, at):
            return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

        for name, damage in {
            "cut short": lambda data: data[: len(data) // 2],
            "not a safetensors": lambda data: b"",
            "checksum": lambda data: flipped(data, len(data) - 9),
            "does not match": lambda data: flipped(data, data.index(b'steps\\":') + 8),
        }.items():
            with self.subTest(name):
                run = self.train(1024, "learn.update=lockstep")
                self.resume(run, *NO_GOAL, "stop.steps=4096", "learn.update=lockstep").finish()
                newest = run.checkpoints()[-1]
                newest.write_bytes(damage(newest.read_bytes()))
                said = self.resume(run, *NO_GOAL, "stop.steps=2000").finish().out
                self.assertIn(name, said)
                self.assertIn("resuming at step 1024,", said)
                self.assertTrue((run.folder / "earlier/2" / newest.name).exists())
                self.assertEqual([line["steps"] for line in run.metrics()], [1024, 2000])

    def test_a_refused_folder_is_left_as_it_was(self):
        run = self.train(1000)
        same = (*NO_GOAL, "stop.steps=1000")
        before = contents(run.folder)
        for arguments, status, words in (
            (same, 2, "or add --resume"),
            ((*same, "--resume"), 0, "has finished already"),
            ((*same, "--resume", "env=catch", "model=small_conv"), 2, "with env cartpole"),
            ((*same, "--resume", "model=[linear: 8]"), 2, "but the model's is 8x4"),
            ((*same, "--resume", "learn.algorithm=actor_critic"), 2, "learn.algorithm"),
        ):
            with self.subTest(words):
                refused = self.start("cartpole.yaml", *arguments, folder=run.folder).finish(status)
                self.assertIn(words, refused.out + refused.err)
                self.assertEqual(contents(run.folder), before)
        run.checkpoints()[0].write_bytes(b"junk")
        self.assertIn("no checkpoint is sound", self.resume(run, *NO_GOAL).finish(2).err)
        run.checkpoints()[0].unlink()
        self.assertIn("start from weights=", self.resume(run, *NO_GOAL).finish(2).err)

    def test_resume_starts_a_new_run_and_finds_its_folder_from_its_config(self):
        run = self.train(1000, "--resume")
        done = self.hogpen("run", run.folder / "config.yaml", "stop.steps=2000", "--resume")
        self.assertEqual((done.returncode, run.result()["steps"]), (0, 2000))
        lost = self.hogpen("run", command.CONFIGS / "cartpole.yaml", "--resume")
        self.assertIn("--resume needs the run's folder", lost.stderr)
        self.assertIn("only task learn", self.start("backprop.yaml", "--resume").finish(2).err)

    def test_edits_to_the_runs_own_config_count_as_changes(self):
        run = self.train(1000)
        config = run.folder / "config.yaml"
        config.write_text(config.read_text().replace("  steps: 1000\n", "  steps: 2000\n"))
        done = self.hogpen("run", config, "--resume")
        self.assertIn("stop.steps from 1000 to 2000", done.stdout)
        self.assertEqual(run.result()["steps"], 2000)
        config.write_text(config.read_text().replace("q_lambda", "actor_critic"))
        self.assertIn("learn.algorithm", self.hogpen("run", config, "--resume").stderr)

    def test_edits_to_the_runs_own_config_are_kept_when_another_file_resumes_it(self):
        run = self.train(1000)
        config = run.folder / "config.yaml"
        edited = "# To try next.\n" + config.read_text()
        config.write_text(edited)
        self.resume(run, *NO_GOAL, "stop.steps=2000").finish()
        self.assertEqual((run.folder / "earlier/1/config.edited.yaml").read_text(), edited)

    def test_a_folder_without_a_copy_of_its_settings_resumes(self):
        run = self.train(1000)
        (run.folder / ".launched.yaml").unlink()
        done = self.hogpen("run", run.folder / "config.yaml", "stop.steps=2000", "--resume")
        self.assertIn("stop.steps from 1000 to 2000", done.stdout)

    def test_steps_that_no_checkpoint_has_are_pointed_out(self):
        run = self.train(1000)
        self.resume(run, *NO_GOAL, "stop.steps=2000", "checkpoint.keep=0").finish()
        again = self.resume(run, *NO_GOAL, "stop.steps=3000").finish()
        self.assertIn("went on to step 2000 without a checkpoint", again.out)

    def test_a_damaged_line_of_the_metrics_takes_no_others_with_it(self):
        run = self.train(1000)
        lines = run.metrics()
        file = run.folder / "metrics.jsonl"
        file.write_text("junk\n" + file.read_text())
        self.resume(run, *NO_GOAL, "stop.steps=2000").finish()
        self.assertEqual(run.metrics()[: len(lines)], lines)
        self.assertEqual((run.folder / "earlier/1/metrics.jsonl").read_text(), "junk\n")

    def test_the_best_evaluation_keeps_its_weights_across_launches(self):
        run = self.train(60_000, "learn.update=lockstep")
        scores = [each["mean_return"] for line in run.metrics() for each in line["evals"]]
        best = run.folder / "best.safetensors"
        scores.append(run.result()["eval"]["periodic_return"])
        self.assertEqual(len(scalars(run.folder, "return/eval")), len(scores))
        self.assertEqual(float(metadata(best)["mean_return"]), max(scores))
        before = best.read_bytes()
        ruinous = ("learn.update=lockstep", "learn.learning_rate=100")
        self.resume(run, *NO_GOAL, *ruinous, "stop.steps=80000").finish()
        self.assertLess(run.result()["eval"]["mean_return"], max(scores))
        self.assertEqual(best.read_bytes(), before)
        # Shorter games are another measure.
        self.resume(run, *NO_GOAL, "stop.steps=90000", "eval.max_steps=1").finish()
        self.assertEqual(float(metadata(best)["mean_return"]), 1)

    def test_a_second_run_in_the_same_folder_is_refused(self):
        run = self.start("cartpole.yaml", *ENDLESS).under_way()
        second = self.hogpen("run", command.CONFIGS / "cartpole.yaml", "--out", run.folder)
        self.assertEqual(second.returncode, 2)
        self.assertIn("another run is running", second.stderr)
        # A network file system tells other hosts of a lock on a file, but not of one on a folder.
        with (run.folder / ".lock").open("a") as file, self.assertRaises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        run.process.send_signal(signal.SIGINT)
        self.assertEqual(run.finish(130).result()["resumes"], 0)

    def test_a_resumed_run_waits_for_the_lock_of_one_that_is_ending(self):
        run = self.run_to_end("cartpole.yaml", *NO_GOAL, "stop.steps=1000")
        with (run.folder / ".lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            lingering = subprocess.Popen(["sleep", "3"], stdin=file)
        with lingering:
            second = self.resume(run, *NO_GOAL, "stop.steps=2000").finish()
        self.assertIn("waiting for the run in", second.err)
        self.assertEqual(run.result()["steps"], 2000)

    def test_a_resume_leaves_alone_a_run_that_finishes_while_it_waits(self):
        run = self.start("cartpole.yaml", *ENDLESS, "stop.seconds=2").under_way()
        second = self.resume(run, *ENDLESS, "stop.seconds=2").finish()
        self.assertIn("has finished already", second.out)
        self.assertEqual(run.finish().result()["resumes"], 0)

    def test_a_full_disk_is_named_and_damages_nothing(self):
        run = self.train(1000)
        (checkpoint,) = run.checkpoints()
        sound = checkpoint.read_bytes()

        def leave_little_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(sound) // 2,) * 2)

        # First a checkpoint does not fit, then a line of the metrics.
        for cadence, name in (
            ("checkpoint.seconds=0.01", "step-"),
            ("report_seconds=0.01", "metr"),
        ):
            settings = (*ENDLESS, cadence, "--resume")
            full = self.start(
                "cartpole.yaml", *settings, folder=run.folder, preexec_fn=leave_little_room
            )
            self.assertRegex(full.finish(1).err, f"cannot write .*{name}.*: File too large")
            self.assertEqual(contents(checkpoint.parent), {checkpoint: sound})
            self.assertTrue((run.folder / "metrics.jsonl").read_text().endswith("}\n"))
        self.assertEqual(self.resume(run, *NO_GOAL, "stop.steps=2000").finish().saved_steps(), 2000)

    def test_a_folder_that_cannot_be_written_is_refused_at_once(self):
        # Not even root can write there.
        refused = self.start("cartpole.yaml", folder=Path("/proc/self/run")).finish(2)
        self.assertIn("cannot write to the folder /proc/self/run", refused.err)

    def test_a_closed_output_pipe_does_not_end_the_run(self):
        reader, writer = os.pipe()
        os.close(reader)
        settings = (*NO_GOAL, "stop.steps=50000", "report_seconds=0.01")
        run = self.start("cartpole.yaml", *settings, stdout=writer, stderr=subprocess.STDOUT)
        os.close(writer)
        self.assertEqual(run.finish().result()["status"], "finished")


if __name__ == "__main__":
    command.main()
