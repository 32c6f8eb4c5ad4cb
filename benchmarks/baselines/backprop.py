"""The backprop workload in plain PyTorch, on processes over a shared model. Prints steps/s."""

import argparse
import os
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Barrier

import torch
import torch.nn.functional as F
from torch import nn
from torch.multiprocessing.spawn import start_processes

from benchmarks.baselines import models, timing
from benchmarks.workloads import BACKPROP_BATCH, SEED, SMALL_CONV


def step(model: nn.Module) -> int:
    """Returns the greedy action for a fresh state, and leaves a fresh batch's gradients."""
    state = torch.rand(1, *SMALL_CONV.input)
    batch = torch.rand(BACKPROP_BATCH, *SMALL_CONV.input)
    with torch.inference_mode():
        action = int(model(state).argmax())
    model.zero_grad()
    values = model(batch).max(dim=1).values
    F.smooth_l1_loss(values, torch.randn(BACKPROP_BATCH)).backward()
    return action


def _act(
    index: int,
    model: nn.Module,
    all_warm: Barrier,
    seconds: float,
    spans: "SimpleQueue[timing.Span]",
) -> None:
    torch.manual_seed(SEED + 1 + index)
    spans.put(timing.time_steps(lambda: step(model), all_warm, seconds))


def measure(processes: int, seconds: float) -> float:
    # Otherwise every actor's first backward step would start the GPU's driver.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    # The actors inherit this, and a fork is safe only while OpenMP has started no threads.
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    model = models.small_conv().share_memory()
    context = torch.multiprocessing.get_context("fork")
    spans: SimpleQueue[timing.Span] = context.SimpleQueue()
    arguments = (model, context.Barrier(processes), seconds, spans)
    start_processes(_act, arguments, nprocs=processes, start_method="fork")
    return timing.steps_per_second([spans.get() for _ in range(processes)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("processes", type=int)
    parser.add_argument("seconds", type=float)
    options = parser.parse_args()
    print(measure(options.processes, options.seconds))
