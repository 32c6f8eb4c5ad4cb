"""DQN, SAC and TD3 in plain PyTorch, on steps that one environment has recorded."""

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


def ends(step):
    return step["terminated"] or step["truncated"]


class Replayed:
    model = "[linear: 8, tanh]"

    def __init__(self, kind, settings, weights, steps, seed):
        self.seen, self.actions = worlds.KINDS[kind]
        self.settings, self.replay, self.steps = settings, settings["replay"], steps
        self.weights = {name: each.double().requires_grad_() for name, each in weights.items()}
        self.target = {name: each.double() for name, each in weights.items()}
        self.optimizer = torch.optim.Adam(
            self.weights.values(), settings["learning_rate"], eps=settings["optimizer_eps"]
        )
        self.seed = seed
        self.priorities = np.ones(len(steps))
        self.stats = []

    def noise(self, bits):
        return []

    def step(self):
        moves = (self.update + 1) % self.settings.get("policy_delay", 1) == 0
        # Otherwise the policy's gradient has counted only towards the norm.
        for weight in [] if moves else self.policy_weights():
            weight.grad = None
        self.optimizer.step()
        for name, weight in self.weights.items():
            self.target[name].lerp_(weight.detach(), self.settings["tau"] * moves)
            if self.settings.get("unit_norm") and weight.dim() == 2 and weight.grad is not None:
                weight.data /= weight.data.norm(dim=1, keepdim=True)

    def bits(self, row):
        return reference.draws(self.seed, reference.MINIBATCH, 0, self.update, row)

    def find(self, bits):
        sums = np.cumsum(self.priorities)
        return int(np.searchsorted(sums, sums[-1] * (next(bits) >> 11) / 2**53, "right"))

    def row(self, first, bits):
        reward, discount = 0, 1
        for end in range(first, min(first + self.replay["n_step"], len(self.steps))):
            last = self.steps[end]
            reward += discount * last["reward"]
            discount *= 0 if last["terminated"] else self.settings["gamma"]
            if ends(last):
                break
        return {
            "place": first,
            "end": end,
            "priority": self.priorities[first],
            "x": spaces.flatten(self.seen, self.steps[first]["state"]),
            "action": self.steps[first]["action"],
            "reward": reward,
            "discount": discount,
            "next": spaces.flatten(self.seen, last["next"]),
            "mask": 1 if last["next_mask"] is None else last["next_mask"],
            "own_mask": 1 if last["next_mask"] is None else self.steps[first]["mask"],
            "noise": self.noise(bits),
        }

    def rows(self):
        streams = map(self.bits, range(self.replay["batch"]))
        return [self.row(self.find(bits), bits) for bits in streams]

    def least_priority(self, batch):
        return batch["priority"].min()

    def draw(self):
        rows = self.rows()
        return {key: torch.tensor(np.array([row[key] for row in rows], float)) for key in rows[0]}

    def learn(self, updates):
        for update in range(updates):
            self.update = update
            batch = self.draw()
            share = (self.least_priority(batch) / batch["priority"]) ** self.replay["importance"]
            self.optimizer.zero_grad()
            errors, stats = self.backward(batch, share)
            norm = torch.nn.utils.clip_grad_norm_(
                self.weights.values(), self.settings["max_grad_norm"]
            )
            self.step()
            self.stats.append({k: v.item() for k, v in (stats | {"gradient_norm": norm}).items()})
            # A step that was drawn twice takes the larger priority.
            places = batch["place"].long().numpy()
            self.priorities[places] = 0
            priorities = (errors.detach().numpy() + 1e-6) ** self.replay["priority"]
            np.maximum.at(self.priorities, places, priorities)


