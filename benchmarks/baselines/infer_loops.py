"""The Python loops of the infer workload. A step ends with a batch's results in host memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch

from benchmarks.baselines.frames import Frames, rotations
from benchmarks.baselines.models import Atari
from benchmarks.workloads import ATARI, INFER_BATCH

_STEPS_BEFORE_CAPTURE = 3


@dataclass(frozen=True)
class Actor:
    """`step` runs on the actor's own thread, with `stream` current."""

    stream: torch.cuda.Stream
    step: Callable[[], object]


def _model() -> Atari:
    return Atari().requires_grad_(False).cuda()


def act(model: Atari, frames: torch.Tensor) -> tuple[torch.Tensor, ...]:
    logits, baselines = model(frames)
    return torch.multinomial(logits.softmax(dim=1), 1), logits, baselines


def _pin_and_copy(batches: Iterator[torch.Tensor]) -> torch.Tensor:
    return next(batches).pin_memory().cuda(non_blocking=True)


def default_stream(frames: Frames, count: int) -> list[Actor]:
    model = _model()

    def step(batches: Iterator[torch.Tensor]) -> list[torch.Tensor]:
        return [output.cpu() for output in act(model, _pin_and_copy(batches))]

    stream = torch.cuda.default_stream()
    return [Actor(stream, partial(step, own)) for own in rotations(frames.pageable_float32, count)]


def resident(frames: Frames, count: int) -> list[Actor]:
    model = _model()

    def step(batch: torch.Tensor) -> list[torch.Tensor]:
        outputs = [output.to("cpu", non_blocking=True) for output in act(model, batch)]
        torch.cuda.synchronize()
        return outputs

    stream = torch.cuda.default_stream()
    return [Actor(stream, partial(step, batch)) for batch in frames.resident_float32[:count]]


def stream_per_thread(frames: Frames, count: int) -> list[Actor]:
    model = _model()

    def actor(batches: Iterator[torch.Tensor]) -> Actor:
        stream = torch.cuda.Stream()

        def step() -> list[torch.Tensor]:
            on_gpu = act(model, _pin_and_copy(batches))
            outputs = [output.to("cpu", non_blocking=True) for output in on_gpu]
            stream.synchronize()
            return outputs

        return Actor(stream, step)

    return [actor(own) for own in rotations(frames.pageable_float32, count)]


def act_packed(model: Atari, frames: torch.Tensor) -> torch.Tensor:
    """For uint8 frames and a bfloat16 model. A row holds the action, the logits, the baseline."""
    logits, baselines = model(frames.to(torch.bfloat16, memory_format=torch.channels_last))
    logits = logits.float()
    # Gumbel-max draws from the softmax in fewer kernels than torch.multinomial.
    actions = (logits - torch.empty_like(logits).exponential_().log_()).argmax(dim=1, keepdim=True)
    return torch.cat([actions.float(), logits, baselines.float()], dim=1)


class _GraphStep:
    """A graph holds only addresses, so this owns everything that the graph reads and writes."""

    def __init__(self, model: Atari, batches: Iterator[torch.Tensor]) -> None:
        self.stream = torch.cuda.Stream()
        self._model = model
        self._batches = batches
        self._frames = next(batches).cuda()
        self._outputs = torch.empty(INFER_BATCH, 1 + ATARI.outputs, pin_memory=True)
        self._graph = torch.cuda.CUDAGraph()
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            # cuDNN chooses its kernels and cuBLAS takes a workspace, which a capture forbids.
            for _ in range(_STEPS_BEFORE_CAPTURE):
                act_packed(model, self._frames)
        # On the actor's own stream: graphs captured on one stream would share that workspace.
        with torch.cuda.graph(self._graph, stream=self.stream):
            self._outputs.copy_(act_packed(model, self._frames), non_blocking=True)

    def __call__(self) -> torch.Tensor:
        # The source moves through the pool, so this copy cannot be part of the graph.
        self._frames.copy_(next(self._batches), non_blocking=True)
        self._graph.replay()
        self.stream.synchronize()
        return self._outputs


def tuned_model(model: Atari) -> Atari:
    model = model.bfloat16()
    for parameter in model.parameters():
        if parameter.dim() == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    return model


def tuned(frames: Frames, count: int) -> list[Actor]:
    model = tuned_model(_model())
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        steps = [_GraphStep(model, own) for own in rotations(frames.pinned_uint8, count)]
    return [Actor(step.stream, step) for step in steps]


# Each makes its actors one at a time on the calling thread, as graph capture requires.
LOOPS: dict[str, Callable[[Frames, int], list[Actor]]] = {
    "default_stream": default_stream,
    "resident": resident,
    "stream_per_thread": stream_per_thread,
    "tuned": tuned,
}
