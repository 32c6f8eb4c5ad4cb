"""Modules as people write them."""

import torch
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x):
        return x + self.second(F.relu(self.first(F.relu(x))))


class Impala(nn.Module):
    """For images of 1x24x24."""

    def __init__(self, actions=3):
        super().__init__()
        stacks = [
            nn.Sequential(
                nn.Conv2d(before, after, 3, padding=1),
                nn.MaxPool2d(3, 2, 1),
                Block(after),
                Block(after),
            )
            for before, after in ((1, 16), (16, 32), (32, 32))
        ]
        self.body = nn.Sequential(
            *stacks, nn.Flatten(), nn.ReLU(inplace=True), nn.Linear(288, 256), nn.ReLU()
        )
        self.actor, self.critic = nn.Linear(256, actions), nn.Linear(256, 1)

    def forward(self, x):
        x = self.body(x)
        return self.actor(x), self.critic(x)


class Lstm(nn.Module):
    def __init__(self, inputs=3, actions=2):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(inputs, 7), nn.Tanh())
        self.lstm = nn.LSTM(7, 9, num_layers=2)
        self.actor, self.critic = nn.Linear(9, actions), nn.Linear(9, 1)

    def forward(self, x, state):
        x, state = self.lstm(self.encoder(x).unsqueeze(0), state)
        return self.actor(x[0]), self.critic(state[0][-1]).squeeze(-1), state


class TwoMemories(nn.Module):
    """An actor and a critic that share nothing, with a learned log standard deviation."""

    def __init__(self):
        super().__init__()
        self.actor, self.critic = nn.GRU(3, 5, batch_first=True), nn.LSTMCell(3, 6, bias=False)
        self.means, self.value = nn.Linear(5, 2), nn.Linear(6, 1)
        self.log_std = nn.Parameter(torch.tensor([[-0.5, 0.2]]))

    @staticmethod
    def initial_state(rows):
        return {"actor": torch.zeros(1, rows, 5), "critic": [torch.zeros(rows, 6)] * 2}

    def forward(self, x, state):
        acted, actor = self.actor(x[:, None], state["actor"])
        critic = list(self.critic(x, tuple(state["critic"])))
        return (
            self.means(acted[:, 0]),
            self.value(critic[0]),
            self.log_std,
            {"actor": actor, "critic": critic},
        )


class Leaky(nn.Module):
    """A recurrence of its own."""

    def __init__(self):
        super().__init__()
        self.gate, self.out = nn.Linear(3 + 4, 4), nn.Linear(4, 3)

    def forward(self, x, memory):
        memory = torch.lerp(memory, self.gate(torch.cat([x, memory], 1)).tanh(), 0.7)
        return self.out(memory), memory


class Gated(nn.Module):
    """A cell with a norm inside, whose head also reads a gate and the state from before."""

    def __init__(self, inputs=3):
        super().__init__()
        self.encoder, self.norm = nn.Linear(inputs, 6), nn.LayerNorm(10)
        self.of_input, self.of_state = nn.Linear(6, 10), nn.Linear(5, 10, bias=False)
        self.decay = nn.Parameter(torch.randn(5))
        self.actor, self.critic = nn.Linear(15, 2), nn.Linear(15, 1)

    @staticmethod
    def initial_state(rows):
        return torch.zeros(rows, 5), torch.zeros(rows, 5)

    def forward(self, x, state):
        hidden, trace = state
        products = self.norm(self.of_input(self.encoder(x).relu()) + self.of_state(hidden))
        gate, fresh = products.chunk(2, 1)
        after = (1 - gate.sigmoid()) * hidden + gate.sigmoid() * fresh.tanh()
        features = torch.cat([after, gate, trace], 1)
        return self.actor(features), self.critic(features), (after, self.decay * trace + after)


class Rewired(nn.Module):
    """PyTorch's cells, whose states are changed on their way."""

    def __init__(self):
        super().__init__()
        self.gru, self.lstm, self.rnn = nn.GRUCell(3, 4), nn.LSTMCell(4, 4), nn.RNNCell(4, 4)
        self.out = nn.Linear(8, 3)

    @staticmethod
    def initial_state(rows):
        return [torch.zeros(rows, 4)] * 3

    def forward(self, x, state):
        hidden, cells = self.lstm(self.gru(x, 0.9 * state[0]), (state[0], state[1]))
        slow = self.rnn(hidden, state[2])
        return self.out(torch.cat([cells, slow], 1)), [hidden, cells, slow]


