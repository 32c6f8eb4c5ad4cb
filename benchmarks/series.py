"""Repeated measurements of one quantity, any of which may fail."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.child import MeasurementError


@dataclass
class Series:
    name: str
    samples: list[float] = field(default_factory=list)
    error: str | None = None

    def take(self, measure: Callable[[], float]) -> None:
        """Adds a sample. A series that has failed is left alone, as a retry costs minutes."""
        if self.error is None:
            try:
                self.samples.append(measure())
            except MeasurementError as error:
                self.error = str(error)

    @property
    def median(self) -> float | None:
        return statistics.median(self.samples) if self.samples else None

    @property
    def spread(self) -> float | None:
        """The range of the samples, as a share of their median."""
        if len(self.samples) < 2:
            return None
        return ratio(max(self.samples) - min(self.samples), self.median)

    def cells(self) -> dict[str, object]:
        return {
            "name": self.name,
            "median": self.median,
            "spread": self.spread,
            "samples": self.samples,
            "error": self.error,
        }


def ratio(value: float | None, reference: float | None) -> float | None:
    return value / reference if value is not None and reference else None
