"""Finds out whether two copies of an environment in one process disturb each other.

One copy plays the same actions from the same seed, alone and with a twin stepping in between. The
process's generators are seeded alike in both, so sharing those is no disturbance. Chance from
elsewhere makes differences too, but not the same one time after time.
"""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import chance
from .arrays import parts_of
from .walks import Walk

# A first trace has between these steps. It is long enough once an episode has ended after the
# middle number, or it has taken these seconds of the processor or of the clock.
_LEAST_STEPS, _USUAL_STEPS, _MOST_STEPS = 4, 32, 2048
_BUSY_SECONDS, _SECONDS = 0.05, 0.3
# A difference by chance lasts through a round one time in four at most. A slow environment gets
# fewer rounds, as a process for each copy costs it little.
_ROUNDS, _LEAST_ROUNDS, _ROUNDS_SECONDS = 12, 2, 5
_REWARD_CELLS, _CELLS = 8, 128

# A row for each step: whether the episode is over, its rewards and its observation.
Trace = NDArray[np.float64]


def _fold(value: Any, cells: Trace) -> None:
    """Writes its numbers, of which several share a cell if there are too many."""
    parts = [np.asarray(part) for part in parts_of(value)]
    numbers = np.concatenate([[0.0], *(at.ravel() for at in parts if at.dtype.kind in "biuf")])
    if len(numbers) > len(cells):
        numbers = np.pad(numbers, (0, -len(numbers) % len(cells))).reshape(-1, len(cells)).sum(0)
    cells[: len(numbers)] = numbers


def _turn(step: int) -> int:
    """Scrambled, so that actions do not come in a short cycle."""
    return (step * 2_654_435_761 >> 12) % 1009


def _advance(walk: Walk, step: int) -> None:
    if walk.over:
        walk.reset(step)
    else:
        walk.step(_turn(step))


def _trace(walk: Walk, goes_on: Callable[[int], bool], twin: Walk | None = None) -> Trace:
    rows = []
    chance.seed(0)
    walk.reset(0)
    for step in range(_MOST_STEPS):
        if step < 16 or step.bit_count() == 1:
            if twin is not None:
                if step % 4 == 0:
                    twin.reset(_MOST_STEPS + step)
                _advance(twin, _MOST_STEPS + step)
            chance.seed(step + 1)
        # Only now, as the twin may have written over an array that they share.
        rows.append(row := np.zeros(_CELLS))
        row[0] = walk.over
        _fold(walk.reward, row[1:_REWARD_CELLS])
        _fold(walk.observation, row[_REWARD_CELLS:])
        if not goes_on(len(rows)):
            break
        _advance(walk, step)
    return np.nan_to_num(rows)


def first_trace(walk: Walk) -> Trace:
    """Call it while there is no other copy."""
    chance.adopt_generators(seeded_too=True)
    busy_until, until = time.process_time() + _BUSY_SECONDS, time.monotonic() + _SECONDS
    has_ended = False

    def goes_on(rows: int) -> bool:
        nonlocal has_ended
        has_ended |= bool(walk.over)
        in_time = time.process_time() < busy_until and time.monotonic() < until
        return rows < _LEAST_STEPS or (in_time and (rows < _USUAL_STEPS or not has_ended))

    return _trace(walk, goes_on)


def disturbs(twin: Walk, walk: Walk, first: Trace, on_progress: Callable[[], None]) -> bool:
    length, dice = len(first), random.Random(0)

    def play(who: Walk, company: Walk | None = None) -> Trace:
        on_progress()
        return _trace(who, lambda rows: rows < length, company)

    def play_later(who: Walk, company: Walk | None = None) -> Trace:
        # A counter that the copies share would otherwise keep time with the rounds.
        for _ in range(dice.randrange(1, 4)):
            who.reset(0)
        for step in range(dice.randrange(5)):
            _advance(who, step)
        return play(who, company)

    together = play(walk, twin)
    if np.array_equal(together, first):
        return False
    alone = play(walk)
    # The cells that the twin's steps change, and those that changed for good when it was made.
    stirred, broken = together != alone, alone != first
    began = time.monotonic()
    for done in range(_ROUNDS):
        if not (suspects := np.flatnonzero((stirred | broken).any(1))).size:
            return False
        if done >= _LEAST_ROUNDS and time.monotonic() - began > _ROUNDS_SECONDS:
            return True
        length = suspects[-1] + 1
        first, alone, stirred, broken = (each[:length] for each in (first, alone, stirred, broken))
        again = play_later(walk)
        stirred &= again == alone
        broken &= again != first
        if stirred.any():
            stirred &= play_later(walk, twin) != alone
        if broken.any():
            broken &= play_later(twin) == first
    return bool((stirred | broken).any())
