"""DQN and SAC in plain PyTorch, on steps that one environment has recorded."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from gymnasium import spaces
from torch.distributions import Normal, TanhTransform

from tests.algorithms import reference
from tests.gym import worlds


def linear(weights, name, x):
    return F.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])


class Replayed:
    def __init__(self, kind, settings, weights, steps, seed):
        self.seen, self.actions = worlds.KINDS[kind]
        self.settings, self.replay, self.steps = settings, settings["replay"], steps
        self.weights = {name: each.double().requires_grad_() for name, each in weights.items()}
        self.target = {name: each.double() for name, each in weights.items()}
        self.optimizer = torch.optim.Adam(
            self.weights.values(), settings["learning_rate"], eps=settings["optimizer_eps"]
        )
        self.bits = reference.draws(seed, reference.MINIBATCH, 0)
        self.priorities = np.ones(len(steps))
        self.stats = []

    def noise(self):
        return []

    def row(self):
        sums = np.cumsum(self.priorities)
        first = int(np.searchsorted(sums, sums[-1] * (next(self.bits) >> 11) / 2**53, "right"))
        reward, discount = 0, 1
        for last in self.steps[first : first + self.replay["n_step"]]:
            reward += discount * last["reward"]
            discount *= 0 if last["terminated"] else self.settings["gamma"]
            if last["terminated"] or last["truncated"]:
                break
        return {
            "place": first,
            "priority": self.priorities[first],
            "x": spaces.flatten(self.seen, self.steps[first]["state"]),
            "action": self.steps[first]["action"],
            "reward": reward,
            "discount": discount,
            "next": spaces.flatten(self.seen, last["next"]),
            "mask": 1 if last["next_mask"] is None else last["next_mask"],
            "noise": self.noise(),
        }

    def draw(self):
        rows = [self.row() for _ in range(self.replay["batch"])]
        return {key: torch.tensor(np.array([row[key] for row in rows], float)) for key in rows[0]}

    def learn(self, updates):
        following = self.draw()
        for _ in range(updates):
            # The next batch is drawn while this one is trained on.
            batch, following = following, self.draw()
            share = (batch["priority"].min() / batch["priority"]) ** self.replay["importance"]
            self.optimizer.zero_grad()
            errors, stats = self.backward(batch, share)
            norm = torch.nn.utils.clip_grad_norm_(
                self.weights.values(), self.settings["max_grad_norm"]
            )
            self.optimizer.step()
            self.stats.append({k: v.item() for k, v in (stats | {"gradient_norm": norm}).items()})
            for name, weight in self.weights.items():
                self.target[name].lerp_(weight.detach(), self.settings["tau"])
            for place, error in zip(batch["place"].tolist(), errors.tolist(), strict=True):
                self.priorities[int(place)] = (error + 1e-6) ** self.replay["priority"]


class Dqn(Replayed):
    def values(self, weights, x):
        features = linear(weights, "0", x).tanh()
        values = linear(weights, "2", features)
        if not self.settings["duelling"]:
            return values
        return linear(weights, "duel.value", features) + values - values.mean(1, keepdim=True)

    def backward(self, batch, share):
        with torch.no_grad():
            later = self.values(self.target, batch["next"])
            chooser = self.values(self.weights, batch["next"]) if self.settings["double"] else later
            legal = batch["mask"].reshape(len(share), -1) > 0
            best = chooser.where(legal, -math.inf).argmax(1, keepdim=True)
            targets = batch["reward"] + batch["discount"] * later.gather(1, best)[:, 0]
        chosen = batch["action"].long()[:, None] - self.actions.start
        values = self.values(self.weights, batch["x"]).gather(1, chosen)[:, 0]
        loss = (share * (values - targets).square() / 2).mean()
        loss.backward()
        return (values - targets).abs(), {"value_loss": loss, "action_value": values.mean()}


class Sac(Replayed):
    def noise(self):
        def normal():
            first, second = ((next(self.bits) >> 40) / 2**24 for _ in range(2))
            return math.sqrt(-2 * math.log(1 - first)) * math.cos(2 * math.pi * second)

        return [[normal() for _ in self.actions.low] for _ in range(2)]

    def act(self, x, noise):
        features = linear(self.weights, "0", x).tanh()
        mean = linear(self.weights, "policy", features)
        deviation = linear(self.weights, "log_std", features).clamp(-20, 2).exp()
        draw = mean + deviation * noise
        slopes = TanhTransform().log_abs_det_jacobian(draw, draw.tanh())
        return draw.tanh(), (Normal(mean, deviation).log_prob(draw) - slopes).sum(1)

    def values(self, weights, x, action):
        both = torch.cat([x, action], 1)
        return torch.cat(
            [
                linear(weights, f"{name}.top.0", linear(weights, f"{name}.0", both).tanh())
                for name in ("critic1", "critic2")
            ],
            1,
        )

    def backward(self, batch, share):
        log_temperature = self.weights["log_temperature"]
        temperature = log_temperature.detach().exp()[0]
        with torch.no_grad():
            action, log_chance = self.act(batch["next"], batch["noise"][:, 1])
            later = self.values(self.target, batch["next"], action).amin(1)
            targets = batch["reward"] + batch["discount"] * (later - temperature * log_chance)
        low, high = torch.tensor(self.actions.low), torch.tensor(self.actions.high)
        taken = 2 * (batch["action"] - low) / (high - low) - 1
        values = self.values(self.weights, batch["x"], taken)
        errors = values - targets[:, None]
        value_loss = (share * errors.square().sum(1) / 2).mean()
        value_loss.backward()

        action, log_chance = self.act(batch["x"], batch["noise"][:, 0])
        worth = self.values(self.weights, batch["x"], action).amin(1)
        policy_loss = (temperature * log_chance - worth).mean()
        policy_loss.backward(inputs=[w for name, w in self.weights.items() if "critic" not in name])
        if not self.settings["fixed_temperature"]:
            (-log_temperature * (log_chance.detach() - len(low))).mean().backward()
        return errors.abs().mean(1), {
            "value_loss": value_loss,
            "action_value": values.mean(),
            "policy_loss": policy_loss,
            "entropy": -log_chance.mean(),
            "temperature": temperature,
        }
