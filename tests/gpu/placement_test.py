"""Replay, several agents and ranks with the batch on the GPU, against the same on a CPU."""

import torch

from tests import command
from tests.algorithms.sync_test import weights
from tests.gpu.presence import GpuCase
from tests.ranks import RanksCase

BRIEF = (
    "learn={optimizer_eps: 1e-3, precision: float32}",
    "eval={every: none, final_episodes: 2, max_steps: 30}",
    "stop.mean_return=none",
    "report_seconds=1000",
)
REPLAY = (
    "learn={total_envs: 3, replay: {size: 90, batch: 12, start: 60, updates_per_step: 0.25}}",
    "stop.steps=150",
)
ROLLOUTS = (
    "learn={update: sync, total_envs: 6, rollout: 12, minibatches: 2, epochs: 2}",
    "stop.steps=600",
)
MLP, GRU = "model=[linear: 8, tanh]", "model=[gru: 8]"


def game(name):
    return f"env=pettingzoo:games:{name}", "gym.path=tests/gym"


class PlacementTest(GpuCase, RanksCase):
    def assert_alike(self, gpu, cpu):
        self.assertIn("on the GPU", gpu.result()["path"]["batch"])
        self.assertGreater(cpu.result()["updates"], 0)
        for field in ("steps", "episodes", "updates"):
            self.assertEqual(gpu.result()[field], cpu.result()[field], field)
        torch.testing.assert_close(weights(gpu), weights(cpu), rtol=0, atol=5e-5)

    def compare(self, *settings, place="auto"):
        file = self.scratch / "bare.yaml"
        file.write_text("task: learn")
        gpu, cpu = (
            self.start(file, *BRIEF, *settings, "actors.count=1", *where)
            for where in (("device=cuda", f"learn.env_device={place}"), ("device=cpu",))
        )
        self.assert_alike(gpu.finish(), cpu.finish())

    def test_a_replay_with_the_environments_on_either_side(self):
        for case in (
            ("env=cartpole", MLP, "learn={algorithm: dqn, replay: {priority: 0.6, n_step: 3}}"),
            ("env=cartpole", GRU, "learn={algorithm: dqn, sequence: 4, replay: {burn_in: 2}}"),
            ("env=pendulum", MLP, "learn.algorithm=sac"),
            ("env=pendulum", MLP, "learn={algorithm: td3, optimizer: muon}"),
        ):
            with self.subTest(case):
                self.compare(*REPLAY, *case, place="cpu")
                # On the host an action is chosen before the last step's updates, and on the GPU
                # after them. So here all updates come last. The normaliser is a step behind there.
                last = "learn.replay={start: 147, updates_per_step: 2}"
                raw = "learn.normalize.observations=false"
                self.compare(*REPLAY, *case, last, raw, place="cuda")

    def test_a_replay_is_saved_whole_however_often_it_is_copied_on_the_way(self):
        file = self.scratch / "bare.yaml"
        file.write_text("task: learn")
        dqn = "learn={algorithm: dqn, replay: {priority: 0.6, n_step: 3}}"
        settings = (*BRIEF, *REPLAY, "env=cartpole", MLP, dqn, "device=cuda", "actors.count=1")
        for place in ("cpu", "cuda"):
            with self.subTest(place):
                seldom, often = (
                    self.start(file, *settings, f"learn.env_device={place}", every).finish()
                    for every in ("checkpoint.seconds=none", "checkpoint.seconds=0.01")
                )
                saved = [
                    (run.folder / "checkpoints/replay.bin").read_bytes() for run in (seldom, often)
                ]
                self.assertGreater(len(saved[0]), 4096 + 90 * 24)
                self.assertEqual(saved[0], saved[1])

    def test_several_agents(self):
        for case in ((*game("Shifts"), MLP), (*game("Nim"), GRU, "learn.sequence=4")):
            with self.subTest(case):
                self.compare("learn.algorithm=ppo", *ROLLOUTS, *case)

    def test_self_play(self):
        for case in (("learn.algorithm=ppo", *ROLLOUTS), ("learn.algorithm=dqn", *REPLAY)):
            with self.subTest(case):
                self.compare(*game("Nim"), MLP, "learn.self_play.enabled=true", *case)

    def test_two_ranks_on_one_card_sum_their_gradients_over_gloo(self):
        settings = (*BRIEF, *ROLLOUTS, MLP, "stop.steps=576")
        cpu = self.run_to_end("pendulum.yaml", *settings, "device=cpu")
        ranks = self.ranks(2, *settings, "device=cuda", config="pendulum.yaml")
        first = self.finish(ranks)
        self.assert_agree(ranks)
        self.assert_alike(first, cpu)
        if torch.cuda.device_count() < 2:
            self.assertEqual(first.result()["averaging"]["carrier"], "Gloo")


if __name__ == "__main__":
    command.main()
