"""Times actors from the moment when all are warm until the last one stops."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_WARM_UP_STEPS = 20


@dataclass(frozen=True)
class Span:
    """One actor's timed steps. The monotonic clock is the same in every process."""

    steps: int
    start: float
    end: float


def warm_up(step: Callable[[], object], all_warm: threading.Barrier) -> None:
    for _ in range(_WARM_UP_STEPS):
        step()
    all_warm.wait()


def time_steps(step: Callable[[], object], all_warm: threading.Barrier, seconds: float) -> Span:
    warm_up(step, all_warm)
    return time_warm_steps(step, seconds)


def time_warm_steps(step: Callable[[], object], seconds: float) -> Span:
    steps = 0
    start = time.monotonic()
    while (now := time.monotonic()) < start + seconds:
        step()
        steps += 1
    return Span(steps, start, now)


def steps_per_second(spans: Sequence[Span]) -> float:
    seconds = max(span.end for span in spans) - min(span.start for span in spans)
    return sum(span.steps for span in spans) / seconds