class Dqn(Replayed):
    algorithm, head = "dqn", "2"

    def features(self, weights, batch, key):
        return linear(weights, "0", batch[key]).tanh()

    def values(self, weights, batch, key):
        features = self.features(weights, batch, key)
        values = linear(weights, self.head, features)
        if not self.settings["duelling"]:
            return values
        return linear(weights, "duel.value", features) + values - values.mean(1, keepdim=True)

    def backward(self, batch, share):
        with torch.no_grad():
            later = self.values(self.target, batch, "next")
            chooser = self.values(self.weights, batch, "next") if self.settings["double"] else later
            legal = batch["mask"].reshape(len(share), -1) > 0
            best = chooser.where(legal, -math.inf).argmax(1, keepdim=True)
        chosen = batch["action"].long()[:, None] - self.actions.start
        each = self.values(self.weights, batch, "x")
        values = each.gather(1, chosen)[:, 0]
        largest = each.where(batch["own_mask"].reshape(len(share), -1) > 0, -math.inf).amax(1)
        regret = (values - largest).detach().clamp(-0.3, 0)
        reward = batch["reward"] + self.settings["munchausen"] * regret
        targets = reward + batch["discount"] * later.gather(1, best)[:, 0]
        loss = (share * self.losses(batch, values - targets, reward, chosen, best)).mean()
        loss.backward()
        return (values - targets).abs(), {"value_loss": loss, "action_value": values.mean()}

    def losses(self, batch, errors, reward, chosen, best):
        return errors.square() / 2


class RecurrentDqn(Dqn):
    """Sequences start from the stored state, and burn in (Kapturowski et al., 2019). A batch has
    the rows that are trained on, and `self.sequences` also those before them."""

    model, head = "[linear: 8, tanh, gru: 5]", "3"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.cell = torch.nn.GRUCell(8, 5)
        # The state that acting had at each step's observation, and at the next one.
        self.stored, state = {"x": [], "next": []}, torch.zeros(5).double()
        for step in self.steps:
            self.stored["x"].append(state)
            state = self.advance(self.target, spaces.flatten(self.seen, step["state"]), state)
            self.stored["next"].append(state)
            state = state * (not ends(step))

    def advance(self, weights, x, state):
        own = {name: weights[f"2.{name}"] for name in self.cell.state_dict()}
        features = linear(weights, "0", torch.tensor(x).double()).tanh()
        return torch.func.functional_call(self.cell, own, (features, state))

    def sequence(self, bits):
        drawn, length = self.find(bits), self.settings["sequence"]
        # The drawn step is any of those that are trained on.
        first = drawn - ((next(bits) >> 32) * length >> 32)
        place, rows = drawn, []
        while place > max(0, first - self.replay["burn_in"]) and not ends(self.steps[place - 1]):
            place -= 1
        for at in range(place, min(first + length, len(self.steps))):
            row = self.row(at, bits) | {"priority": self.priorities[drawn]}
            repeats = rows and rows[-1]["end"] == row["end"] and row["discount"] > 0
            rows.append(row | {"trained": at >= first and not repeats})
            if ends(self.steps[at]):
                break
        # At an episode's start, the targets take the burn-in that is left over to see the
        # observations before their first one.
        starts = place == 0 or ends(self.steps[place - 1])
        spare = self.replay["burn_in"] - (first - place) if starts else 0
        after = rows[0]["end"] + 1
        self.lead_ins.append(range(max(place, after - spare), after))
        return rows

    def rows(self):
        count = math.ceil(self.replay["batch"] / self.settings["sequence"])
        self.lead_ins = []
        self.sequences = [self.sequence(self.bits(index)) for index in range(count)]
        return [row for rows in self.sequences for row in rows if row["trained"]]

    def least_priority(self, batch):
        return min(rows[0]["priority"] for rows in self.sequences)

    def features(self, weights, batch, key):
        features = []
        for rows, lead_in in zip(self.sequences, self.lead_ins, strict=True):
            state = self.stored[key][rows[0]["place" if key == "x" else "end"]]
            if key == "next" and lead_in:
                state = self.stored["x"][lead_in[0]]
                for at in lead_in:
                    seen = spaces.flatten(self.seen, self.steps[at]["state"])
                    state = self.advance(weights, seen, state)
            for row in rows:
                state = self.advance(weights, row[key], state)
                features += [state] * row["trained"]
        return torch.stack(features)


