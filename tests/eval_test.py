"""`hogpen eval` on real runs."""

import json
import os
import shutil
import signal
import statistics
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence
from safetensors.numpy import load_file, save_file

from tests import command

PLUGINS = Path("tests/plugins").absolute()
SHORT = ("actors.count=1", "learn.update=lockstep", "stop.steps=3000", "--no-report")


def frames_of(path):
    """Each frame's pixels, and its time in milliseconds."""
    with Image.open(path) as gif:
        assert (gif.format, gif.info["loop"]) == ("GIF", 0)
        frames = [
            (np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(gif)
        ]
    return tuple(zip(*frames, strict=True))


class EvalTest(command.CommandTest):
    def trained(self, *overrides, config="cartpole.yaml"):
        return self.run_to_end(config, *overrides, *SHORT).folder

    def counter(self, options, library="libcounter.so"):
        env = f"env=plugin:{PLUGINS / library}"
        return self.trained(
            env, f"plugin.options={options}", "model=[flatten]", "stop.mean_return=none"
        )

    def scores(self, *arguments):
        done = self.hogpen("eval", *arguments, "--json")
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def refused(self, *arguments, status=2, **options):
        done = self.hogpen("eval", *arguments, **options)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        return done.stderr

    def test_it_repeats_the_final_evaluation_and_changes_nothing(self):
        for engine in ("fused", "torch"):
            run = self.trained(f"engine={engine}", "eval.final_episodes=47")
            before = {path: path.stat().st_mtime_ns for path in (run, *run.rglob("*"))}
            scores = self.scores(run)
            final = json.loads((run / "result.json").read_text())["eval"]
            self.assertEqual((scores["episodes"], scores["engine"]), (47, engine))
            self.assertEqual(scores["mean_return"], final["mean_return"])
            self.assertEqual(
                {path: path.stat().st_mtime_ns for path in (run, *run.rglob("*"))}, before
            )

    def test_several_workers_play_the_same_episodes(self):
        settings = ("env=gym:CartPole-v1", "model=[gru: 8]", "stop.mean_return=none")
        episodes = "eval={episodes: 3, final_episodes: 200, max_steps: 60, workers: 3}"
        run = self.trained(*settings, episodes)
        one, three = (self.scores(run, f"eval.workers={count}") for count in (1, 3))
        self.assertGreater(len(set(one["returns"])), 1)
        self.assertEqual(three, one)
        self.assertEqual(one["notes"], [])
        final = json.loads((run / "result.json").read_text())["eval"]
        for field in ("mean_return", "cut_short"):
            self.assertEqual(final[field], one[field])

    def test_flags_choose_the_episodes_and_the_figures_sum_them_up(self):
        run = self.trained()
        scores = self.scores(run)
        returns = scores["returns"]
        self.assertGreater(len(set(returns)), 1)
        self.assertAlmostEqual(scores["std_return"], statistics.pstdev(returns))
        self.assertEqual((scores["min_return"], scores["max_return"]), (min(returns), max(returns)))
        text = self.hogpen("eval", run).stdout
        self.assertIn(f"mean {statistics.mean(returns):g}, standard deviation", text)
        self.assertIn(f"min {min(returns):g}, max {max(returns):g}", text)
        self.assertEqual(self.scores(run, "--episodes", "7")["returns"], returns[:7])
        self.assertEqual(self.scores(run, "eval.episodes=3")["episodes"], 3)
        self.assertNotEqual(self.scores(run, "--seed", "1")["returns"], returns)
        self.assertEqual(self.scores(run, "eval.max_steps=4")["max_return"], 4)

    def test_it_finds_the_weights_that_are_asked_for(self):
        run = self.counter("terminate")
        shutil.rmtree(run / "checkpoints", ignore_errors=True)
        (run / "best.safetensors").unlink(missing_ok=True)
        model = load_file(run / "model.safetensors")

        def always(action, path):
            tensors = {name: np.zeros_like(values) for name, values in model.items()}
            tensors["1.bias"][action] = 1
            path.parent.mkdir(exist_ok=True)
            save_file({**tensors, "more": np.ones(1, np.float32)}, path)
            return path

        # Each of the five steps earns its action's number on top.
        base = self.scores(run, "--weights", always(0, self.scratch / "w"))["mean_return"]
        self.assertIn("leave out --best", self.refused(run, "--best"))
        always(1, run / "best.safetensors")
        self.assertAlmostEqual(self.scores(run, "--best")["mean_return"], base + 5)
        (run / "model.safetensors").unlink()
        self.assertIn("no model.safetensors and no checkpoint", self.refused(run))
        always(2, run / f"checkpoints/step-{100:016}.safetensors")
        always(1, run / f"checkpoints/step-{99:016}.safetensors")
        always(1, run / f"checkpoints/step-{101:016}.safetensors.partial")
        scores = self.scores(run)
        self.assertAlmostEqual(scores["mean_return"], base + 10)
        self.assertIn("newest checkpoint", scores["notes"][0])

    def test_the_runs_own_checkpoint_and_best_weights_play(self):
        run = self.trained()
        final = self.scores(run)
        self.assertEqual(self.scores(run, "--best")["returns"], final["returns"])
        (run / "model.safetensors").unlink()
        self.assertEqual(self.scores(run)["returns"], final["returns"])

    def test_a_run_from_a_large_gpu_machine_plays_without_one(self):
        run = self.trained()
        expected = self.scores(run)["returns"]
        elsewhere = (
            "device: cuda:3\nprecision: bfloat16\nengine: fused\n"
            "actors: {layout: streams, count: 1024, groups: 8}\n"
            "learn: {algorithm: q_lambda, envs: 4096, rollout: 4096}\ntask: learn\nenv: cartpole\n"
            "model: [linear: 64, layer_norm, relu, linear: 64, layer_norm, relu]\n"
        )
        (run / "config.yaml").write_text(elsewhere)
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        scores = json.loads(self.hogpen("eval", run, "--json", env=hidden).stdout)
        self.assertEqual((scores["device"], scores["returns"]), ("cpu", expected))
        self.assertIn("the run used cuda:3", scores["notes"][0])
        self.assertEqual(self.scores(run, "device=cpu")["notes"], [])
        self.assertIn("needs a GPU", self.refused(run, "device=cuda", env=hidden))

    def test_misuse_is_explained(self):
        run = self.trained()
        self.assertIn("there is no absent/config.yaml", self.refused("absent"))
        self.assertIn("only task learn", self.refused(run, "task=backprop"))
        self.assertIn("does not fit the run's model", self.refused(run, "model=[linear: 3]"))
        self.assertIn("absent", self.refused(run, "--weights", "absent"))
        self.assertIn("config.yaml", self.refused(run, "--weights", run / "config.yaml"))
        self.assertIn("excludes", self.refused(run, "--best", "--weights", "w"))
        self.assertIn("final_episodes", self.refused(run, "--episodes", "0"))

    def test_a_gif_shows_the_episode_enlarged_and_at_its_pace(self):
        run = self.trained("eval.final_episodes=1", config="catch.yaml")
        scores = self.scores(run, "--gif", "a b.gif")
        self.assertEqual(scores["gif"]["return"], scores["returns"][0])
        pictures, times = frames_of(self.scratch / "a b.gif")
        self.assertEqual(times, (80,) * 23)
        for step, picture in enumerate(pictures):
            self.assertEqual(picture.shape, (480, 480, 3))
            rows, _ = np.nonzero((picture == (255, 170, 40)).all(axis=2))
            self.assertEqual((len(rows), rows.min()), (400, 20 * step))

        scores = self.scores(self.trained(), "--gif", "a b.gif")
        self.assertEqual(sum(frames_of(self.scratch / "a b.gif")[1]), 20 * scores["returns"][0])

    def test_an_mp4_has_every_step_at_the_episodes_pace(self):
        import av

        run = self.trained("eval.final_episodes=1", config="catch.yaml")
        scores = self.scores(run, "--video", "a.mp4")
        self.assertEqual((scores["video"]["steps"], scores["gif"]), (23, None))
        with av.open(self.scratch / "a.mp4") as video:
            pictures = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode()]
            self.assertAlmostEqual(video.duration / 1e6, 23 * 0.08, places=2)
        ball = [np.nonzero(abs(each - (255, 170, 40)).max(2) < 30)[0].mean() for each in pictures]
        np.testing.assert_allclose(ball, 20 * np.arange(23) + 9.5, atol=2)
        (self.scratch / "notes.mp4").write_text("mine")
        self.assertIn("is not an MP4", self.refused(run, "--video=notes.mp4"))
        self.assertIn("ends in .mp4 or .gif", self.refused(run, "--video=a.avi"))

    def test_sampled_actions_follow_the_policy_and_the_seed(self):
        run = self.trained(
            "learn.algorithm=actor_critic", "learn.init=orthogonal", "learn.learning_rate=0"
        )
        sampled = self.scores(run, "--sample", "--episodes=2000")
        # The first policy is all but uniform, and random play lasts 22.2 steps, give or take 11.8.
        self.assertAlmostEqual(sampled["mean_return"], 22.2, delta=1.2)
        self.assertEqual(self.scores(run, "--sample", "--episodes=2000"), sampled)
        self.assertNotEqual(self.scores(run)["returns"], sampled["returns"][:100])
        self.assertIn("no distribution", self.refused(self.trained(), "--sample"))

    def test_a_long_episode_is_thinned_evenly(self):
        run = self.counter("terminate")
        endless = ("plugin.options=endless", "--episodes=1")
        scores = self.scores(run, *endless, "eval.max_steps=4100", "--gif=long.gif")
        self.assertEqual(scores["gif"]["steps_per_frame"], 4)
        with Image.open(self.scratch / "long.gif") as gif:
            pixels = [
                frame.convert("RGB").getpixel((0, 0)) for frame in ImageSequence.Iterator(gif)
            ]
        self.assertEqual([low + 256 * high for low, high, _ in pixels], list(range(0, 4100, 4)))
        self.scores(run, *endless, "eval.max_steps=1", "--gif=short.gif")
        self.assertEqual(frames_of(self.scratch / "short.gif")[1], (30,))

    def test_an_image_observation_stands_in_for_a_picture(self):
        for channels in (1, 3):
            run = self.counter(f"spec {channels} 2 4 1 0.003921569 terminate", "libblind.so")
            self.scores(run, "--gif", "seen.gif")
            pictures, _ = frames_of(self.scratch / "seen.gif")
            self.assertEqual(pictures[0].shape, (240, 480, 3))
            corners = [list(picture[0, 0, : 4 - channels]) for picture in pictures]
            self.assertEqual(corners, [[step] * (4 - channels) for step in range(5)])

    def test_a_gif_that_cannot_be_made_loses_nothing(self):
        run = self.counter("terminate")
        weights = (run / "model.safetensors").read_bytes()
        for path in (run / "model.safetensors", run):
            self.assertIn("is not a GIF", self.refused(run, "--gif", path))
        self.assertEqual((run / "model.safetensors").read_bytes(), weights)
        self.assertIn("only GIF files, not .mp4", self.refused(run, "--gif", "x.mp4"))
        self.assertFalse((self.scratch / "x.mp4").exists())
        self.assertIn("cannot write absent/a.gif", self.refused(run, "--gif=absent/a.gif"))

        old = self.scratch / "old.gif"
        old.write_bytes(b"GIF89a")
        blind = f"env=plugin:{PLUGINS}/libblind.so"
        self.assertIn("cannot draw", self.refused(run, blind, "--gif", old))
        self.assertIn(
            "out of paint", self.refused(run, "plugin.options=no-paint", "--gif", old, status=1)
        )
        (self.scratch / "PIL.py").write_text("raise ImportError")
        for change in ({"HOGPEN_PYTHON": "absent"}, {"PYTHONPATH": str(self.scratch)}):
            error = self.refused(run, "--gif", old, status=1, env={**os.environ, **change})
            self.assertIn("pip install pillow", error)
        self.assertEqual(old.read_bytes(), b"GIF89a")

    def test_what_an_environment_prints_stays_out_of_the_json(self):
        done = self.hogpen("eval", self.counter("terminate chatter"), "--json")
        self.assertEqual(json.loads(done.stdout)["episodes"], 100)
        self.assertIn("chatter", done.stderr)

    def test_ctrl_c_stops_it(self):
        endless = ("plugin.options=endless announce", "eval.max_steps=1e15")
        with subprocess.Popen(
            [command.HOGPEN, "eval", self.counter("terminate"), *endless],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            self.assertEqual(process.stderr.readline(), "playing\n")
            process.send_signal(signal.SIGINT)
            out, _ = process.communicate(timeout=command.PATIENCE)
        self.assertEqual((process.returncode, out), (130, ""))


if __name__ == "__main__":
    command.main()
