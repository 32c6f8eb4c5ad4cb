"""That the algorithms learn the best mean return, with their default settings."""

import itertools

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests import command

PPO_STATS = {"approx_kl", "clip_fraction", "entropy", "value_loss", "explained_variance"}


class LearningTest(command.CommandTest):
    def learn(self, env, algorithm, *overrides):
        config = self.scratch / "run.yaml"
        config.write_text(
            f"task: learn\nenv: {env}\nlearn: {{algorithm: {algorithm}}}\nactors: {{count: 2}}\n"
        )
        return self.run_to_end(config, *overrides)

    def test_a_rare_large_reward_is_valued_at_its_mean_at_any_scale(self):
        for algorithm, scale in itertools.product(
            ("q_lambda", "actor_critic", "ppo"), (1e-6, 1, 1e6)
        ):
            with self.subTest(algorithm=algorithm, scale=scale):
                run = self.learn(
                    "gym:worlds:Bandit",
                    algorithm,
                    f"gym={{path: tests/gym, kwargs: {{scale: {scale}}}}}",
                    "stop.steps=60000",
                    "eval={every: none, final_episodes: 2000}",
                )
                # The other arm pays exactly 1, and the standard error is 0.13.
                self.assertGreater(run.result()["eval"]["mean_return"] / scale, 1.3)

    def test_ppo_learns_under_each_update_mode_layout_and_engine(self):
        for update, layout, engine in (
            ("sync", "processes", "fused"),
            ("sync", "server", "torch"),
            ("hogwild", "processes", "fused"),
            ("hogwild", "server", "fused"),
            ("learner", "threads", "fused"),
            ("lockstep", "async", "fused"),
        ):
            with self.subTest(update=update, layout=layout, engine=engine):
                place = (f"learn.update={update}", f"actors.layout={layout}", f"engine={engine}")
                run = self.learn(
                    "cartpole",
                    "ppo",
                    *place,
                    "eval.every=8000",
                    "stop={mean_return: 300, steps: 1e6}",
                )
                self.assertEqual(run.result()["reason"], "stop.mean_return")

    def test_continuous_actions_get_ppo_whose_statistics_are_shown(self):
        run = self.learn("pendulum", "auto", "stop={mean_return: -250, steps: 3e6}")
        self.assertIn("learn pendulum, ppo,", run.out)
        self.assertEqual(run.result()["reason"], "stop.mean_return")
        self.assertLessEqual(PPO_STATS, set(run.metrics()[0]["stats"]))
        tags = EventAccumulator(str(run.folder)).Reload().Tags()["scalars"]
        self.assertLessEqual({f"train/{name}" for name in PPO_STATS}, set(tags))


if __name__ == "__main__":
    command.main()
