"""Attention and masks as people write them: each becomes a graph that computes the same."""

import gymnasium
import hogpen
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from tests import command
from tests.python import networks
from tests.python.modules import ModuleTest

ENTITIES, WIDTH = 5, 8


class Over(nn.Module):
    """`function` gets the module, the entities' features, and the observation."""

    def __init__(self, function, layer=None):
        super().__init__()
        self.function, self.layer = function, layer
        self.embed = nn.Linear(3, WIDTH)
        self.seed = nn.Parameter(torch.randn(1, 2, WIDTH))
        self.square = nn.Parameter(torch.randn(WIDTH, WIDTH))

    def forward(self, x):
        return self.function(self, self.embed(x), x).flatten(1)


def heads(x):
    return x.view(len(x), ENTITIES, 2, -1).transpose(1, 2)


def padding(x):
    return (x == 0).all(-1)


def attend(x, **options):
    return F.scaled_dot_product_attention(heads(x), heads(x.tanh()), heads(x.relu()), **options)


def by_hand(module, h, x):
    scores = (h @ h.transpose(-2, -1) / WIDTH**0.5).masked_fill(padding(x)[:, None], -1e9)
    return torch.bmm(F.softmax(scores, dim=-1), h)


def by_einsum(module, h, x):
    h = h.unflatten(-1, (2, -1))
    weights = torch.einsum("bqhd,bkhd->bhqk", h, h.tanh()).softmax(-1)
    return torch.einsum("bhqk, bkhd -> bqhd", weights, h)


def multihead(**options):
    layer = nn.MultiheadAttention(WIDTH, 2, batch_first=True, **options)
    if layer.in_proj_bias is not None:
        nn.init.normal_(layer.in_proj_bias)
    return layer


def observations():
    """With ties, padded entities, and a row of nothing else."""
    x = torch.randint(-2, 3, (9, ENTITIES, 3)) / 2
    x[1:4, 3:] = x[4] = 0
    return x


