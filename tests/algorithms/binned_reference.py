"""DQN and SAC with distributions of returns (Bellemare et al., 2017), in plain PyTorch."""

import numpy as np
import torch

from tests.algorithms.replay_reference import Dqn, Sac, ends, linear

BINS = 9
RETURNS = torch.linspace(-5, 5, BINS).double()


def unit_of_rewards(steps, gamma):
    samples, running, last = [], 0, 0
    for step in steps[1:]:
        # The first reward only limits the second.
        limit = 10 * np.abs(samples or steps[0]["reward"]).max()
        reward = np.clip(step["reward"], -limit, limit)
        sample = running = gamma * running + reward
        steady = min(abs(reward), abs(last)) / (1 - gamma)
        if step["truncated"] and not step["terminated"] and steady > abs(sample):
            sample = np.copysign(steady, reward)
        samples.append(sample)
        running, last = (0, 0) if ends(step) else (running, reward)
    return max(np.std(samples), np.abs(samples).max() / 5)


def mean_of(logits):
    return logits.softmax(-1) @ RETURNS


def cross_entropy(logits, later, reward, discount, bonus=0):
    """Each of the later bins gives its chance to the two that are nearest to where it lands."""
    lands = (reward[:, None] + discount[:, None] * (RETURNS + bonus)).clamp(-5, 5)
    shares = (1 - (lands[..., None] - RETURNS).abs() / (RETURNS[1] - RETURNS[0])).relu()
    wanted = (later.softmax(-1)[..., None] * shares).sum(1)
    return -(wanted * logits.log_softmax(-1)).sum(-1)


class Scaled:
    def draw(self):
        batch = super().draw()
        batch["reward"] /= unit_of_rewards(self.steps, self.settings["gamma"])
        return batch


class BinnedDqn(Scaled, Dqn):
    def logits(self, weights, batch, key):
        features = self.features(weights, batch, key)
        advantages = linear(weights, "return_bins", features).unflatten(1, (BINS, -1)).mT
        value = linear(weights, "duel.value", features)[:, None]
        return value + advantages - advantages.mean(1, keepdim=True)

    def values(self, weights, batch, key):
        return mean_of(self.logits(weights, batch, key))

    def losses(self, batch, errors, reward, chosen, best):
        rows = range(len(reward))
        logits = self.logits(self.weights, batch, "x")[rows, chosen[:, 0]]
        later = self.logits(self.target, batch, "next")[rows, best[:, 0]]
        return cross_entropy(logits, later, reward, batch["discount"])


class BinnedSac(Scaled, Sac):
    entropy_per_entry = -0.5

    def logits(self, weights, x, action):
        both = torch.cat([x, action], 1)
        return torch.stack(
            [
                linear(weights, f"{name}.return_bins", linear(weights, f"{name}.0", both).tanh())
                for name in ("critic1", "critic2")
            ],
            1,
        )

    def values(self, weights, x, action):
        return mean_of(self.logits(weights, x, action))

    def fit_softly(self, batch, share, action, bonus):
        reward, discount = batch["reward"], batch["discount"]
        later = self.logits(self.target, batch["next"], action)
        later = later[range(len(share)), mean_of(later).argmin(1)]
        logits = self.logits(self.weights, batch["x"], self.taken(batch))
        losses = [
            cross_entropy(x, later, reward, discount, bonus[:, None]) for x in logits.unbind(1)
        ]
        loss = (share * sum(losses)).mean()
        loss.backward()
        values = mean_of(logits)
        errors = values - (reward + discount * (mean_of(later) + bonus))[:, None]
        return errors.abs().mean(1), {"value_loss": loss, "action_value": values.mean()}
