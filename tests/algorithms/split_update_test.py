"""Updates that several actors share, against those that one actor takes alone."""

import os
import signal

import torch
from safetensors.torch import load_file

from tests import command

# Wide enough that the actors share its updates, and that its second layer leaves factors. Neither
# its rows nor its matrices are whole cache lines.
WIDE = "model=[linear: 203, layer_norm, tanh, linear: 190, tanh]"
COMMON = (
    "device=cpu",
    "learn={total_envs: 3, optimizer_eps: 1e-3, learning_rate: 1e-3, max_grad_norm: 0.1}",
    "eval={every: none, final_episodes: 1}",
    "report_seconds=1000",
)
REPLAY = ("learn.replay={start: 60, batch: 173, size: 500}", "stop.steps=72")
PRIORITIES = "learn.replay={priority: 0.6, n_step: 2}"
SAC = ("env=pendulum", "learn={algorithm: sac, schedule: constant}", WIDE, *REPLAY)
PPO = ("env=pendulum", "learn={rollout: 150, minibatches: 2, epochs: 3}", WIDE, "stop.steps=900")
RECURRENT = ("model=[linear: 200, tanh, gru: 60]", "learn={sequence: 40, replay: {burn_in: 2}}")


class SplitUpdateTest(command.CommandTest):
    def learn(self, *overrides):
        config = self.scratch / "run.yaml"
        config.write_text("task: learn\n")
        return self.start(config, *COMMON, *overrides)

    def check(self, settings, *places):
        def weights(run):
            return load_file(run.folder / "model.safetensors")

        start = self.learn(*settings, "actors.count=1", "stop.steps=1").finish()
        one = self.learn(*settings, "actors.count=1").finish()
        moved = [(each - weights(start)[name]).abs().max() for name, each in weights(one).items()]
        self.assertGreater(float(torch.stack(moved).median()), 2e-4)
        for place in places:
            with self.subTest(place):
                run = self.learn(*settings, *place.split()).finish()
                self.assertGreater(run.result()["time"]["update"], 0)
                self.assertEqual(run.result()["updates"], one.result()["updates"])
                torch.testing.assert_close(weights(run), weights(one), rtol=1e-5, atol=1e-5)
                stats = [each.metrics()[-1]["stats"] for each in (run, one)]
                torch.testing.assert_close(*stats, rtol=1e-3, atol=1e-5)

    def test_sac_with_more_actors_than_environments_and_on_either_engine(self):
        places = ("actors.count=2", "actors.count=7 actors.layout=async")
        self.check(SAC, *places, "actors.count=2 engine=torch")

    def test_td3_with_priorities_and_muon(self):
        own = "learn={algorithm: td3, optimizer: muon, tau: 0.3}"
        self.check((*SAC, own, PRIORITIES), "actors.count=5")

    def test_recurrent_dqn_with_fewer_sequences_than_actors(self):
        dqn = ("env=cartpole", "learn={algorithm: dqn, replay: {updates_per_step: 1}}")
        self.check((*dqn, *REPLAY, *RECURRENT, PRIORITIES), "actors.count=6")

    def test_ppo(self):
        self.check(PPO, "actors.count=2", "actors.count=3 actors.layout=threads")

    def test_a_seed_repeats_bit_for_bit_in_every_layout(self):
        runs = [
            self.learn(*SAC, PRIORITIES, f"actors={{count: 4, layout: {layout}}}").finish()
            for layout in ("processes", "threads", "async")
        ]
        self.assertEqual(len({run.weights() for run in runs}), 1)

    def test_actors_that_are_killed_are_replaced_and_the_pace_holds(self):
        endless = ("actors.count=4", "stop.steps=1e9", "report_seconds=0.05")
        run = self.learn(*SAC, PRIORITIES, *endless).under_way()
        # The first keeps the priorities, and has no environment.
        for killed, index in enumerate((0, 2)):
            steps = run.metrics()[-1]["steps"]
            command.until(lambda steps=steps: run.metrics()[-1]["steps"] > steps + 100)
            os.kill(run.actor(index), signal.SIGKILL)
            command.until(lambda killed=killed: len(run.restarts()) > killed)
        steps = run.metrics()[-1]["steps"]
        command.until(lambda: run.metrics()[-1]["steps"] > steps + 100)
        run.process.send_signal(signal.SIGINT)
        result = run.finish(130).result()
        self.assertAlmostEqual(result["updates"], result["steps"] - 60, delta=8)


if __name__ == "__main__":
    command.main()
