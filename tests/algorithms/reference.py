"""The three algorithms under `sync` in plain PyTorch, on steps that environments have recorded."""

import math
from unittest import mock

import numpy as np
import torch
import torch.nn.functional as F
from gymnasium import spaces
from torch.distributions import Categorical, Normal

from tests.gym import worlds

ENVIRONMENT, MINIBATCH = 3, 4
ALL = (1 << 64) - 1


def mix(value):
    value = (value + 0x9E3779B97F4A7C15) & ALL
    value = ((value ^ value >> 30) * 0xBF58476D1CE4E5B9) & ALL
    value = ((value ^ value >> 27) * 0x94D049BB133111EB) & ALL
    return value ^ value >> 31


def draws(seed, purpose, env, *counters):
    """The stream of common/random.h, which says who an environment is and orders its steps."""
    value = mix(seed)
    for field in (purpose, 0, 0, 0, env):
        value = mix(value ^ field)
    for counter in counters:
        value = mix(value) ^ mix(counter)
    a, b, c, d = (value := mix(value) for _ in range(4))
    while True:
        total = (a + d) & ALL
        yield ((total << 23 | total >> 41) + a) & ALL
        c, d = c ^ a, d ^ b
        a, b, c, d = a ^ d, b ^ c, c ^ (b << 17) & ALL, (d << 45 | d >> 19) & ALL


def shuffled(count, stream):
    order = list(range(count))
    for i in reversed(range(1, count)):
        j = (next(stream) >> 32) * (i + 1) >> 32
        order[i], order[j] = order[j], order[i]
    return order


class ExactMuon(torch.optim.Muon):
    def step(self):
        """Without rounding to bfloat16 for the Newton-Schulz steps."""
        with mock.patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone):
            super().step()


def optimizers(settings, weights, hidden):
    """Each weight belongs to one of them. `hidden` names the matrices that are no head's."""
    kind, eps = settings.get("optimizer", "adam"), settings["optimizer_eps"]
    decay = settings.get("weight_decay", 0.01 if kind == "adamw" else 0)
    if kind != "muon":
        make = {
            "adam": torch.optim.Adam,
            "adamw": torch.optim.AdamW,
            "rmsprop": torch.optim.RMSprop,
        }
        return [make[kind](weights.values(), eps=eps, weight_decay=decay)]
    matrices = [weights[name] for name in hidden]
    others = [each for name, each in weights.items() if name not in hidden]
    momentum = settings.get("muon_momentum", 0.95)
    return [
        ExactMuon(matrices, weight_decay=decay, momentum=momentum, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, eps=eps, weight_decay=decay),
    ]


