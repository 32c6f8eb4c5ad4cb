"""The networks and algorithms at which a GPU is measured: fixed ones, and ones drawn from a seed.

Layers are written as in a configuration's `model`.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

Layer = str | dict[str, Any]
Shape = tuple[int, ...]

OBSERVATIONS: dict[str, Shape] = {"cartpole": (4,), "catch": (1, 24, 24), "pendulum": (3,)}
GATES = {"gru": 3, "lstm": 4, "mingru": 2}
# Steps before a replayed sequence that only bring the state up to date, and those of the sequence.
BURN_IN, SEQUENCE = 8, 16
_DRAWN = 20


def parse(layer: Layer) -> tuple[str, Any]:
    return (layer, None) if isinstance(layer, str) else next(iter(layer.items()))


def after(layer: Layer, shape: Shape) -> tuple[Shape, int]:
    """The shape of the layer's result, and its multiply-adds for one row."""
    kind, value = parse(layer)
    size = math.prod(shape)
    if kind == "linear":
        return (*shape[:-1], value), size * value
    if kind in GATES:
        return (value,), GATES[kind] * value * (size + (0 if kind == "mingru" else value))
    if kind in ("conv", "max_pool"):
        reach = 2 * value.get("padding", 0) - value["kernel"]
        sides = [(side + reach) // value.get("stride", 1) + 1 for side in shape[1:]]
        result = (value.get("channels", shape[0]), *sides)
        return result, (kind == "conv") * math.prod(result) * shape[0] * value["kernel"] ** 2
    if kind == "attention":
        return shape, size * (4 * shape[1] + 2 * shape[0])
    if kind == "residual":
        return shape, products(value, shape)
    return {"flatten": (size,), "reshape": tuple(value or ())}.get(kind, shape), 0


def products(layers: Sequence[Layer], shape: Shape) -> int:
    total = 0
    for layer in layers:
        shape, count = after(layer, shape)
        total += count
    return total


@dataclass(frozen=True)
class Workload:
    name: str
    layers: tuple[Layer, ...]
    algorithm: str = "ppo"
    env: str = "cartpole"
    precision: str = "bfloat16"
    envs: int = 4096
    learning_rate: float = 5e-4
    # Of ppo.
    rollout: int = 32
    minibatches: int = 4
    epochs: int = 2
    # Of the others: the steps in an update, and the updates for each step of all environments.
    batch: int = 256
    updates: int = 4

    @property
    def recurrent(self) -> bool:
        return any(parse(layer)[0] in GATES for layer in self.layers)

    @property
    def flops(self) -> float:
        """For each step. A backward pass counts as two forward ones, and as one to the inputs."""
        forward = 2 * products(self.layers, OBSERVATIONS[self.env])
        if self.algorithm == "ppo":
            return forward * (1 + 3 * self.epochs)
        # A recurrent SAC's critics share the policy's layers, so it counts as DQN does.
        passes = 16 if self.algorithm == "sac" and not self.recurrent else 5
        return forward * (1 + passes * self.batch * self.updates / self.envs)


def _mlp(widths: Sequence[int], *following: Layer) -> tuple[Layer, ...]:
    return tuple(each for width in widths for each in ({"linear": width}, *following))


def _block(width: int, inner: int, activation: str = "relu", norm: str = "layer_norm") -> Layer:
    return {"residual": [norm, {"linear": inner}, activation, {"linear": width}]}


def _conv(channels: int, kernel: int, stride: int = 1, padding: int = 0) -> Layer:
    return {"conv": {"channels": channels, "kernel": kernel, "stride": stride, "padding": padding}}


def _transformer(entities: int, width: int, heads: int, inner: int) -> tuple[Layer, ...]:
    """Over strips of Catch's screen."""
    return (
        {"reshape": [entities, math.prod(OBSERVATIONS["catch"]) // entities]},
        {"linear": width},
        {"residual": ["layer_norm", {"attention": {"heads": heads}}]},
        _block(width, inner),
        "flatten",
        *_mlp([128], "relu"),
    )


def _impala() -> tuple[Layer, ...]:
    layers: list[Layer] = []
    for channels in (16, 32, 32):
        conv = _conv(channels, 3, padding=1)
        block: Layer = {"residual": ["relu", conv, "relu", conv]}
        layers += [conv, {"max_pool": {"kernel": 3, "stride": 2, "padding": 1}}, block, block]
    return (*layers, "relu", "flatten", *_mlp([256], "relu"))


def _sac(name: str, layers: tuple[Layer, ...], **settings: Any) -> Workload:
    return replace(
        Workload(name, layers, "sac", "pendulum", envs=4, learning_rate=3e-4), **settings
    )


FIXED = (
    Workload("PPO 128, 128, ReLU", _mlp([128, 128], "relu")),
    Workload("PPO 128, 128, layer norm", _mlp([128, 128], "layer_norm", "relu")),
    Workload("PPO 192, 192, SiLU", _mlp([192, 192], "silu")),
    Workload("PPO 512, 256, 128, ELU", _mlp([512, 256, 128], "elu")),
    Workload("PPO 1024, 1024, ReLU", _mlp([1024, 1024], "relu")),
    Workload("PPO 128, two residual blocks", (*_mlp([128]), _block(128, 512), _block(128, 512))),
    Workload("PPO 128, GRU 128", (*_mlp([128], "relu"), {"gru": 128})),
    Workload(
        "PPO two convolutions, 128",
        (_conv(32, 5, 2), "relu", _conv(32, 5, 2), "relu", "flatten", *_mlp([128], "relu")),
        env="catch",
    ),
    Workload(
        "PPO 64, 64, tanh, 32 x 128 steps", _mlp([64, 64], "tanh"), envs=32, rollout=128, epochs=4
    ),
    Workload("PPO attention over 16 entities", _transformer(16, 64, 4, 128), env="catch"),
    _sac("SAC 256, 256, float32", _mlp([256, 256], "relu"), precision="float32"),
    _sac("SAC 512, two blocks of 2048", (*_mlp([512]), _block(512, 2048), _block(512, 2048))),
    _sac(
        "SAC 512, 256, 128, batch 8192",
        _mlp([512, 256, 128], "layer_norm", "silu"),
        envs=1024,
        batch=8192,
        updates=2,
    ),
    _sac("SAC 128, GRU 128", (*_mlp([128], "relu"), {"gru": 128})),
    Workload("DQN impala", _impala(), "dqn", "catch", envs=32, updates=1),
)


def _draw(chance: random.Random) -> Workload:
    def width(least: int, most: int) -> int:
        return 8 * round(math.exp(chance.uniform(math.log(least), math.log(most))) / 8)

    activation = chance.choice(["relu", "tanh", "elu", "silu", "gelu"])
    norm = chance.choice(["layer_norm", "rms_norm"])
    kind = chance.choice(["mlp", "normed", "residual", "recurrent", "conv", "attention"])
    sizes = [width(48, 768) for _ in range(chance.randint(2, 4))]
    layers = _mlp(sizes, *([norm] if kind == "normed" else []), activation)
    name = f"{', '.join(map(str, sizes))}, {f'{norm}, ' if kind == 'normed' else ''}{activation}"
    if kind == "residual":
        size, blocks = width(64, 384), chance.randint(1, 3)
        inner = size * chance.choice([2, 4])
        layers = (*_mlp([size]), *[_block(size, inner, activation, norm)] * blocks)
        name = f"{size}, {blocks} blocks of {inner}, {norm}, {activation}"
    elif kind == "recurrent":
        cell, size = chance.choice(list(GATES)), width(48, 320)
        layers, name = (*_mlp(sizes[:1], activation), {cell: size}), f"{sizes[0]}, {cell} {size}"
    elif kind == "conv":
        first, second, kernel = width(16, 48), width(16, 64), chance.randint(3, 5)
        convs = (_conv(first, kernel, 2), activation, _conv(second, 3, 2), activation)
        layers = (*convs, "flatten", *_mlp(sizes[:1], activation))
        name = f"convolutions {first} ({kernel} x {kernel}), {second}, {sizes[0]}, {activation}"
    elif kind == "attention":
        entities, heads = chance.choice([8, 12, 16, 24]), chance.choice([2, 4])
        size = heads * chance.choice([8, 16, 24])
        layers = _transformer(entities, size, heads, 2 * size)
        name = f"attention over {entities} of {size}, {heads} heads"
    if kind in ("conv", "attention"):
        envs = chance.choice([512, 1024, 2048])
        return Workload(f"PPO {name}; {envs} envs", layers, env="catch", envs=envs)
    if kind != "recurrent" and chance.random() < 0.4:
        envs, batch, updates = chance.choice([(4, 128, 4), (4, 512, 4), (256, 2048, 2)])
        return _sac(f"SAC {name}; batch {batch}", layers, envs=envs, batch=batch, updates=updates)
    envs, rollout = chance.choice([256, 1024, 4096, 8192]), chance.choice([16, 32, 64])
    return Workload(f"PPO {name}; {envs} x {rollout}", layers, envs=envs, rollout=rollout)


def workloads(seed: int, words: Sequence[str] = ()) -> list[Workload]:
    """With `words`, only those whose name has one of them."""
    chance = random.Random(seed)
    works = [*FIXED, *(_draw(chance) for _ in range(_DRAWN))]
    return [work for work in works if not words or any(word in work.name for word in words)]
