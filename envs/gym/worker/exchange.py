"""The memory that a worker shares with its owner. team_exchange.cc lays it out."""

from __future__ import annotations

import math
import mmap
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import masks
from .actions import Actions, column_type
from .errors import RefusalError
from .gpu_rows import GpuRows, SharedMemory
from .hindsight import RELABEL
from .info import Numbers
from .spaces import Path, Tree, leaves, member, pick, place

# The flags of a slot. The first two end its episode, and with GAME_OVER its score is final.
TERMINATED, TRUNCATED, GAME_OVER, IDLE = 1, 2, 4, 8

# Pictures of one pixel to a cell, such as MinAtar's, are enlarged to about this.
_SMALLEST_PICTURE, _ENLARGED_PICTURE = 64, 240


def ending(terminated: Any, truncated: Any) -> int:
    return (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)


def _array(memory: mmap.mmap, offset: int, dtype: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    return np.frombuffer(memory, dtype, math.prod(shape), offset).reshape(shape)


class _Column:
    """One leaf of the observations, with a row for each slot."""

    def __init__(self, memory: mmap.mmap, offset: int, count: int, path: Path, leaf: Tree) -> None:
        self.path = path
        self._holds_bytes: bool = leaf.get("bytes", False)
        dtype = np.uint8 if self._holds_bytes else column_type(leaf)
        self._shape = tuple(leaf["shape"])
        self._rows = _array(memory, offset, dtype, (count, *self._shape))
        self._bytes = self._rows.reshape(-1).view(np.uint8).data
        self._whole = dtype != np.float32
        self._origin = np.reshape(leaf["origin"], self._shape) if "origin" in leaf else None

    def _write_joined(self, observations: list[Any]) -> bool:
        """Joining arrays of bytes takes a fifth of the time that NumPy takes to stack them."""
        one = observations[0]
        if type(one) is not np.ndarray or one.shape != self._shape or one.dtype.char not in "B?":
            return False
        try:
            self._bytes[:] = b"".join(observations)
        except (TypeError, ValueError):  # One is not contiguous, or has another size.
            return False
        return True

    def write(self, first: int, observations: Any) -> None:
        """Takes an array of observations, or a list of them."""
        joinable = (
            self._holds_bytes
            and type(observations) is list
            and len(observations) == len(self._rows)
        )
        if not (joinable and self._write_joined(observations)):
            self._convert(observations, self._rows[first:])

    def scatter(self, slots: list[int], observations: Any) -> None:
        rows = np.empty((len(slots), *self._shape), self._rows.dtype)
        self._convert(observations, rows)
        self._rows[slots] = rows

    def _convert(self, observations: Any, rows: NDArray[Any]) -> None:
        try:
            batch = np.asarray(observations)
        except ValueError:
            raise self.misfit("observations of differing shapes") from None
        if batch.shape[1:] != self._shape or batch.dtype.kind not in "biuf":
            raise self.misfit(f"an observation of shape {batch.shape[1:]} and type {batch.dtype}")
        rows = rows[: len(batch)]
        if self._origin is not None:
            rows[...] = batch - self._origin
        elif batch.dtype.kind == "b":
            rows[...] = batch.view(np.uint8)  # NumPy copies faster than it converts.
        elif not self._whole or batch.dtype == rows.dtype:
            rows[...] = batch
        else:
            with np.errstate(invalid="ignore"):
                rows[...] = batch
            if (changed := rows != batch).any():
                raise self.misfit(f"the observation {batch[changed][0]}, which does not fit")

    def misfit(self, found: str) -> RefusalError:
        kind = "whole numbers" if self._whole else "numbers"
        kind += " from 0 to 255" if self._holds_bytes else ""
        return RefusalError(
            f"it gave {found}{place(self.path)}, but its space has {kind} in shape {self._shape}"
        )

    def pick(self, observation: Any) -> Any:
        if (part := pick(observation, self.path)) is None and self.path:
            raise self.misfit(f"a {type(observation).__name__} with nothing")
        return part


def _masks(memory: mmap.mmap, offsets: list[int], setup: dict[str, Any]) -> NDArray[Any]:
    flags = masks.width(setup["spaces"]["actions"]) if setup["masks"] else 0
    return _array(memory, offsets[-1], np.bool_, (setup["count"] * setup["agents"], flags))


class Observations:
    def __init__(self, memory: mmap.mmap, offsets: list[int], setup: dict[str, Any]) -> None:
        count = setup["count"] * setup["agents"]
        self._columns = [
            _Column(memory, offset, count, path, leaf)
            for offset, (path, leaf) in zip(
                offsets[:-1], leaves(setup["spaces"]["observations"]), strict=True
            )
        ]
        self.masks = _masks(memory, offsets, setup)

    def write(self, first: int, observations: list[Any]) -> None:
        for column in self._columns:
            column.write(
                first, list(map(column.pick, observations)) if column.path else observations
            )

    def scatter(self, slots: list[int], observations: list[Any]) -> None:
        for column in self._columns:
            column.scatter(
                slots, list(map(column.pick, observations)) if column.path else observations
            )

    def write_batch(self, batch: Any) -> None:
        """Takes those of a vector environment."""
        for column in self._columns:
            column.write(0, column.pick(batch))

    def write_members(self, batch: Any, members: list[int]) -> None:
        """Takes a vector environment's batch, or a list that has at least those."""
        if (
            isinstance(batch, np.ndarray)
            and batch.dtype != object
            and members
            and not self._columns[0].path
        ):
            self._columns[0].scatter(members, batch[members])
            return
        for index in members:
            self.write(index, [member(batch, index)])


class _GpuObservations(Observations):
    """Only the masks are on the host."""

    def __init__(self, rows: GpuRows, flags: NDArray[Any]) -> None:
        self._rows = rows
        self.masks = flags

    def write_batch(self, batch: Any) -> None:
        self._rows.write_batch(batch)

    def write_members(self, batch: Any, members: list[int]) -> None:
        # One copy of all takes less than one of each, and the others' rows are current or unread.
        if members:
            self.write_batch(batch)


def _observations(
    memory: mmap.mmap, tables: tuple[list[int], ...], setup: dict[str, Any]
) -> list[Observations]:
    if "gpu_rows" not in setup:
        return [Observations(memory, offsets, setup) for offsets in tables]
    shared = SharedMemory(setup["arrays"]["gpu"], setup["gpu_rows"]["handle"])
    return [
        _GpuObservations(GpuRows(shared, nth, setup), _masks(memory, offsets, setup))
        for nth, offsets in enumerate(tables)
    ]


class Exchange:
    def __init__(self, memory: mmap.mmap, setup: dict[str, Any]) -> None:
        self.setup = setup
        self.count: int = setup["count"]
        slots = self.count * setup["agents"]
        offsets, actions = setup["offsets"], setup["spaces"]["actions"]
        seeds, rewards, scores, endings, relabels, numbers = offsets["extras"]
        self.seeds = _array(memory, seeds, np.int32, (self.count,))
        self.rewards = _array(memory, rewards, np.float64, (slots,))
        # NaN at the start of a step. A game's score so far, where it is not the sum of its rewards.
        self.scores = _array(memory, scores, np.float64, (slots,))
        # Zero at the start of a step or a reset.
        self.endings = _array(memory, endings, np.uint8, (slots,))
        self.relabels = _array(memory, relabels, RELABEL, (slots, setup["relabels"]))
        by_slot = _array(
            memory, numbers, np.float64, (slots, setup["most_names"] * setup["keeps_numbers"])
        )
        self.numbers = Numbers(memory, setup, by_slot)
        # Whether an episode that terminates has a last observation too.
        self.keeps_last: bool = setup["keeps_last"]
        self.actions = Actions(
            actions,
            [
                _array(memory, offset, column_type(leaf), (slots, *leaf["shape"]))
                for offset, (_, leaf) in zip(offsets["actions"], leaves(actions), strict=True)
            ],
        )
        tables = (offsets["observations"], offsets["last_observations"])
        self.observations, self.last_observations = _observations(memory, tables, setup)


def encode_picture(frame: Any) -> bytes:
    """The width, the height and the RGB bytes; or nothing, if `frame` is no picture."""
    pixels = np.asarray(frame)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        return b""
    if pixels.dtype.kind in "fb" and pixels.max() <= 1:
        pixels = np.rint(pixels * 255.0)
    pixels = pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]
    if (side := max(pixels.shape[:2])) < _SMALLEST_PICTURE:
        zoom = _ENLARGED_PICTURE // side
        pixels = pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)
    height, width, _ = pixels.shape
    return struct.pack("ii", width, height) + pixels.clip(0, 255).astype(np.uint8).tobytes()