class AttentionTest(ModuleTest):
    def assert_graphs(self, cases):
        for name, module in cases.items():
            with self.subTest(name):
                module = module if isinstance(module, nn.Module) else Over(module)
                result = self.export(module, (ENTITIES, 3))
                self.assertEqual(result.kind, "graph", result)
                x, policy = observations(), hogpen.load_policy(result.path)
                expected = module.eval()(x)
                expected = torch.cat(expected, 1) if isinstance(expected, tuple) else expected
                assert_close(policy(x), expected, equal_nan=True, rtol=1e-4, atol=1e-5)

    def test_scaled_dot_product_attention(self):
        def additive(m, h, x):
            return attend(h, attn_mask=torch.where(padding(x), -torch.inf, 0.0)[:, None, None])

        self.assert_graphs(
            {
                "plain": lambda m, h, x: attend(h),
                "causal": lambda m, h, x: attend(h, is_causal=True, scale=0.3),
                "padded": lambda m, h, x: attend(h, attn_mask=~padding(x)[:, None, None]),
                "additive": additive,
                "bias": lambda m, h, x: attend(h, attn_mask=m.square[:ENTITIES, :ENTITIES]),
                "one head": lambda m, h, x: F.scaled_dot_product_attention(h[:, :1], h, x),
            }
        )

    def test_idioms_of_vision_and_language_models(self):
        def qkv(m, h):
            return m.layer(h).view(len(h), ENTITIES, 3, 2, -1).permute(2, 0, 3, 1, 4)

        def unbound(m, h, x):
            return F.scaled_dot_product_attention(*qkv(m, h))

        def indexed(m, h, x):
            all_three = qkv(m, h)
            return F.scaled_dot_product_attention(all_three[0], all_three[1], all_three[-1])

        self.assert_graphs(
            {
                "unbound": Over(unbound, nn.Linear(WIDTH, 3 * WIDTH)),
                "indexed": Over(indexed, nn.Linear(WIDTH, 3 * WIDTH)),
                "rsqrt": lambda m, h, x: h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 0.1),
                "sqrt": lambda m, h, x: h / ((h * h).mean(-1, keepdim=True) + 1e-6).sqrt(),
            }
        )

    def test_a_table_comes_in_its_own_shape_unless_the_module_needs_a_channel(self):
        class Table(gymnasium.Env):
            observation_space = gymnasium.spaces.Box(-9, 9, (ENTITIES, 3))
            action_space = gymnasium.spaces.Discrete(2)

            def reset(self, seed=None):
                super().reset(seed=seed)
                return self.np_random.normal(size=(ENTITIES, 3)).astype("float32"), {}

            def step(self, action):
                return self.reset()[0], action, True, False, {}

        for name, module, features in (
            ("pooled", Over(lambda m, h, x: h.relu().mean(1)), WIDTH),
            ("attends", Over(lambda m, h, x: m.layer(h, h, h)[0].relu(), multihead()), 40),
            ("convolves", Over(lambda m, h, x: m.layer(x), nn.Conv2d(1, 2, 3)), 6),
        ):
            with self.subTest(name):
                run = hogpen.train(Table, module, steps=64, out=self.scratch / name, quiet=True)
                weights = safetensors.torch.load_file(run.folder / "model.safetensors")
                self.assertEqual(weights["policy.weight"].shape, (2, features))

    def test_multihead_attention(self):
        later = torch.ones(ENTITIES, ENTITIES, dtype=torch.bool).triu(1)

        def padded(m, h, x):
            return m.layer(h, h, h, padding(x), need_weights=False, attn_mask=later)[0]

        def pooled(m, h, x):
            return m.layer(m.seed.expand(len(x), -1, -1), h, h)[0]

        self.assert_graphs(
            {
                "self": Over(lambda m, h, x: m.layer(h, h, h)[0], multihead(dropout=0.2)),
                "weights": Over(lambda m, h, x: m.layer(h, h, h, padding(x))[1], multihead()),
                "padded": Over(padded, multihead(bias=False)),
                "pooled": Over(pooled, multihead()),
                "widths": Over(lambda m, h, x: m.layer(h, x, x)[0], multihead(kdim=3, vdim=3)),
            }
        )

    def test_transformers(self):
        options = {"dim_feedforward": 16, "batch_first": True}
        encoder = nn.TransformerEncoderLayer(
            WIDTH, 2, activation="gelu", norm_first=True, **options
        )
        decoder = nn.TransformerDecoderLayer(WIDTH, 4, **options)
        self.assert_graphs(
            {
                "encoder": Over(lambda m, h, x: m.layer(h), encoder),
                "decoder": Over(lambda m, h, x: m.layer(h[:, :2], h), decoder),
                "stack": networks.Transformer(dropout=0.1),
            }
        )

    def test_products_softmax_and_norms(self):
        self.assert_graphs(
            {
                "by hand": by_hand,
                "einsum": by_einsum,
                "weights": lambda m, h, x: (h @ m.square.T @ m.square).mT @ x,
                "vector": lambda m, h, x: (h @ m.seed[0, 0]).softmax(1)[:, None] @ h,
                "middle axis": lambda m, h, x: heads(h).softmax(1) + h.softmax(1).view_as(heads(h)),
                "rms": Over(lambda m, h, x: m.layer(h) + F.rms_norm(h, (5, 8)), nn.RMSNorm(8, 0.1)),
            }
        )

    def test_masks(self):
        def compared(m, h, x):
            first, second = x[..., :1], x[..., 1:2]
            masks = [first > 0.5, first >= 0.5, first < second, first <= 0, first == 1, first != -1]
            masks += [masks[0] | masks[2], masks[1] & ~masks[2], second.bool()]
            return h[..., :1] * torch.cat(masks, -1).float()

        self.assert_graphs(
            {
                "comparisons": compared,
                "count": lambda m, h, x: h * ((x > 0).sum(1, keepdim=True)[..., :1] == 3),
                "where": lambda m, h, x: torch.where(x.abs().sum(-1, keepdim=True) > 0, h, -h),
                "learned": lambda m, h, x: torch.where(h > 0, 2.0, h) * h.any(1, keepdim=True),
                "infinity": lambda m, h, x: h.masked_fill(padding(x)[..., None], -torch.inf),
            }
        )

    def test_what_a_graph_could_get_wrong_is_left_to_the_torch_engine(self):
        wide = nn.Parameter(torch.randn(WIDTH, 1000))
        for function, layer, reason in (
            (lambda m, h, x: torch.where(x != 0, 1 / x, 0) * h[..., :3], None, "where"),
            (lambda m, h, x: h * (x.sum(-1, keepdim=True) == 1), None, "eq"),
            (lambda m, h, x: h.masked_fill(h > 0, -torch.inf), None, "masked_fill"),
            (lambda m, h, x: h[..., :3] * ((x > 0) + (x > -1)), None, "add"),
            (lambda m, h, x: h @ m.layer[0], nn.ParameterList([wide]), "matmul"),
            (lambda m, h, x: F.dropout(h), None, "dropout in eval mode"),
            (lambda m, h, x: m.layer(h, h, h)[0], multihead(add_zero_attn=True), "Multihead"),
        ):
            with self.subTest(reason):
                result = self.export(Over(function, layer), (ENTITIES, 3))
                self.assertEqual(result.kind, "aten")
                self.assertIn(reason, result.reason)


if __name__ == "__main__":
    command.main()
