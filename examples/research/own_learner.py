"""A whole algorithm on hogpen's actors: PPO, as a single-file script would write it."""

import hogpen
import torch
from torch import Tensor, nn
from torch.distributions import Categorical


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logits = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 2))
        self.value = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(x), self.value(x).squeeze(-1)


def ppo_loss(net: Net, batch: hogpen.Batch) -> Tensor:
    logits, value = net(batch.observation)
    ratio = (Categorical(logits=logits).log_prob(batch.action) - batch.log_probability).exp()
    advantage = (batch.advantage - batch.advantage.mean()) / (batch.advantage.std() + 1e-8)
    gain = torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
    return torch.mean(0.5 * (value - batch.target).square() - gain)


torch.manual_seed(0)
net = Net()
optimizer = torch.optim.Adam(net.parameters(), 3e-3)
with hogpen.Actors("CartPole-v1", net, total_envs=32, rollout=64) as actors:
    for _ in range(40):
        batch = actors.collect().flatten()
        for _ in range(4):
            for rows in torch.randperm(len(batch)).chunk(4):
                optimizer.zero_grad()
                ppo_loss(net, batch[rows]).backward()
                optimizer.step()
        print(f"mean return {batch.episode_return.nanmean():.0f}")
