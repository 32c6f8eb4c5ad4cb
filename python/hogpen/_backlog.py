"""Hands a run's reports to the user's callback, which may be slower than the run."""

import time
from collections import deque
from collections.abc import Callable, Iterable

from ._results import Metrics

Callback = Callable[[Metrics], object]

# After so long, the caller gets a turn to pass on the run's output.
_TURN_SECONDS = 0.05
# A callback that has been behind for so long gets the newest report out of turn.
_BEHIND_SECONDS = 2
# After this much of its time, from the call that said to stop, it gets only the final evaluation.
_PARTING_SECONDS = 1


class Backlog:
    def __init__(self, callback: Callback) -> None:
        self._callback = callback
        self._waiting: deque[Metrics] = deque()
        self._current_at = time.monotonic()
        self._parting_seconds = 0.0
        self.stopping = False

    def serve(self, reports: Iterable[Metrics], ended: bool) -> None:
        """Takes new reports. Once the run has `ended`, it leaves none waiting."""
        if not self._waiting:
            self._current_at = time.monotonic()
        self._waiting.extend(reports)
        began, was_stopping = time.monotonic(), self.stopping
        if not (ended or self.stopping) and began > self._current_at + _BEHIND_SECONDS:
            self._catch_up()
        while self._waiting:
            if not ended and (
                self.stopping != was_stopping or time.monotonic() > began + _TURN_SECONDS
            ):
                return
            if self._parting_seconds < _PARTING_SECONDS:
                self._call(self._waiting.popleft())
            elif not ended:
                return
            elif (report := self._waiting.popleft()).final_eval:
                self._call(report)

    def _catch_up(self) -> None:
        """So that it decides on the run as it is now. The evaluations keep their turn."""
        newest = self._waiting.pop()
        self._waiting = deque(each for each in self._waiting if each.evals or each.final_eval)
        self._call(newest)
        self._current_at = time.monotonic()

    def _call(self, report: Metrics) -> None:
        began = time.monotonic()
        verdict = self._callback(report)
        # NumPy's and PyTorch's False count too, but a logger's None or 0 does not.
        self.stopping |= getattr(verdict, "tolist", lambda: verdict)() is False
        if self.stopping:
            self._parting_seconds += time.monotonic() - began
