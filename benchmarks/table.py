"""A suite's results: rows of named cells, which print as a table and serialize as they are."""

import json
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    form: str = "{:,.0f}"


@dataclass
class Table:
    """Every row has a "name", and an "error" if it failed. Cells without a column are not shown."""

    title: str
    columns: Sequence[Column]
    rows: list[dict[str, object]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[dict[str, object]]:
        return [row for row in self.rows if row.get("error")]

    def __str__(self) -> str:
        # A column that no row fills is left out.
        columns = [c for c in self.columns if any(row.get(c.key) is not None for row in self.rows)]
        grid = [["", *(column.heading for column in columns)]]
        for row in self.rows:
            cells = ["-" if row.get(c.key) is None else c.form.format(row[c.key]) for c in columns]
            grid.append([str(row["name"]), *cells])
        widths = [max(map(len, cells)) for cells in zip(*grid, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in grid
        ]
        lines += self.notes
        for row in self.failures:
            lines.append(f"FAILED {row['name']}: {row['error']}".replace("\n", "\n    "))
        return "\n".join([self.title, *(textwrap.indent(line, "  ") for line in lines if line)])


def collect(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Lists rows that take long, and prints each as it comes, for a run that is cut off."""
    collected = []
    for row in rows:
        print(json.dumps(row), file=sys.stderr, flush=True)
        collected.append(row)
    return collected
