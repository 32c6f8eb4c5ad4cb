"""The model sees the whole observation, and saved weights see it as they were trained to."""

import json

import hogpen
import torch
from safetensors.torch import load_file, save_file

from tests import command
from tests.quirk_runs import QuirkTest


class ImageTest(QuirkTest):
    def test_presets_read_every_row_and_column(self):
        for shape, *model in (
            ([17, 22],),
            ([1, 35, 30],),
            ([1, 67, 64],),
            ([1, 70, 97], "model=atari"),
            ([1, 19, 18], "model=impala"),
        ):
            with self.subTest(shape):
                run = self.train(
                    "Sheet", {"shape": shape}, "eval.final_episodes=1", *model, steps=8
                )
                policy = hogpen.load_policy(run.folder)
                inputs = torch.rand(32, *policy.input_shape, requires_grad=True)
                policy(inputs)[1].sum().backward()
                self.assertGreater(inputs.grad.abs().sum(0).min(), 0)

    def test_numbers_are_standardised_in_any_shape_and_beside_an_image(self):
        prices = {"low": 0, "high": 9000, "base": 5000}
        for kwargs in ({"shape": [3, 2]}, {"shape": [2, 3, 3]}, {"shape": [3, 2], "camera": True}):
            with self.subTest(kwargs):
                run = self.train("Sheet", prices | kwargs)
                self.assertEqual(run.result()["eval"]["mean_return"], 1)
        means = load_file(run.folder / "model.safetensors")["normalizer/mean"]
        self.assertEqual(means[:76].tolist(), [0] * 75 + [5000])

    def test_a_replay_standardises_numbers_beside_an_image(self):
        kwargs = {"shape": [3], "low": 0, "high": 9000, "base": 5000, "camera": True}
        self.assertEqual(self.score("Sheet", kwargs, algorithm="dqn", steps=1000), 1)

    def test_each_part_is_judged_by_itself(self):
        run = self.train("Cameras", {}, "eval.final_episodes=1", steps=8)
        shapes = {name: x.shape for name, x in load_file(run.folder / "model.safetensors").items()}
        channels = [shapes[f"encoders.{part}.0.weight"][1] for part in ("colour", "grey", "layers")]
        self.assertEqual(channels, [3, 1, 2])
        self.assertNotIn("normalizer/mean", shapes)


class SavedSpacesTest(QuirkTest):
    def test_weights_are_matched_by_their_spaces(self):
        keys = {"dials": "abc", "levers": "abc"}
        trained = self.train("Panel", keys, steps=6144)
        self.assertEqual(trained.result()["eval"]["mean_return"], 1)
        weights, turned = trained.folder / "model.safetensors", {"dials": "cab", "levers": "cba"}
        override = f"gym.kwargs={json.dumps(turned)}"

        scored = self.hogpen("eval", trained.folder, override, "--json")
        self.assertEqual(json.loads(scored.stdout)["mean_return"], 1)
        for start in (f"weights={weights}", f"model={{file: {weights}}}"):
            self.assertEqual(self.score("Panel", turned, start, steps=8), 1)
        config = trained.folder / "config.yaml"
        resumed = self.start(config, override, "stop.steps=6152", "--resume", folder=trained.folder)
        self.assertEqual(resumed.finish().result()["eval"]["mean_return"], 1)

        for change, cause in (
            (
                {"reach": 2},
                'at "b" with the lower bounds [-1.0], but the environment\'s has [-2.0]',
            ),
            ({"start": 1}, 'at "a" with starts [0], but the environment\'s has [1]'),
            ({"dials": "ab", "levers": "ab"}, 'the keys ["a","b","c"]'),
        ):
            with self.subTest(change):
                refused = self.start_on("Panel", keys | change, f"weights={weights}").finish(2)
                self.assertIn(cause, refused.err)
                kwargs = f"gym.kwargs={json.dumps(keys | change)}"
                self.assertIn(cause, self.hogpen("eval", trained.folder, kwargs).stderr)
        bare = self.scratch / "bare.safetensors"
        save_file({name: x for name, x in load_file(weights).items() if "/" not in name}, bare)
        self.train("Panel", keys | {"reach": 2}, f"weights={bare}", steps=8)


if __name__ == "__main__":
    command.main()
