"""Carries out a rank's collective operations with torch.distributed. See rank_group.cc."""

from __future__ import annotations

import contextlib
import datetime
import hashlib
import importlib.util
import os
import re
import struct
import time
import uuid
from typing import Any

import _hogpen_owner as owner

_JOIN, _GATHER, _GATHER_ALIKE, _SUM, _BROADCAST = range(5)
# The owner keeps the deadlines, as it can leave out the time for which the job is suspended.
_FOREVER = datetime.timedelta(days=20)


def _name_of_attempt(store: Any, rank: int, count: int) -> str:
    """A name that the living ranks agree on, and that no earlier attempt has had.

    torchrun's store outlives a failed attempt, and with it the addresses of dead ranks. Its count
    of restarts will not do, as each host's agent counts only its own failures.
    """
    store.set(f"hogpen/process/{rank}", uuid.uuid4().hex)
    while True:
        processes = store.multi_get([f"hogpen/process/{other}" for other in range(count)])
        # A dead rank's entry may be among them, but that rank never confirms this name.
        name = "hogpen/" + hashlib.sha256(b"".join(processes)).hexdigest()
        store.set(f"{name}/confirmed/{rank}", "yes")
        if store.check([f"{name}/confirmed/{other}" for other in range(count)]):
            return name
        time.sleep(0.05)


def _join(setup: dict[str, Any]) -> None:
    # As Any, since its stubs leave out the stores and the rendezvous.
    dist: Any = importlib.import_module("torch.distributed")
    rank, count = setup["rank"], setup["count"]
    store, _, _ = next(dist.rendezvous(setup["rendezvous"], rank, count, timeout=_FOREVER))
    store = dist.PrefixStore(_name_of_attempt(store, rank, count), store)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=count, timeout=_FOREVER)


def _serve(setup: dict[str, Any]) -> None:
    import torch
    import torch.distributed as dist

    # The layout is RankGroup's: a message's size, the message, and the floats.
    memory = torch.frombuffer(owner.memory(), dtype=torch.uint8)
    size, message = memory[:8].view(torch.int64), memory[8 : setup["floats_at"]]
    floats = memory[setup["floats_at"] :].view(torch.float32)

    def gather(mine: torch.Tensor) -> list[bytearray]:
        everyones = [bytearray(mine.nbytes) for _ in range(setup["count"])]
        dist.all_gather([torch.frombuffer(each, dtype=mine.dtype) for each in everyones], mine)
        return everyones

    for request in owner.requests():
        parts = []
        if request == _JOIN:
            _join(setup)
        elif request == _SUM:
            dist.all_reduce(floats)
        elif request == _BROADCAST:
            dist.broadcast(floats, 0)
        else:
            # Bytes, and not all_gather_object, whose pickles would let a peer run code here.
            sizes = [int(size)] * setup["count"]
            if request == _GATHER:
                sizes = [struct.unpack("q", each)[0] for each in gather(size)]
            rows = gather(message[: max(1, *sizes)])
            parts = [row[:n] for row, n in zip(rows, sizes, strict=True)]
        owner.reply(b"".join(struct.pack("I", len(part)) + part for part in parts))
    dist.destroy_process_group()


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
