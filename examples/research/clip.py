"""PPO with a clip that leaves more room upwards than downwards, in place of the builtin loss."""

import hogpen
import torch
from torch import Tensor, nn
from torch.distributions import Categorical


def loss(
    model: nn.Module, batch: hogpen.Batch, builtin: Tensor
) -> tuple[Tensor, dict[str, Tensor]]:
    logits, value = model(batch.observation)
    policy = Categorical(logits=logits)
    ratio = (policy.log_prob(batch.action) - batch.log_probability).exp()
    gain = torch.min(ratio * batch.advantage, ratio.clamp(0.8, 1.4) * batch.advantage)
    error = (value - batch.target).square()
    return 0.25 * error - gain - 0.005 * policy.entropy(), {"ratio": ratio}


run = hogpen.train("cartpole", loss=loss, steps="2M", config={"stop.mean_return": 475})
print(run.reason, run.steps)
