"""Forms a Gloo group of only those ranks that know the secret.

Anyone who reaches the store can write to it, and anyone who reaches a rank's port can claim to be
its peer. So all that is read from the store is signed, and each peer signs its own connection.
"""

from __future__ import annotations

import datetime
import hashlib
import hmac
import importlib
import secrets
import sys
import time
from typing import Any

import torch

from .rendezvous import FOREVER, Rendezvous
from .secret import ADVICE, Secret

# As Any, since its stubs leave out the stores and Gloo's options.
dist: Any = importlib.import_module("torch.distributed")

_SIGNATURE_BYTES = 32
_POLL_SECONDS = 0.05


class _SignedStore(dist.Store):  # type: ignore[misc]
    """Its keys depend on the secret too, so that a rank of another run disturbs nothing."""

    def __init__(self, store: Any, secret: Secret, prefix: str) -> None:
        super().__init__()
        self._store, self._secret, self._prefix = store, secret, prefix

    def _name(self, key: str) -> str:
        return "hogpen/" + self._secret.sign(f"key {self._prefix}/{key}").hex()

    def set(self, key: str, value: bytes) -> None:
        name = self._name(key)
        self._store.set(name, self._secret.sign(name, value) + value)

    def get(self, key: str) -> bytes:
        name = self._name(key)
        stored: bytes = self._store.get(name)
        signature, value = stored[:_SIGNATURE_BYTES], stored[_SIGNATURE_BYTES:]
        if not hmac.compare_digest(signature, self._secret.sign(name, value)):
            raise PermissionError("someone without the ranks' secret has written to their store")
        return value

    def check(self, keys: list[str]) -> bool:
        return bool(self._store.check([self._name(key) for key in keys]))

    def wait(self, keys: list[str], timeout: datetime.timedelta = FOREVER) -> None:
        self._store.wait([self._name(key) for key in keys], timeout)


def _await_all(store: Any, signed: _SignedStore, rank: int, count: int) -> None:
    """Says so if a rank is missing because it has come with another secret."""
    store.set(f"hogpen/arrived/{rank}", "yes")
    missing, told = set(range(count)), set()
    # The owner's deadline ends this, if a rank never comes.
    while missing:
        for other in sorted(missing):
            arrived = store.check([f"hogpen/arrived/{other}"])
            if signed.check([f"process/{other}"]):
                missing.remove(other)
            elif arrived and other not in told:
                told.add(other)
                print(
                    f"hogpen: a rank {other} with another secret is kept out; if it belongs to "
                    f"this run, {ADVICE}",
                    file=sys.stderr,
                )
        time.sleep(_POLL_SECONDS if missing else 0)


def _name_of_attempt(store: Any, secret: Secret, rank: int, count: int) -> str:
    """A name that the living ranks agree on, and that no earlier attempt has had.

    torchrun's store outlives a failed attempt, and with it the addresses of dead ranks. Its count
    of restarts will not do, as each host's agent counts only its own failures.
    """
    signed = _SignedStore(store, secret, "attempts")
    signed.set(f"process/{rank}", secrets.token_bytes(16))
    _await_all(store, signed, rank, count)
    while True:
        processes = [signed.get(f"process/{other}") for other in range(count)]
        # A dead rank's entry may be among them, but that rank never confirms this name.
        name = hashlib.sha256(b"".join(processes)).hexdigest()
        signed.set(f"{name}/confirmed/{rank}", b"")
        if signed.check([f"{name}/confirmed/{other}" for other in range(count)]):
            return name
        time.sleep(_POLL_SECONDS)


def _check_peers(group: Any, secret: Secret, attempt: str) -> None:
    """A signature holds for one attempt, one pair and one direction, so it cannot be used again."""
    rank, others = group.rank(), range(group.size())
    own = b"".join(secret.sign(f"peer {attempt} {rank} {other}") for other in others)
    expected = b"".join(secret.sign(f"peer {attempt} {other} {rank}") for other in others)
    received = bytearray(len(own))
    buffers = (torch.frombuffer(each, dtype=torch.uint8) for each in (received, bytearray(own)))
    group.alltoall_base(*buffers, [], []).wait()
    if not hmac.compare_digest(received, expected):
        raise PermissionError("someone without the ranks' secret has taken the place of a rank")


def join(rendezvous: Rendezvous, secret: Secret, rank: int, count: int) -> tuple[Any, Any]:
    """The group, and its store, which has to be kept for as long."""
    store = rendezvous.open_store(dist)
    attempt = _name_of_attempt(store, secret, rank, count)
    signed = _SignedStore(store, secret, attempt)
    gloo = dist.ProcessGroupGloo
    if (address := rendezvous.gloo_address()) is None:
        group = gloo(signed, rank, count, FOREVER)
    else:
        options = gloo._Options()
        options._devices, options._timeout = [gloo.create_device(hostname=address)], FOREVER
        group = gloo(signed, rank, count, options)
    _check_peers(group, secret, attempt)
    return group, signed