class Reference:
    q_head = "2"

    def __init__(self, kind, settings, weights):
        self.seen, self.actions = worlds.KINDS[kind]
        self.settings, self.algorithm = settings, settings["algorithm"]
        self.weights = {
            name: tensor.double().requires_grad_()
            for name, tensor in weights.items()
            if "/" not in name
        }
        hidden = [name for name in self.weights if name.endswith("0.weight")]
        self.optimizers = optimizers(settings, self.weights, hidden)
        self.rate_factors = [1]
        self.sizes = [size for size, _ in worlds.choices(self.actions)]
        flags = [
            np.full(spaces.flatdim(leaf), isinstance(leaf, spaces.Box))
            for leaf, _ in worlds.leaves(self.seen)
        ]
        self.from_box = torch.tensor(np.concatenate(flags) & settings["normalize"]["observations"])
        self.first, self.observed, self.returns, self.discounted, self.batches = [], [], [], 0, 0
        self.stats = []

    def network(self, x, prefix, head):
        def linear(name, x):
            return F.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

        return linear(
            head,
            self.remembered(linear(f"{prefix}0", x[..., : len(self.from_box)]).tanh(), x, prefix),
        )

    def remembered(self, features, x, prefix):
        return features

    def with_state(self, batch, after):
        """The inputs of each step, and those of the state that follows it."""
        return batch["x"], after

    def value(self, x, mask):
        if self.algorithm == "q_lambda":
            return self.network(x, "", self.q_head).masked_fill(~mask, -torch.inf).amax(-1)
        separate = self.settings["value_network"] == "separate"
        return self.network(x, "value." if separate else "", "baseline")[..., 0]

    def policy(self, x, mask, chosen, sample):
        """The log-probability and the entropy."""
        logits, means = self.network(x, "", "policy").tensor_split([sum(self.sizes)], -1)
        parts = logits.masked_fill(~mask, -torch.inf).split(self.sizes, -1) if self.sizes else []
        terms = [(Categorical(logits=part), chosen[..., i]) for i, part in enumerate(parts)]
        for i in range(means.shape[-1]):
            terms.append((Normal(means[..., i], self.weights["log_std"][i].exp()), sample[..., i]))
        return sum(each.log_prob(x) for each, x in terms), sum(each.entropy() for each, _ in terms)

    def statistics(self):
        """Of the observations. Those of the first batches only set the limits for later ones."""
        variance, mean = torch.var_mean(torch.cat(self.observed or self.first), 0, correction=0)
        return mean, variance.sqrt()

    def normalized(self, x):
        if not self.first:
            return x * ~self.from_box
        mean, deviation = self.statistics()
        z = ((x - mean) / deviation).nan_to_num(0, 0, 0)
        return torch.where(
            self.from_box, z.where(z.abs() <= 5, 5 * z.sign() * (1 + (z.abs() / 5).log())), x
        )

    def observe(self, x):
        if self.first:
            mean, deviation = self.statistics()
            x = x.clamp(mean - 30 * deviation, mean + 30 * deviation).where(deviation > 0, x)
        (self.first if sum(map(len, self.first)) < 256 else self.observed).append(x)

    def columns(self, steps):
        """`steps` has a list for each environment. Each tensor is environments x steps x ..."""

        def column(read, dtype=torch.float64):
            return torch.tensor(
                np.array([[read(step) for step in env] for env in steps]), dtype=dtype
            )

        def sample(step):
            parts = worlds.leaves(self.actions, step["action"])
            return [x for leaf, value in parts if isinstance(leaf, spaces.Box) for x in value]

        def mask(name):
            everything = np.ones(sum(self.sizes))
            return column(lambda step: everything if step[name] is None else step[name], torch.bool)

        return {
            "x": column(lambda step: spaces.flatten(self.seen, step["state"])),
            "next": column(lambda step: spaces.flatten(self.seen, step["next"])),
            "mask": mask("mask"),
            "next_mask": mask("next_mask"),
            "chosen": column(
                lambda step: [i for _, i in worlds.choices(self.actions, step["action"])],
                torch.long,
            ),
            "sample": column(sample),
            "reward": column(lambda step: step["reward"]),
            "terminated": column(lambda step: step["terminated"], torch.bool),
            "ended": column(lambda step: step["terminated"] or step["truncated"], torch.bool),
        }

    def scaled(self, rewards, ended):
        """The rewards, and the threshold of smooth-L1."""
        if not self.settings["normalize"]["rewards"]:
            return rewards, 1.0
        self.batches += 1
        if self.returns:
            limit = 10 * torch.cat(self.returns).abs().max()
            rewards = rewards.clamp(-limit, limit)
        if self.batches == 2:  # The first has only set that limit.
            self.returns, self.discounted = [], 0
        for reward, over in zip(rewards.T, ended.T, strict=True):
            self.returns.append(self.settings["gamma"] * self.discounted + reward)
            self.discounted = self.returns[-1] * ~over
        returns = torch.cat(self.returns)
        unit = returns.std(correction=0)
        return rewards / unit, float(2 * returns.abs().max() / unit)

    @torch.no_grad()
    def prepare(self, steps):
        batch, gamma = self.columns(steps), self.settings["gamma"]
        raw, batch["x"], after = (
            batch["x"],
            self.normalized(batch["x"]),
            self.normalized(batch["next"]),
        )
        self.observe(raw.flatten(0, 1))
        batch["x"], after = self.with_state(batch, after)
        rewards, threshold = self.scaled(batch["reward"], batch["ended"])
        values = batch["value"] = self.value(batch["x"], batch["mask"])
        # Each is a sequence of one step.
        later = self.next_values(batch, after[:, :, None], batch["next_mask"][:, :, None])
        if self.algorithm == "ppo":
            batch["old"] = self.log_probabilities(batch)
        weights = self.importance(batch)
        errors = rewards + gamma * later * ~batch["terminated"] - values
        advantages, later = torch.zeros_like(errors), 0
        for t in reversed(range(errors.shape[1])):
            later = errors[:, t] + gamma * self.settings["lambda"] * later * ~batch["ended"][:, t]
            advantages[:, t] = later
            later = later * weights[:, t]
        batch["target"] = weights * advantages + values
        self.explained = float(1 - (weights * advantages).var() / batch["target"].var())
        if self.settings["normalize"]["advantages"]:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        batch["advantage"] = weights * advantages
        return batch, threshold

    def next_values(self, batch, after, mask):
        return self.value(after, mask)[:, :, 0]

    def log_probabilities(self, batch):
        return self.policy(batch["x"], batch["mask"], batch["chosen"], batch["sample"])[0]

    def importance(self, batch):
        return torch.ones_like(batch["reward"])

    def loss(self, part, threshold, left):
        """`left` is what the decay leaves of the clip."""
        settings, target = self.settings, part["target"]
        if self.algorithm == "q_lambda":
            values = self.network(part["x"], "", self.q_head).gather(-1, part["chosen"])[..., 0]
            loss = F.huber_loss(values, target, delta=threshold)
            return loss, {"value_loss": loss, "action_value": values.mean()}
        logs, entropy = self.policy(part["x"], part["mask"], part["chosen"], part["sample"])
        values, stats = self.value(part["x"], None), {"entropy": entropy.mean()}
        if self.algorithm == "actor_critic":
            stats["policy_loss"] = -(part["advantage"] * logs).mean()
            stats["value_loss"] = F.huber_loss(values, target, delta=threshold)
        else:
            ratio, clip = (logs - part["old"]).exp(), settings["clip"] * left
            gains = torch.stack([ratio, ratio.clamp(1 - clip, 1 + clip)]) * part["advantage"]
            limit = settings["value_clip"] or torch.inf
            held = part["value"] + (values - part["value"]).clamp(-limit, limit)
            stats["policy_loss"] = -gains.amin(0).mean()
            stats["value_loss"] = (torch.stack([values, held]) - target).square().amax(0).mean() / 2
            stats["approx_kl"] = (ratio - 1 - ratio.log()).mean()
            stats["clip_fraction"] = ((ratio - 1).abs() > clip).double().mean()
        loss = stats["policy_loss"] + settings["value_weight"] * stats["value_loss"]
        return loss - settings["entropy_weight"] * stats["entropy"], stats

    def left(self, step):
        """What the schedule leaves of the learning rate and of the clip."""
        schedule = self.settings.get("schedule", "linear")
        if schedule == "adaptive_kl":
            return 1
        done = step / self.settings["decay_steps"]
        return (1 + math.cos(math.pi * done)) / 2 if schedule == "cosine" else 1 - done

    def adapt(self, kl):
        factor, desired = self.rate_factors[-1], self.settings["desired_kl"]
        factor *= 1 / 1.5 if kl > 2 * desired else 1.5 if kl < desired / 2 else 1
        self.rate_factors.append(min(max(factor, 0.01), 10))

    def learn(self, steps, seed, first_step):
        settings, (batch, threshold) = self.settings, self.prepare(steps)
        envs, length, parts = len(steps), len(steps[0]), settings["minibatches"]
        together = settings.get("sequence", 1)
        left = self.left(first_step)
        for epoch in range(settings["epochs"]):
            rate = settings["learning_rate"] * left * self.rate_factors[-1]
            order = [
                [(env, together * time + t) for t in range(together)]
                for env in range(envs)
                for time in shuffled(
                    length // together, draws(seed, MINIBATCH, env, first_step, epoch)
                )
            ]
            for part in range(parts):
                rows = tuple(torch.tensor(order[part::parts]).movedim(-1, 0))
                loss, stats = self.loss({k: v[rows] for k, v in batch.items()}, threshold, left)
                for optimizer in self.optimizers:
                    optimizer.zero_grad()
                loss.backward()
                stats["gradient_norm"] = torch.nn.utils.clip_grad_norm_(
                    self.weights.values(), settings["max_grad_norm"]
                )
                for optimizer in self.optimizers:
                    optimizer.param_groups[0]["lr"] = rate
                    optimizer.step()
                self.stats.append(
                    {name: value.item() for name, value in stats.items()}
                    | {"explained_variance": self.explained}
                )
            kl = np.mean([each.get("approx_kl", 0) for each in self.stats[-parts:]])
            if settings.get("schedule") == "adaptive_kl":
                self.adapt(kl)
            if kl > (settings["target_kl"] or np.inf):
                break


