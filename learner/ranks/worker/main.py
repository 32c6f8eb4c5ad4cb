"""Carries out a rank's collective operations with torch.distributed. See rank_group.cc."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import struct
from typing import Any

import _hogpen_owner as owner

from .rendezvous import Rendezvous
from .secret import Secret

_JOIN, _GATHER, _GATHER_ALIKE, _SUM, _BROADCAST, _CHECK = range(6)


def _serve(setup: dict[str, Any]) -> None:
    import torch

    from .joining import join

    # The layout is RankGroup's: a message's size, the message, and the floats.
    memory = torch.frombuffer(owner.memory(), dtype=torch.uint8)
    size, message = memory[:8].view(torch.int64), memory[8 : setup["floats_at"]]
    floats = memory[setup["floats_at"] :].view(torch.float32)

    group: Any = None

    def gather(mine: torch.Tensor) -> list[bytearray]:
        everyones = [bytearray(mine.nbytes) for _ in range(setup["count"])]
        outputs = [torch.frombuffer(each, dtype=mine.dtype) for each in everyones]
        group.allgather([outputs], [mine]).wait()
        return everyones

    for request in owner.requests():
        parts = []
        if request == _CHECK:
            rendezvous, secret = Rendezvous(setup), Secret()
        elif request == _JOIN:
            group, _store = join(rendezvous, secret, setup["rank"], setup["count"])
        elif request == _SUM:
            group.allreduce([floats]).wait()
        elif request == _BROADCAST:
            group.broadcast(floats, 0).wait()
        else:
            # Bytes, and not all_gather_object, whose pickles would let a peer run code here.
            sizes = [int(size)] * setup["count"]
            if request == _GATHER:
                sizes = [struct.unpack("q", each)[0] for each in gather(size)]
            rows = gather(message[: max(1, *sizes)])
            parts = [row[:n] for row, n in zip(rows, sizes, strict=True)]
        owner.reply(b"".join(struct.pack("I", len(part)) + part for part in parts))


def main() -> None:
    setup = owner.settle()
    with contextlib.suppress(BrokenPipeError):
        if importlib.util.find_spec("torch") is None:
            owner.reply(b"it has no torch package", failed=True)
            return
        owner.done()
        try:
            _serve(setup)
        except Exception as error:
            # Gloo puts its source file in front, and advice for PyTorch's users behind.
            cause = re.sub(r"^\[.*?\] |\. This is typically.*", "", str(error).partition("\n")[0])
            owner.reply(cause.encode(errors="replace"), failed=True)
    # Tearing PyTorch down would take longer than a stopping run may.
    os._exit(0)