class Transformer(nn.Module):
    """Over entities, of which those whose first feature is not positive are absent."""

    def __init__(self, features=3, actions=2, dropout=0.0):
        super().__init__()
        self.embed, self.norm = nn.Linear(features, 12), nn.RMSNorm(12)
        layer = nn.TransformerEncoderLayer(12, 2, 20, dropout, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.actor, self.critic = nn.Linear(12, actions), nn.Linear(12, 1)

    def forward(self, x):
        present = x[..., 0] > 0
        x = self.norm(self.encoder(self.embed(x), src_key_padding_mask=~present))
        x = (x * present[..., None]).sum(1) / present.sum(1, keepdim=True).clamp(min=1)
        return self.actor(x), self.critic(x)


class SelfAttention(nn.MultiheadAttention):
    def forward(self, x):
        return super().forward(x, x, x)[0]


class Skip(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Mean(nn.Module):
    def forward(self, x):
        return x.mean(1)


class MinGru(nn.Sequential):
    """The layer list `[mingru: 6]` (Feng et al., 2024)."""

    def __init__(self):
        super().__init__(nn.Linear(3, 12))

    @staticmethod
    def initial_state(rows):
        return torch.zeros(rows, 6)

    def forward(self, x, hidden):
        update, candidate = self[0](x).chunk(2, 1)
        hidden = (1 - update.sigmoid()) * hidden + update.sigmoid() * candidate
        return hidden, hidden


class Attention(nn.Module):
    """Each value of the observation is a token."""

    def __init__(self, inputs=4, actions=2):
        super().__init__()
        self.tokens = nn.Parameter(torch.randn(inputs, 16))
        self.places = nn.Parameter(0.1 * torch.randn(inputs, 16))
        self.attention = nn.MultiheadAttention(16, 2, batch_first=True)
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(16 * inputs, 32), nn.Tanh())
        self.actor, self.critic = nn.Linear(32, actions), nn.Linear(32, 1)

    def forward(self, x):
        x = x.unsqueeze(-1) * self.tokens + self.places
        x = self.body(x + self.attention(x, x, x, need_weights=False)[0])
        return self.actor(x), self.critic(x)


class Everything(nn.Module):
    """Calls most of what the fused engine has, on an image of 1x24x24."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 6, 3, padding="same", bias=False)
        self.groups = nn.GroupNorm(2, 6)
        self.table = nn.Embedding(4, 6, padding_idx=0)
        self.norm = nn.LayerNorm(6, eps=1e-3)
        self.mix = nn.Linear(6, 6)
        self.again = nn.Linear(6, 6)
        self.again.weight = self.mix.weight
        self.frozen = nn.Linear(6, 6).requires_grad_(False)
        self.gain = nn.Parameter(torch.rand(6, 1, 1))
        self.unused = nn.Parameter(torch.ones(2))
        self.register_buffer("spread", torch.linspace(1, 2, 6))
        self.offsets = torch.linspace(-1, 1, 6)
        self.out = nn.Linear(35, 3)

    def forward(self, x):
        looked_up = self.table((x[:, 0, 5, 3:8].clamp(0, 1) * 3).long()).sum(1)
        x /= 2
        image = F.silu(self.groups(self.conv(1 - x))) * self.gain.exp()
        image = F.avg_pool2d(F.max_pool2d(image, 2), 3, 2, 1)
        tokens = self.norm(F.adaptive_avg_pool2d(image, 3).permute(0, 2, 3, 1).flatten(1, 2))
        tokens = F.gelu(self.again(F.elu(self.mix(tokens.reshape(-1, 6)), 0.5))).view(-1, 9, 6)
        left, right = self.frozen(tokens.mean(1)).chunk(2, -1)
        pooled = F.adaptive_avg_pool2d(image, 1).flatten(1)
        parts = [
            left.sigmoid() * F.leaky_relu(right, 0.2),
            (pooled - self.offsets) / self.spread,
            torch.stack([-looked_up, F.gelu(pooled, approximate="tanh") ** 2], -1).flatten(1),
            tokens.transpose(1, 2)[:, -1],
            x.new_ones(x.shape[0], 5),
        ]
        return self.out(torch.cat(parts, dim=1))
