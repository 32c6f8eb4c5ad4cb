"""That other libraries' wrappers leave a sound policy and true scores."""

import json

import hogpen
import numpy as np

from tests.command import main
from tests.worker.short_runs import LEARNS, PythonEnvTest

MODES = ("NextStep", "SameStep", "Disabled")


class NormalizersTest(PythonEnvTest):
    def test_training_evaluation_and_predict_agree_on_raw_observations(self):
        for name, kwargs in (
            ("normalized", {}),
            ("normalized_vector", {}),
            ("normalized_members", {"forked": True}),
        ):
            with self.subTest(name):
                run = self.learn(f"gym:wrapped:{name}", *LEARNS, "stop.steps=2560", **kwargs)
                self.assertGreater(run.result()["mean_return_100"], 270)
                scored = json.loads(self.hogpen("eval", run.folder, "--json").stdout)
                self.assertEqual(scored["returns"], [300] * 8)
                actions, _ = hogpen.load_policy(run.folder).predict(np.float32([[500], [520]]))
                self.assertEqual(actions.tolist(), [0, 1])

    def test_the_wrappers_change_nothing_that_is_learned(self):
        plain = self.learn(
            "gym:wrapped:Gauge", "learn.normalize={observations: true, rewards: true}"
        )
        policies = (
            hogpen.load_policy(run.folder) for run in (plain, self.learn("gym:wrapped:normalized"))
        )
        np.testing.assert_array_equal(*(each(np.float32([505]))[0].detach() for each in policies))

    def test_they_turn_the_normalisers_on_unless_their_statistics_are_frozen(self):
        layers = ("model=[linear: 4]", "learn.algorithm=actor_critic")
        settings = self.check("gym:wrapped:normalized", *layers, outer="stack")
        self.assertRegex(settings, r"observations: true\n +images: true\n +rewards: true")
        self.assertNotIn("NormalizeObservation", self.check("gym:wrapped:frozen"))

    def test_a_wrapper_that_needs_normalised_values_is_refused_by_name(self):
        for name, outer, cause in (
            ("normalized", "tanh", "TransformObservation changes the observations after"),
            ("normalized", "bonus", "Bonus changes the rewards after NormalizeReward"),
            ("normalized_members", "tanh", "TransformObservation changes the observations after"),
        ):
            with self.subTest(name=name, outer=outer):
                self.assertIn(cause, self.check(f"gym:wrapped:{name}", status=2, outer=outer))


class ScoresTest(PythonEnvTest):
    def test_scores_are_of_whole_games_before_any_clip(self):
        for name, kwargs in (
            ("arcade", {}),
            ("arcade", {"recorder": "monitor"}),
            *(("arcades", {"mode": mode}) for mode in MODES),
            ("arcades", {"mode": "SameStep", "forked": True}),
            *(("recorded_arcades", {"mode": mode}) for mode in MODES),
        ):
            with self.subTest(name=name, kwargs=kwargs):
                self.assert_scores(self.learn(f"gym:wrapped:{name}", **kwargs), 120)

    def test_a_vectors_game_that_is_cut_short_has_its_own_score_so_far(self):
        for name in ("arcades", "recorded_arcades"):
            run = self.learn(
                f"gym:wrapped:{name}", "eval={max_steps: 1, final_episodes: 3}", mode="SameStep"
            )
            scored = json.loads(self.hogpen("eval", run.folder, "--json").stdout)
            self.assertLessEqual(set(scored["returns"]), {10, 20})


if __name__ == "__main__":
    main()
