"""One batch over all actors: the same learning anywhere, and normalisers that last."""

import itertools
import json

import torch
from safetensors import safe_open
from safetensors.torch import load_file

from tests import command

SETTINGS = (
    "learn={update: sync, total_envs: 7, rollout: 20, minibatches: 3, epochs: 2}",
    "eval={every: 300, episodes: 2, final_episodes: 2}",
    # Four batches, and most of a fifth.
    "stop={steps: 699, mean_return: none}",
)
CASES = (
    ("pendulum.yaml",),
    ("cartpole.yaml", "learn={algorithm: actor_critic, normalize: {advantages: true}}"),
    ("catch.yaml", "learn={target_every: 200, optimizer_eps: 1e-4}"),
)


def weights(run):
    return load_file(run.folder / "model.safetensors")


class SyncTest(command.CommandTest):
    # tests/gpu runs the same cases with others.
    PLACES = (
        *(
            (f"actors={{layout: {layout}, count: {count}}}",)
            for layout, count in itertools.product(("processes", "threads", "server"), (1, 3, 5))
        ),
        ("actors={layout: async, count: 7}",),
        ("actors={layout: server, count: 2}", "engine=torch"),
    )

    def test_layouts_and_actor_counts_learn_the_same(self):
        for config, *case in CASES:
            one = self.run_to_end(config, *SETTINGS, *case, "actors.count=1")
            other = self.run_to_end(config, *SETTINGS, *case, "actors.count=1", "stop.steps=559")
            with self.assertRaises(AssertionError):
                torch.testing.assert_close(weights(other), weights(one), rtol=0, atol=5e-4)
            for place in self.PLACES:
                with self.subTest(config=config, place=place):
                    run = self.run_to_end(config, *SETTINGS, *case, *place)
                    torch.testing.assert_close(weights(run), weights(one), rtol=0, atol=2e-5)
                    for field in ("steps", "episodes", "updates", "policy_lag"):
                        self.assertEqual(run.result()[field], one.result()[field])
                    self.assertEqual((run.result()["steps"], run.result()["updates"]), (699, 24))


class RepeatTest(command.CommandTest):
    def test_a_run_to_a_goal_repeats_bit_for_bit_in_every_layout(self):
        # A server always splits a minibatch, and so rounds otherwise.
        for update, layouts in (
            ("sync", ("processes", "async", "threads")),
            ("sync", ("server", "server")),
            ("lockstep", ("processes", "async", "server")),
        ):
            settings = (
                f"learn={{algorithm: ppo, update: {update}, total_envs: 6, rollout: 32}}",
                "actors.count=3",
            )
            runs = [
                self.run_to_end(
                    "pendulum.yaml",
                    *settings,
                    "env=cartpole",
                    "eval.every=1000",
                    "stop.mean_return=100",
                    f"actors.layout={layout}",
                )
                for layout in layouts
            ]
            for run in runs:
                self.assertEqual(run.weights(), runs[0].weights())
                self.assertEqual(run.result()["reason"], "stop.mean_return")
                for field in ("steps", "eval", "updates"):
                    self.assertEqual(run.result()[field], runs[0].result()[field])

    def test_the_first_minibatch_of_every_batch_has_a_ratio_of_one(self):
        # Most actions are clipped, and the normaliser moves after each batch.
        settings = ("learn={epochs: 1, minibatches: 1, log_std: 1, clip: 1e-4}", "actors.count=2")
        run = self.run_to_end("pendulum.yaml", *SETTINGS, *settings, "report_seconds=1000")
        stats = run.metrics()[-1]["stats"]
        self.assertEqual((stats["approx_kl"], stats["clip_fraction"]), (0, 0))


class NormalizerTest(command.CommandTest):
    def counts(self, run):
        with safe_open(run.folder / "model.safetensors", "pt") as saved:
            normalizers = json.loads(saved.metadata()["hogpen_normalizers"])
        return normalizers["observations"]["count"], normalizers["returns"]["count"]

    def test_all_actors_share_them_in_every_update_mode(self):
        for update in ("sync", "hogwild", "learner", "lockstep"):
            with self.subTest(update):
                run = self.run_to_end(
                    "pendulum.yaml",
                    *SETTINGS,
                    f"learn={{update: {update}, total_envs: 6}}",
                    "actors.count=3",
                    "stop.steps=2400",
                )
                # Three batches of 120 observations, and one of returns, only set limits.
                # Where actors do not wait for each other, each may add or save one such of its 40.
                slack = 0 if update in ("sync", "lockstep") else 3 * 40
                for count, wanted in zip(self.counts(run), (2400 - 360, 2400 - 120), strict=True):
                    self.assertAlmostEqual(count, wanted, delta=slack)
                    self.assertEqual(count % 40, 0)
                saved = weights(run)
                # The first two values are a cosine and a sine.
                squares = saved["normalizer/mean"] ** 2 + saved["normalizer/deviation"] ** 2
                self.assertAlmostEqual(float(squares[:2].sum()), 1, 5)

    def test_they_go_with_a_resume_with_weights_and_with_a_model_file(self):
        first = self.run_to_end("pendulum.yaml", *SETTINGS, "stop.steps=560")
        saved = self.scratch / "first.safetensors"
        saved.write_bytes(first.weights())
        for start in (f"weights={saved}", f"model={{file: {saved}}}"):
            with self.subTest(start):
                run = self.run_to_end("pendulum.yaml", *SETTINGS, "stop.steps=1", start)
                torch.testing.assert_close(weights(run), weights(first), rtol=0, atol=0)
                self.assertEqual(
                    run.result()["eval"]["mean_return"], first.result()["eval"]["mean_return"]
                )
                raw = self.start("pendulum.yaml", start, "learn.normalize.observations=false")
                self.assertIn("needs learn.normalize.observations=true", raw.finish(2).err)
        again = self.start(
            "pendulum.yaml", *SETTINGS, "stop.steps=700", "--resume", folder=first.folder
        )
        self.assertEqual(self.counts(again.finish()), (700 - 280, 700 - 140))


if __name__ == "__main__":
    command.main()
