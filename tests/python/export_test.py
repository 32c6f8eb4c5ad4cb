"""hogpen.export, and training what it writes."""

import hogpen
import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import nn
from torch.distributions import Categorical
from torch.testing import assert_close

from tests import command
from tests.python import networks
from tests.python.modules import ModuleTest, Residual, TwoHeads, mlp

FILE = "model={file: module.bin}"


class Functional(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 4, 3, padding="same")
        self.norm = nn.LayerNorm((4, 24, 24))
        self.down = nn.Conv2d(4, 2, 4, stride=4)
        self.fc = nn.Linear(72, 8)
        self.q = nn.Linear(8, 3)

    def forward(self, x):
        x = self.down(F.relu(self.norm(self.conv(x)), inplace=True)).tanh()
        return self.q(torch.relu(self.fc(x.view(x.shape[0], -1))))


class Computed(nn.Module):
    """A linear layer inside a function, which only a trace can turn into TorchScript."""

    def __init__(self, function):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.function = function

    def forward(self, *x):
        return self.function(self, x[0])


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        if bool(x.isnan().any()):
            raise ValueError("no number")
        return self.fc(x)


def changed(module, change):
    change(module)
    return module


class ExportTest(ModuleTest):
    def test_an_ordinary_conv_module_gets_the_fused_engine_and_learns_what_pytorch_would(self):
        module = Functional()
        self.assertEqual(self.export(module, torch.rand(2, 1, 24, 24)).kind, "layer_list")
        self.assertTrue(module.training)
        frames = torch.rand(5, 1, 24, 24)
        assert_close(hogpen.load_policy("module.bin")(frames), module(frames))

        # The same random batches, through the fused kernels and through the module's own code.
        config = {"task": "backprop", "backprop": {"update": True}, "stop": {"steps": 5}}
        sgd = {"actors.count": 1, "learn.optimizer": "sgd", "learn.learning_rate": 0.1}
        fused = self.train_file(sgd, config=config)
        self.export(module, (1, 24, 24), torchscript=True)
        script = self.train_file(sgd, config=config)
        self.assertEqual((fused.engine, script.engine), ("fused", "torch"))
        weights = load_file(fused.folder / "model.safetensors")
        assert_close(weights, load_file(script.folder / "model.safetensors"), rtol=0, atol=1e-5)
        self.assertFalse(weights["conv.weight"].equal(module.conv.weight))
        module.load_state_dict(weights)
        assert_close(hogpen.load_policy(fused.folder)(frames), module(frames))
        flops = [run.raw["limit"]["achieved"] * run.seconds for run in (fused, script)]
        self.assertAlmostEqual(flops[0] / flops[1], 1)

    def test_each_module_gets_the_fastest_kind_that_computes_it_with_the_reason(self):
        def dropped_in_place(module, x):
            x = module.fc(x)
            x.relu_()
            return x

        def doubled(module):
            module[0].register_forward_hook(lambda _module, _input, output: output * 2)

        twice = nn.Linear(4, 4)
        for module, kind, reason in (
            (Residual(), "graph", ""),
            (nn.Sequential(twice, nn.ReLU(), twice), "layer_list", ""),
            (changed(mlp(), doubled), "graph", ""),
            (Computed(dropped_in_place), "layer_list", ""),
            (nn.Sequential(nn.Linear(4, 4), nn.Softplus()), "aten", "softplus in 1 (Softplus)"),
            (Computed(lambda m, x: m.fc(x)[:, ::2]), "aten", "this use of slice"),
            (Computed(lambda m, x: m.fc(x).masked_fill(x > 0, -torch.inf)), "graph", ""),
            (Computed(lambda m, x: m.fc(x) + m.fc(x).detach()), "aten", "detach"),
            (Computed(lambda m, x: m.fc(x.view(len(x), -1))), "layer_list", ""),
            (Computed(lambda m, x: Categorical(logits=m.fc(x)).logits), "aten", "logsumexp"),
            (Branching(), "torchscript", "torch.export cannot follow it"),
            (torch.jit.script(mlp()), "torchscript", "TorchScript already"),
        ):
            with self.subTest(kind=kind, reason=reason):
                result = self.export(module)
                self.assertEqual(result.kind, kind)
                self.assertIn(reason, str(result))
                loaded = torch.jit.load if kind == "torchscript" else hogpen.load_policy
                rows = torch.randn(5, 4)
                assert_close(loaded(result.path)(rows), module(rows))

    def test_a_gradient_of_its_own_is_not_lost_in_silence(self):
        class Reversed(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                return x.clone()

            @staticmethod
            def backward(ctx, gradient):
                return -gradient

        critic = nn.Linear(4, 1)
        for actor in (
            lambda m, x: Reversed.apply(m.fc(x)),
            lambda m, x: (1e-3 * Reversed.apply(m.fc(x)), m.critic(x)),
            lambda m, x: Reversed.apply(m.fc(x)) if m.training else m.fc(x),
        ):
            with self.refusal("gives fc.* another gradient"):
                self.export(changed(Computed(actor), lambda m: m.add_module("critic", critic)))

    def test_what_is_called_without_gradients_is_not_trained(self):
        def act(module, x):
            with torch.no_grad():
                x = module.fc(x).tanh()
            return module.out(x)

        module = changed(Computed(act), lambda m: m.add_module("out", nn.Linear(4, 2)))
        self.export(module)
        run = self.train_file()
        learned = load_file(run.folder / "model.safetensors")
        self.assertEqual(run.engine, "fused")
        self.assertTrue(learned["fc.weight"].equal(module.fc.weight))
        self.assertFalse(learned["out.weight"].equal(module.out.weight))

    def test_recurrent_layers_as_people_vary_them(self):
        class Own(nn.LSTM):
            pass

        class Agent(nn.Module):
            def __init__(self, layer, finish=lambda state: state):
                super().__init__()
                self.layer, self.finish = layer, finish

            def forward(self, x, lstm_state=None):
                x, state = self.layer(x[None], lstm_state)
                return x[0], self.finish(state)

        for module, reason in (
            (Agent(Own(4, 3)), ""),
            (Agent(nn.LSTM(4, 3, 2, dropout=0.5)), ""),
            (Agent(nn.GRU(4, 3), torch.detach), "ends its training through time"),
        ):
            with self.subTest(reason):
                result = self.export(module, (np.int64(4),))
                self.assertEqual(result.kind, "aten" if reason else "graph")
                self.assertIn(reason, result.reason)

    def test_inputs_and_state_that_do_not_fit_are_explained(self):
        def remember(module, x):
            module.last = getattr(module, "last", 0) + module.fc(x).detach()[:1, :1] * 0 + 1
            return module.fc(x) * module.last

        class Keyed(Computed):
            def forward(self, x):
                return self.fc(x["speed"])

        leaky = networks.Leaky()
        for module, example, state, pattern in (
            (leaky, (3,), None, "state=lambda rows"),
            (leaky, (3,), lambda rows: torch.ones(rows, 4), "state of zeros"),
            (leaky, (3,), torch.zeros(1, 4), "must be a function"),
            (Computed(remember), (4,), None, "changes|mixes"),
            (nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)), (4,), None, "batch norm"),
            (Keyed(None), {"sped": (4,)}, None, "speed"),
        ):
            with self.refusal(pattern):
                self.export(module, example, state=state)
        self.export(Keyed(None), {"speed": (4,)})
        self.assert_refused([FILE], 'an input "speed" of shape 4, but the task\'s is 4')

    def test_what_cannot_be_exported_is_refused_and_the_old_file_stays(self):
        before = self.export(mlp()).path.read_bytes()
        for module, pattern in (
            (mlp(inputs=5), r"fails on a float32 batch of shape \(3, 4\)"),
            (mlp().double(), "0.weight is torch.float64"),
            (Computed(lambda m, x: {"q": m.fc(x)}), "must return a tensor"),
            (
                Computed(lambda m, x: torch.stack([m.fc(x[i]) for i in range(len(x))])),
                "other outputs on other inputs",
            ),
        ):
            with self.refusal(pattern):
                self.export(module)
        self.assertEqual((self.scratch / "module.bin").read_bytes(), before)

    def test_two_heads_keep_their_names(self):
        module = TwoHeads()
        self.assertEqual(self.export(module).kind, "layer_list")
        self.assert_refused([FILE], "tensors of 2 and 1 values", "learn.algorithm=actor_critic")
        run = self.train_file({"learn.algorithm": "actor_critic"})
        module.load_state_dict(load_file(run.folder / "model.safetensors"))
        rows = torch.randn(5, 4)
        logits, baseline = hogpen.load_policy(run.folder)(rows)
        assert_close((logits, baseline[:, 0]), module(rows))

    def test_a_head_is_appended_to_features_or_on_request(self):
        self.export(mlp()[:2])
        self.assertIn(
            "a linear head is appended to the module's 8 outputs", self.check(FILE).stdout
        )
        self.assert_refused(["model={file: module.bin, append_head: false}"], "gives 8 outputs")
        module = mlp(outputs=5)
        self.export(module)
        self.assert_refused([FILE], "with 5 outputs", "needs 2 outputs", "append_head: true")
        run = self.train(
            {"model": {"file": "module.bin", "append_head": True}, "learn.learning_rate": 0}
        )
        saved, rows = load_file(run.folder / "model.safetensors"), torch.randn(5, 4)
        expected = F.linear(module(rows), saved["head.weight"], saved["head.bias"])
        assert_close(hogpen.load_policy(run.folder)(rows), expected)

    def test_mismatches_and_other_files_are_explained(self):
        self.export(mlp(inputs=5), (5,))
        self.assert_refused([FILE], "exported for an input of shape 5, but the task's is 4")
        torch.save(mlp().state_dict(), "module.bin")
        self.assert_refused([FILE], "pickle from torch.save", "hogpen.export")
        (self.scratch / "module.bin").write_text("weights")
        self.assert_refused([FILE], "neither TorchScript nor safetensors")
        self.assert_refused(["model={file: absent}"], "absent: cannot read it")
        self.assert_refused(["model=module.bin"], "model: {file: PATH}")
        self.assert_refused(["model={fiel: a}"], 'did you mean "file"')


if __name__ == "__main__":
    command.main()
