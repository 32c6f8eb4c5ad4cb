"""Exports a transformer over 10 entities, of which the first feature says if they are present."""

import hogpen
from torch import Tensor, nn


class Entities(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(6, 64)
        self.block = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        present = x[..., 0] > 0
        x = self.block(self.embed(x), src_key_padding_mask=~present)
        return (x * present[..., None]).sum(1) / present.sum(1, keepdim=True).clamp(min=1)


hogpen.export(Entities(), "entities.model", (10, 6))