class TwinCritics(Replayed):
    def noise(self, bits):
        """Two draws for each entry of an action, of which TD3 has only the first."""

        def normal():
            first, second = ((next(bits) >> 40) / 2**24 for _ in range(2))
            return math.sqrt(-2 * math.log(1 - first)) * math.cos(2 * math.pi * second)

        return [[normal() for _ in self.actions.low] for _ in range(2)]

    def values(self, weights, x, action):
        both = torch.cat([x, action], 1)
        return torch.cat(
            [
                linear(weights, f"{name}.top.0", linear(weights, f"{name}.0", both).tanh())
                for name in ("critic1", "critic2")
            ],
            1,
        )

    def taken(self, batch):
        low, high = torch.tensor(self.actions.low), torch.tensor(self.actions.high)
        return 2 * (batch["action"] - low) / (high - low) - 1

    def fit(self, batch, share, later):
        """Gives the critics their gradient. `later` is the value of what follows each step."""
        targets = batch["reward"] + batch["discount"] * later
        values = self.values(self.weights, batch["x"], self.taken(batch))
        errors = values - targets[:, None]
        loss = (share * errors.square().sum(1) / 2).mean()
        loss.backward()
        return errors.abs().mean(1), {"value_loss": loss, "action_value": values.mean()}

    def policy_weights(self):
        others = ("critic", "log_temperature")
        return [weight for name, weight in self.weights.items() if not name.startswith(others)]


def overshoot(values, low, high):
    return ((values - high).relu() + (low - values).relu()).square().sum(1).mean()


class Sac(TwinCritics):
    algorithm, entropy_per_entry = "sac", -1

    def act(self, x, noise):
        features = linear(self.weights, "0", x).tanh()
        mean = linear(self.weights, "policy", features)
        deviation = linear(self.weights, "log_std", features).clamp(-20, 2).exp()
        draw = mean + deviation * noise
        slopes = TanhTransform().log_abs_det_jacobian(draw, draw.tanh())
        return draw.tanh(), (Normal(mean, deviation).log_prob(draw) - slopes).sum(1)

    def fit_softly(self, batch, share, action, bonus):
        return self.fit(
            batch, share, self.values(self.target, batch["next"], action).amin(1) + bonus
        )

    def backward(self, batch, share):
        log_temperature = self.weights["log_temperature"]
        temperature = log_temperature.detach().exp()[0]
        with torch.no_grad():
            action, log_chance = self.act(batch["next"], batch["noise"][:, 1])
        errors, stats = self.fit_softly(batch, share, action, -temperature * log_chance)

        action, log_chance = self.act(batch["x"], batch["noise"][:, 0])
        worth = self.values(self.weights, batch["x"], action).amin(1)
        policy_loss = (temperature * log_chance - worth).mean()
        log_std = linear(self.weights, "log_std", linear(self.weights, "0", batch["x"]).tanh())
        (policy_loss + overshoot(log_std, -20, 2)).backward(inputs=self.policy_weights())
        if not self.settings["fixed_temperature"]:
            wanted = self.entropy_per_entry * action.shape[1]
            (-log_temperature * (log_chance.detach() + wanted)).mean().backward()
        return errors, stats | {
            "policy_loss": policy_loss,
            "entropy": -log_chance.mean(),
            "temperature": temperature,
        }


class Td3(TwinCritics):
    """Algorithm 1 of Fujimoto et al. (2018), except that the policy's gradient is taken before the
    critics' step and not after it."""

    algorithm = "td3"

    def act(self, weights, x):
        return self.unsquashed(weights, x).tanh()

    def unsquashed(self, weights, x):
        return linear(weights, "policy", linear(weights, "0", x).tanh())

    def backward(self, batch, share):
        with torch.no_grad():
            limit = self.settings["target_noise_clip"]
            noise = (self.settings["target_noise"] * batch["noise"][:, 0]).clamp(-limit, limit)
            action = (self.act(self.target, batch["next"]) + noise).clamp(-1, 1)
            later = self.values(self.target, batch["next"], action).amin(1)
        errors, stats = self.fit(batch, share, later)

        action = self.act(self.weights, batch["x"])
        policy_loss = -self.values(self.weights, batch["x"], action)[:, 0].mean()
        beyond = overshoot(self.unsquashed(self.weights, batch["x"]), -3.5, 3.5)
        (policy_loss + beyond).backward(inputs=self.policy_weights())
        return errors, stats | {"policy_loss": policy_loss}
