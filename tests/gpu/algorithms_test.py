"""The cases of tests/algorithms that hold anywhere, on a GPU."""

import unittest

import torch

from tests import command
from tests.algorithms import (
    matrix_test,
    memory_test,
    replay_run_test,
    replay_update_test,
    sight_test,
    sync_test,
    units_test,
    update_test,
)
from tests.python import graph_test, many_test, teams_test, user_code_test

needs_gpu = unittest.skipUnless(torch.cuda.is_available(), "this machine has no GPU")


def place(engine, layout, count):
    return ("device=cuda", f"engine={engine}", f"actors={{layout: {layout}, count: {count}}}")


@needs_gpu
class UpdateTest(update_test.UpdateTest):
    PLACES = (place("fused", "streams", 2), place("torch", "server", 3))


@needs_gpu
class SyncTest(sync_test.SyncTest):
    PLACES = (
        place("fused", "processes", 2),
        place("fused", "threads", 1),
        place("fused", "async", 3),
        place("fused", "server", 5),
        place("torch", "streams", 3),
    )


@needs_gpu
class ObservationUnitsTest(units_test.ObservationUnitsTest):
    PLACE = ("device=cuda",)


@needs_gpu
class RulesTest(units_test.RulesTest):
    PLACE = ("device=cuda",)


@needs_gpu
class ImageTest(sight_test.ImageTest):
    PLACE = ("device=cuda",)


@needs_gpu
class MemoryTest(memory_test.MemoryTest):
    PLACES = (
        ("ppo", "lstm", *place("fused", "streams", 2)),
        ("q_lambda", "gru", *place("fused", "server", 2)),
    )


@needs_gpu
class MatrixTest(matrix_test.MatrixTest):
    DEVICE = "cuda"
    PLACES = ()
    SAMPLED_PLACES = (
        place("fused", "streams", 2),
        place("fused", "processes", 2),
        place("fused", "async", 2),
        place("fused", "server", 2),
        place("torch", "threads", 1),
    )


@needs_gpu
class ReplayUpdateTest(replay_update_test.ReplayUpdateTest):
    PLACES = (place("fused", "streams", 1), place("torch", "threads", 1))


@needs_gpu
class ReplayPlaceTest(replay_run_test.PlaceTest):
    PLACES = (
        place("fused", "streams", 3),
        place("fused", "processes", 2),
        place("fused", "async", 2),
        place("fused", "threads", 2),
        place("torch", "server", 2),
    )


@needs_gpu
class GradientTest(graph_test.GradientTest):
    PLACE = (("device", "cuda"),)


@needs_gpu
class UserCodeTest(user_code_test.UserCodeTest):
    PLACE = (("device", "cuda"),)


@needs_gpu
class TeamsTest(teams_test.TeamsTest):
    device = "cuda"


@needs_gpu
class ManyTest(many_test.ManyTest):
    device = "cuda"


@needs_gpu
class LagTest(command.CommandTest):
    def test_ppo_learns_where_the_policy_lags(self):
        for update, where in (
            ("hogwild", place("fused", "server", 2)),
            ("learner", place("fused", "async", 2)),
        ):
            with self.subTest(update):
                settings = (
                    f"learn.update={update}",
                    "env=cartpole",
                    "eval.every=10000",
                    "stop={mean_return: 200, steps: 2e6}",
                )
                run = self.run_to_end("pendulum.yaml", *settings, *where)
                self.assertEqual(run.result()["reason"], "stop.mean_return")


if __name__ == "__main__":
    command.main()
