"""Vector environments in PyTorch, whose arrays are on the GPU."""

import os

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv

# The emulated GPU's memory is the host's, so tensors only have to claim to be there.
EMULATED = "HOGPEN_UNDER_TEST" in os.environ
DEVICE = "cpu" if EMULATED else "cuda"
if EMULATED:
    torch.Tensor.__dlpack_device__ = lambda _self: (2, 0)
    torch.Tensor.__dlpack__ = lambda self, stream: torch.utils.dlpack.to_dlpack(self)
    torch.Tensor.to = lambda self, _device, dtype: self if dtype is None else self.type(dtype)
else:
    # Whoever takes the observations then has to wait for them.
    torch.cuda.set_stream(torch.cuda.Stream())

IMAGE = spaces.Box(0, 255, (5, 5, 3), np.uint8)
SPACES = {
    "image": IMAGE,
    "wide": spaces.Box(-9, 9, (1024,)),
    "dict": spaces.Dict(
        action_mask=spaces.MultiBinary(3), image=IMAGE, arm=spaces.Box(-9, 9, (2,), np.float64)
    ),
}


class Counters(VectorEnv):
    """Each counts at the pace of its actions. All that it shows depends on the count."""

    def __init__(self, num_envs, shows, mode="SameStep", trace=None):
        self.num_envs, self.shows, self.trace = num_envs, shows, trace
        self.metadata = {"autoreset_mode": mode}
        self.single_observation_space = SPACES[shows]
        self.single_action_space = spaces.Discrete(3)
        self.members = torch.arange(num_envs, device=DEVICE)
        self.counts, self.ages = self.members % 5, 0 * self.members
        self.steps = 0

    def observe(self):
        counts = self.counts[:, None]
        if self.shows == "wide":
            return torch.sin(counts * torch.arange(1024, device=DEVICE))
        image = (counts * torch.arange(75, device=DEVICE) % 256).byte().view(-1, 5, 5, 3)
        if self.shows == "image":
            return image
        arm = torch.stack([self.counts / 9, self.ages / 5]).double().T
        return {
            "action_mask": counts % 3 != torch.arange(3, device=DEVICE),
            "image": image,
            "arm": arm,
        }

    def restart(self, ended):
        self.counts = torch.where(ended, self.members % 5, self.counts)
        self.ages = torch.where(ended, 0, self.ages)
        return self.observe()

    def reset(self, *, seed=None, options=None):
        return self.restart(options["reset_mask"] if options else self.members >= 0), {}

    def profile(self):
        """Traces ten steps of this process, with all that the worker does between them."""
        if self.steps == 5:
            self.profiler = torch.profiler.profile(
                activities=[torch.profiler.ProfilerActivity.CUDA]
            )
            self.profiler.start()
        elif self.steps == 15:
            self.profiler.stop()
            self.profiler.export_chrome_trace(self.trace)
        self.steps += 1

    def step(self, actions):
        assert actions.device.type == DEVICE
        if self.trace:
            self.profile()
        self.counts, self.ages = self.counts + actions, self.ages + 1
        results = (self.counts % 4 / 4, self.counts > 8, self.ages > 4)
        info, shown = {"count": self.counts}, self.observe()
        if self.shows == "dict":
            # As Gymnasium's own vectors have them.
            ended = (results[1] | results[2]).tolist()
            each = [{key: part[i] for key, part in shown.items()} for i in range(self.num_envs)]
            shown = [last if end else None for last, end in zip(each, ended, strict=True)]
        if self.metadata["autoreset_mode"] == "Disabled":
            return shown, *results, info
        return self.restart(results[1] | results[2]), *results, info | {"final_obs": shown}