class Overlapped(Reference):
    """PPO on batches that were played before the one before them was learned from."""

    def __init__(self, kind, settings, weights):
        super().__init__(kind, settings, weights)
        self.actor = Reference(kind, settings, weights)
        self.least_weight = 1

    def normalized(self, x):
        return self.actor.normalized(x)

    def next_values(self, batch, after, mask):
        now, then = (Reference.next_values(each, batch, after, mask) for each in (self, self.actor))
        return torch.where(batch["ended"], then, now)

    def importance(self, batch):
        weights = (batch["old"] - self.actor.log_probabilities(batch)).exp().clamp(max=1)
        self.least_weight = min(self.least_weight, float(weights.min()))
        return weights

    def prepare(self, steps):
        before = list(self.first), list(self.observed)
        prepared = super().prepare(steps)
        self.actor.weights = {name: each.detach().clone() for name, each in self.weights.items()}
        self.actor.first, self.actor.observed = before
        return prepared


class Recurrent(Reference):
    """With a cell of torch.nn after the tanh. Each input also has whether it goes on from the step
    before it, and the state that acting had there."""

    q_head = "3"

    def __init__(self, kind, settings, weights):
        super().__init__(kind, settings, weights)
        self.prefixes = [
            name.removesuffix("2.weight_hh") for name in sorted(self.weights) if "weight_hh" in name
        ]
        gates, width = self.weights["2.weight_hh"].shape
        self.lstm = gates == 4 * width
        self.cell = (torch.nn.LSTMCell if self.lstm else torch.nn.GRUCell)(8, width)
        self.size = (1 + self.lstm) * width
        self.carried = None

    def step(self, features, state, prefix):
        weights = {name: self.weights[f"{prefix}2.{name}"] for name in self.cell.state_dict()}
        state = state.chunk(2, 1) if self.lstm else state
        after = torch.func.functional_call(self.cell, weights, (features, state))
        return (after[0], torch.cat(after, 1)) if self.lstm else (after, after)

    def remembered(self, features, x, prefix):
        lead, results = features.shape[:-2], []
        features, extras = features.flatten(0, -3), x.flatten(0, -3)[..., len(self.from_box) :]
        state = extras[:, 0, 1:].split(self.size, 1)[self.prefixes.index(prefix)]
        for t in range(features.shape[1]):
            result, state = self.step(features[:, t], state * extras[:, t, :1], prefix)
            results.append(result)
        return torch.stack(results, 1).unflatten(0, lead)

    def with_state(self, batch, after):
        if self.carried is None:
            self.carried = torch.zeros(len(after), 1 + self.size * len(self.prefixes)).double()
        before, later = [], []
        for x, ended in zip(batch["x"].unbind(1), batch["ended"].unbind(1), strict=True):
            before.append(self.carried)
            states = [
                self.step(
                    F.linear(
                        x, self.weights[f"{prefix}0.weight"], self.weights[f"{prefix}0.bias"]
                    ).tanh(),
                    state,
                    prefix,
                )[1]
                for prefix, state in zip(
                    self.prefixes, self.carried[:, 1:].split(self.size, 1), strict=True
                )
            ]
            later.append(torch.cat([torch.ones(len(x), 1), *states], 1))
            self.carried = later[-1] * ~ended[:, None]
        return torch.cat([batch["x"], torch.stack(before, 1)], 2), torch.cat(
            [after, torch.stack(later, 1)], 2
        )
