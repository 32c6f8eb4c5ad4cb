"""Weights in and out, against the real safetensors package."""

import gymnasium
import hogpen
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.testing import assert_close

from tests import command
from tests.python.modules import ModuleTest, TwoHeads, mlp

LAYERS = {"model": [{"linear": 8}, "relu"], "learn.learning_rate": 0}


class WeightsTest(ModuleTest):
    def test_a_run_starts_from_a_state_dict_of_any_float_type(self):
        for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.float64):
            with self.subTest(dtype):
                state = mlp().to(dtype).state_dict()
                state["0.bias"][0] = 1e-6  # Subnormal in float16.
                save_file({**state, "step": torch.tensor(7)}, "start.safetensors")
                run = self.train({**LAYERS, "weights": "start.safetensors"})
                expected = {name: tensor.float() for name, tensor in state.items()}
                assert_close(load_file(run.folder / "model.safetensors"), expected, rtol=0, atol=0)

    def test_a_runs_weights_serve_as_weights_and_as_a_model(self):
        first = self.train().folder / "model.safetensors"
        checkpoint = max(first.parent.glob("checkpoints/*"))
        for overrides in ({"weights": first}, {"weights": checkpoint}, {"model": {"file": first}}):
            run = self.train({**overrides, "learn.learning_rate": 0, "seed": 1})
            saved = load_file(run.folder / "model.safetensors")
            # The normaliser goes on counting.
            assert_close(
                *(
                    {k: v for k, v in each.items() if "/" not in k}
                    for each in (saved, load_file(first))
                )
            )

    def test_check_names_what_does_not_fit(self):
        settings = ("model=[linear: 8, relu]", "weights=w")
        renamed = {f"net.{name}": tensor for name, tensor in mlp().state_dict().items()}
        for state, *parts in (
            (mlp(outputs=3).state_dict(), "its 2.weight is 3x8, but the model's is 2x8"),
            (renamed, 'lacks "0.weight"', 'instead it has "net.0.bias"'),
            ({**mlp().state_dict(), "2.bias": torch.full((2,), torch.nan)}, "2.bias is not finite"),
        ):
            save_file(state, "w")
            self.assert_refused(settings, 'override "weights=w"', *parts)
        self.assert_refused(["model={file: w}"], "weights but no model")
        torch.save(mlp().state_dict(), "w")
        self.assert_refused(settings, "not a safetensors file")

    def test_the_heads_of_another_algorithm_are_named_as_such(self):
        td3 = {"env": "pendulum", "learn.algorithm": "td3", "stop.steps": 8}
        weights = self.train(td3).folder / "model.safetensors"
        self.assert_refused(
            ("env=pendulum", "learn.algorithm=sac", f"weights={weights}"),
            'lacks "log_std.weight", "log_std.bias"',
            "heads are those of another algorithm",
        )

    def test_muon_leaves_a_modules_own_heads_to_adamw(self):
        once = {"algorithm": "ppo", "epochs": 1, "minibatches": 1, "total_envs": 4, "rollout": 16}
        muon = {"optimizer": "muon", "learning_rate": 0.01, "optimizer_eps": 1e-12}
        for options in ({}, {"torchscript": True}):
            with self.subTest(options):
                module = TwoHeads()
                self.export(module, **options)
                run = self.train_file({"learn": once | muon, "stop.steps": 64})
                saved = load_file(run.folder / "model.safetensors")
                steps = {k: (saved[k] - v).abs() for k, v in module.state_dict().items()}
                # Adam's first step moves each weight by the learning rate, and Muon's by less.
                assert_close(steps["pi.weight"], torch.full((2, 8), 0.01), rtol=0.01, atol=0)
                self.assertLess(steps["body.weight"].median(), 0.005)

    def test_load_policy_scales_frames_and_refuses_bad_input(self):
        infer = {"input": [2, 6, 6], "actions": 3, "batch": 2, "pool_mb": 1}
        model = [{"conv": {"channels": 4, "kernel": 3, "stride": 2, "padding": 1}}, "tanh"]
        run = self.train({"stop.steps": 4}, {"task": "infer", "infer": infer, "model": model})
        file = run.folder / "model.safetensors"
        saved, frames = load_file(file), torch.randint(256, (5, 2, 6, 6), dtype=torch.uint8)
        features = torch.conv2d(frames / 255, saved["0.weight"], saved["0.bias"], 2, 1).tanh()
        policy = hogpen.load_policy(file)
        for head, output in zip(("policy", "baseline"), policy(frames), strict=True):
            expected = features.flatten(1) @ saved[f"{head}.weight"].T + saved[f"{head}.bias"]
            assert_close(output, expected)
        with self.refusal(r"shape \(2, 6, 6\)"):
            policy(frames.permute(0, 2, 3, 1))
        file.write_bytes(file.read_bytes()[:-4] + b"1234")
        with self.refusal("checksum"):
            hogpen.load_policy(file)

    def test_a_cartpole_policy_solves_gymnasiums_in_plain_pytorch(self):
        # A perfect score over 100 episodes of ours leaves a margin for those of Gymnasium.
        goal = {"learn.update": "lockstep", "actors.count": 2, "stop.mean_return": 500}
        run = self.train(goal, command.CONFIGS / "cartpole.yaml")
        self.assertEqual(run.reason, "stop.mean_return")
        policy = nn.Sequential(
            *(nn.Linear(4, 64), nn.LayerNorm(64), nn.ReLU()),
            *(nn.Linear(64, 64), nn.LayerNorm(64), nn.ReLU(), nn.Linear(64, 2)),
        )
        policy.load_state_dict(load_file(run.folder / "model.safetensors"))
        envs = gymnasium.make_vec("CartPole-v1", 100, vectorization_mode="sync")
        observations, _ = envs.reset(seed=0)
        scores, playing = torch.zeros(100), torch.ones(100, dtype=torch.bool)
        while playing.any():
            actions = policy(torch.from_numpy(observations)).argmax(1)
            observations, rewards, terminated, truncated, _ = envs.step(actions.numpy())
            scores += torch.from_numpy(rewards) * playing
            playing &= ~torch.from_numpy(terminated | truncated)
        print("mean return in CartPole-v1:", float(scores.mean()))
        self.assertGreaterEqual(scores.mean(), 475)


if __name__ == "__main__":
    torch.set_num_threads(1)
    command.main()
