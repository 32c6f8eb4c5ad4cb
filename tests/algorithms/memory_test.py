"""That models with state, and those with encoders, learn what no other can."""

import json

import hogpen
import numpy as np

from tests import command
from tests.algorithms import reference
from tests.gym import puzzles

FINAL_EVALUATION = 6


class PuzzleTest(command.CommandTest):
    def launch(self, env, *overrides):
        config = self.scratch / "run.yaml"
        settings = {
            "task": "learn",
            "env": f"gym:puzzles:{env}",
            "gym": {"path": str(command.CONFIGS.parent / "tests/gym")},
            "actors": {"count": 2},
            "learn": {
                "envs": 8,
                "rollout": 16,
                "minibatches": 2,
                "learning_rate": 0.005,
                "epsilon": {"steps": 5000},
            },
            "eval": {"every": 2000, "cpu_share": 1},
            "stop": {"mean_return": 0.99, "steps": 300_000},
        }
        config.write_text(json.dumps(settings))
        return self.start(config, *overrides)


class MemoryTest(PuzzleTest):
    # tests/gpu runs the same case with others.
    PLACES = (
        ("ppo", "lstm", "actors.layout=processes"),
        ("ppo", "mingru", "actors.layout=threads"),
        ("ppo", "gru", "actors.layout=async", "learn.update=learner"),
        ("actor_critic", "gru", "actors.layout=threads", "engine=torch"),
        ("actor_critic", "lstm", "actors.layout=processes", "learn.update=lockstep"),
        ("q_lambda", "gru", "actors.layout=server", "learn.target_every=500"),
    )

    def test_each_algorithm_remembers_a_cue_in_each_layout(self):
        for algorithm, cell, *place in self.PLACES:
            with self.subTest(algorithm=algorithm, place=place):
                run = self.launch(
                    "Cue", f"learn.algorithm={algorithm}", f"model=[{cell}: 16]", *place
                ).finish()
                self.assertEqual(run.result()["reason"], "stop.mean_return")


class EntityTest(PuzzleTest):
    def test_attention_compares_entities(self):
        # Without attention this policy would be linear in the count of each colour, and get 0.6.
        model = "model=[linear: 32, attention: {heads: 4}, mean]"
        settings = ("learn.algorithm=ppo", "learn.learning_rate=0.001", "stop.mean_return=0.85")
        run = self.launch("Twins", model, *settings).finish()
        self.assertEqual(run.result()["reason"], "stop.mean_return")


class StateTest(PuzzleTest):
    def test_predict_carries_the_state_as_evaluation_does_and_a_run_resumes(self):
        settings = ("learn.algorithm=ppo", "model=[lstm: 16]", "stop.mean_return=none")
        run = self.launch("Cue", *settings, "stop.steps=512").finish()
        policy, env = hogpen.load_policy(run.folder), puzzles.Cue()
        scores, state = [], None
        for episode in range(100):
            observation, _ = env.reset(
                seed=next(reference.draws(0, FINAL_EVALUATION, episode)) >> 33
            )
            start, over = True, False
            while not over:
                action, state = policy.predict(observation, state, np.array([start]))
                observation, reward, over, _, _ = env.step(action)
                start = False
            scores.append(reward)
        self.assertAlmostEqual(np.mean(scores), run.result()["eval"]["mean_return"])
        with self.assertRaisesRegex(hogpen.UsageError, r"has the shape \(2, 64\)"):
            policy.predict(np.stack([observation] * 2), state)

        done = self.hogpen(
            "run", run.folder / "config.yaml", "--resume", "stop={steps: 300k, mean_return: 0.99}"
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(run.result()["reason"], "stop.mean_return")
        again = self.launch(
            "Cue", *settings[:1], f"model={{file: {run.folder}/model.safetensors}}", "stop.steps=1"
        )
        self.assertGreater(again.finish().result()["eval"]["mean_return"], 0.95)

    def test_without_state_the_cue_is_lost(self):
        run = self.launch("Cue", "learn.algorithm=ppo", "stop.steps=20k").finish()
        self.assertLess(run.result()["eval"]["mean_return"], 0.7)

    def test_each_key_gets_its_encoder(self):
        for encoders, tensor in (
            ("{}", "encoders.picture.0.weight"),
            (
                "{picture: [{max_pool: {kernel: 2, stride: 1}}], flip: [linear: 4, sigmoid]}",
                "encoders.flip.0.weight",
            ),
        ):
            with self.subTest(encoders):
                run = self.launch(
                    "Signpost",
                    "gym.omit=words",
                    f"encoders={encoders}",
                    "learn.learning_rate=0.002",
                ).finish()
                self.assertEqual(run.result()["reason"], "stop.mean_return")
                self.assertIn(tensor.encode(), (run.folder / "model.safetensors").read_bytes())
                scored = json.loads(self.hogpen("eval", run.folder, "--json").stdout)
                self.assertGreater(scored["mean_return"], 0.95)

    def test_mistakes_are_named(self):
        self.launch("Cue", "stop.steps=1").finish()
        signpost = ("env=gym:puzzles:Signpost", "gym.omit=words")
        for *overrides, text in (
            ("env=gym:puzzles:Signpost", "leave it out with gym.omit=words"),
            (*signpost, "gym.omit=word", 'no key "word" to omit'),
            (*signpost, "encoders={pictur: atari}", 'did you mean "picture"'),
            (
                *signpost,
                "encoders={picture: atari}",
                'the encoder of "picture", layer 0 (conv) has kernel 8',
            ),
            (*signpost, "model=small_conv", "give the layers for an image in encoders"),
            ("encoders={x: mlp}", "for the parts of a Dict or Tuple"),
            ("model=[residual: [linear: 5]]", "adds its input of 3 to a result of 5"),
            ("model=[group_norm: 2]", "2 groups, which do not divide its 3 channels"),
            ("model=[gru: 4]", "learn.sequence=5", "must divide learn.rollout (16)"),
            (
                "task=backprop",
                "stop.mean_return=none",
                "model=[flatten, gru: 4]",
                "only task learn",
            ),
        ):
            with self.subTest(overrides):
                done = self.hogpen("check", self.scratch / "run.yaml", *overrides)
                self.assertEqual(done.returncode, 2, done.stdout)
                self.assertIn(text, done.stderr)


if __name__ == "__main__":
    command.main()
