"""Every algorithm, with and without recurrence and masks, for one agent, several and self-play."""

import itertools
import json
from pathlib import Path

from tests import command

CUE = Path("tests/plugins/libcue.so").absolute()
REPLAY = {
    "total_envs": 8,
    "tau": 0.05,
    "replay": {"size": 20_000, "start": 300, "batch": 32, "updates_per_step": 0.25},
}
ALGORITHMS = {
    "q_lambda": {"envs": 8, "rollout": 8, "epsilon": {"steps": 2000}},
    "actor_critic": {"envs": 8, "rollout": 8},
    "ppo": {"total_envs": 16, "rollout": 16, "minibatches": 2, "epochs": 4},
    "dqn": REPLAY | {"target_every": None, "epsilon": {"steps": 2000}},
    "sac": REPLAY | {"temperature": 0.1},
    "td3": REPLAY | {"action_noise": 0.5},
}
CONTINUOUS = ("sac", "td3")
# The plugin's option for each.
AGENTS = {"one": "", "several": "three", "self-play": "turns"}
# It shares no factor with the size of any axis, so a sample has every value of each.
STRIDE = 5


def place(layout, count, *others):
    return (f"actors={{layout: {layout}, count: {count}}}", *others)


class MatrixTest(command.CommandTest):
    # tests/gpu runs the same cases with others.
    DEVICE = "cpu"
    # Each cell runs in all of these.
    PLACES = tuple(place(layout, 2) for layout in ("processes", "threads", "async", "server"))
    # Each of these, which are slow to start, gets one cell in STRIDE.
    SAMPLED_PLACES = (place("processes", 1, "engine=torch"),)

    def launch(self, algorithm, recurrent, masks, agents, *overrides, continuous=None):
        continuous = algorithm in CONTINUOUS if continuous is None else continuous
        words = {"hidden": recurrent, "masks": masks and not continuous, "continuous": continuous}
        learn = ALGORITHMS[algorithm] | {
            "algorithm": algorithm,
            "learning_rate": 0.005,
            "gamma": 0.9,
            "masks": masks,
        }
        if recurrent:
            learn["sequence"] = 2 if "replay" in learn else 4
        if agents == "self-play":
            learn["self_play"] = {"enabled": True, "pool": 2, "save_every": 400, "swap_every": 200}
        settings = {
            "task": "learn",
            "env": f"plugin:{CUE}",
            "plugin": {"options": " ".join([AGENTS[agents], *filter(words.get, words)])},
            "model": [{"linear": 16}, "tanh", *[{"gru": 16}] * recurrent],
            "device": self.DEVICE,
            "learn": learn,
            "restarts": {"limit": 0},
            "eval": {"every": 1000, "cpu_share": 1, "final_episodes": 60},
            "stop": {"mean_return": 0.99, "steps": 30_000 if "replay" in learn else 1_000_000},
        }
        config = self.scratch / "run.yaml"
        config.write_text(json.dumps(settings))
        return self.start(config, "--no-report", *overrides)

    def test_each_cell_learns_unless_it_masks_continuous_actions(self):
        turns = itertools.cycle(range(STRIDE))
        for cell in itertools.product(ALGORITHMS, (False, True), (False, True), AGENTS):
            algorithm, _, masks, _ = cell
            if masks and algorithm in CONTINUOUS:
                with self.subTest(cell=cell):
                    run = self.launch(*cell).finish(2)
                    self.assertIn("has no mask for discrete actions", run.err)
                continue
            turn = next(turns)
            for where in self.PLACES + self.SAMPLED_PLACES[turn : turn + 1]:
                with self.subTest(cell=cell, place=where):
                    result = self.launch(*cell, *where).finish().result()
                    # A guess is right one time in three, or with a mask one in two.
                    self.assertEqual(result["reason"], "stop.mean_return", result["eval"])

    def test_an_algorithm_refuses_actions_that_its_formulas_do_not_cover(self):
        for algorithm, continuous, message in (
            ("q_lambda", True, "q_lambda needs one discrete action"),
            ("dqn", True, "dqn needs one discrete action"),
            ("sac", False, "sac needs continuous actions with both bounds"),
            ("td3", False, "td3 needs continuous actions with both bounds"),
        ):
            with self.subTest(algorithm):
                run = self.launch(algorithm, False, False, "one", continuous=continuous)
                self.assertIn(message, run.finish(2).err)

    def test_learning_from_a_replay_repeats_bit_for_bit(self):
        short = ("stop={steps: 800, mean_return: none}", "eval.every=none")
        where = (self.PLACES + self.SAMPLED_PLACES)[0]
        for algorithm, recurrent in itertools.product(("dqn", *CONTINUOUS), (False, True)):
            with self.subTest(algorithm=algorithm, recurrent=recurrent):
                cell = (algorithm, recurrent, False, "one", *short, *where)
                first, again, other = (
                    self.launch(*cell, "learn.replay.priority=0.6", f"seed={seed}").finish()
                    for seed in (1, 1, 2)
                )
                self.assertGreater(first.result()["updates"], 100)
                self.assertTrue(first.weights() == again.weights())
                self.assertFalse(first.weights() == other.weights())


if __name__ == "__main__":
    command.main()
