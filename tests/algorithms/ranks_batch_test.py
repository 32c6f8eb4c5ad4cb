"""Under sync, several ranks make the batch that one rank would."""

import os
import shutil
import signal

import torch

from tests import command
from tests.algorithms.sync_test import CASES, SETTINGS, weights
from tests.command import until
from tests.ranks import RanksCase

RECURRENT = ("cartpole_positions.yaml", "learn.sequence=5")


class RanksBatchTest(RanksCase):
    def test_ranks_give_the_weights_of_one(self):
        for (config, *case), count, actors in (
            (CASES[0], 2, 2),
            (CASES[1], 3, 1),
            (RECURRENT, 2, 1),
        ):
            with self.subTest(config):
                one = self.run_to_end(config, *SETTINGS, *case, "actors.count=1")
                ranks = self.ranks(count, *SETTINGS, *case, f"actors.count={actors}", config=config)
                first = self.finish(ranks)
                torch.testing.assert_close(weights(first), weights(one), rtol=0, atol=2e-5)
                for field in ("steps", "episodes", "updates", "policy_lag"):
                    self.assertEqual(first.result()[field], one.result()[field])
                self.assertGreater(one.result()["updates"], 0)
                self.assert_agree(ranks)
                shutil.rmtree(first.folder)

    def test_a_dead_actor_costs_one_batch_and_fewer_ranks_resume(self):
        settings = (*SETTINGS, "eval.every=none", "stop.steps=1e15", "report_seconds=0.02")
        ranks = self.ranks(2, *settings, "actors.count=2", config="pendulum.yaml")
        first = ranks[0].under_way()
        for rank, index in ((1, 0), (0, 1), (1, 1), (0, 0)):
            actor = ranks[rank].actor(index)
            os.kill(actor, signal.SIGKILL)
            until(lambda: ranks[rank].actor(index, missing_ok=True) not in (actor, None))  # noqa: B023
            enough = first.metrics()[-1]["steps"] + 2000
            until(lambda enough=enough: first.metrics()[-1]["steps"] > enough)
        first.process.send_signal(signal.SIGTERM)
        result = self.finish(ranks, 143).result()
        self.assertEqual([actor["restarts"] for actor in result["actors"]], [1] * 4)
        # A batch has 140 steps and 6 updates. The signal cuts one more short.
        self.assertGreaterEqual(result["updates"], (result["steps"] // 140 - 5) * 6)

        steps = result["steps"] + 1001
        resumed = (*settings, f"stop.steps={steps}", "--resume")
        alone = self.start("pendulum.yaml", *resumed, "actors.count=1", folder=first.folder)
        self.assertEqual(alone.finish().result()["steps"], steps)


if __name__ == "__main__":
    command.main()
