"""The sizes of the reference workloads, and the work that follows from them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Conv:
    channels: int
    kernel: int
    stride: int
    padding: int = 0


@dataclass(frozen=True)
class Network:
    """Convolutions and one hidden linear layer, each followed by a ReLU, then linear outputs."""

    input: tuple[int, int, int]
    convs: tuple[Conv, ...]
    hidden: int
    outputs: int

    def shapes(self) -> list[tuple[int, int, int]]:
        """The input's shape, then that of each convolution's output."""
        shapes = [self.input]
        for conv in self.convs:
            height, width = (
                (side + 2 * conv.padding - conv.kernel) // conv.stride + 1
                for side in shapes[-1][1:]
            )
            shapes.append((conv.channels, height, width))
        return shapes

    def forward_flops(self) -> list[int]:
        """Of each layer, for one row. A multiply-add counts as two."""
        shapes = self.shapes()
        products = [
            math.prod(after) * before[0] * conv.kernel**2
            for conv, before, after in zip(self.convs, shapes[:-1], shapes[1:], strict=True)
        ]
        products += [math.prod(shapes[-1]) * self.hidden, self.hidden * self.outputs]
        return [2 * count for count in products]


SEED = 42

SMALL_CONV = Network((1, 24, 24), (Conv(32, 5, 2, padding=1), Conv(32, 5, 2)), hidden=32, outputs=3)
BACKPROP_BATCH = 5

INFER_ACTIONS = 6
# The last output is the baseline.
ATARI = Network(
    (4, 84, 84),
    (Conv(32, 8, 4), Conv(64, 4, 2), Conv(64, 3, 1)),
    hidden=512,
    outputs=INFER_ACTIONS + 1,
)
INFER_BATCH = 60
FRAME_BYTES = math.prod(ATARI.input)


def backprop_step_flops() -> int:
    layers = SMALL_CONV.forward_flops()
    # Each layer has a gradient for its weights and, but for the first, one for its input.
    backward = sum(layers) + sum(layers[1:])
    return (1 + BACKPROP_BATCH) * sum(layers) + BACKPROP_BATCH * backward
