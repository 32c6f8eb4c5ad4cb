"""Counts test cases from JUnit XML, so that one that skips is never taken for a pass."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree


@dataclass
class Tally:
    passed: int = 0
    # Each entry names a case; a skipped one also says why.
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def add(self, test: str, report: Path | None, failure: str | None) -> None:
        """Adds one test program's run. `failure` says how it ended, unless it succeeded."""
        failures_before = len(self.failed)
        cases = _cases(report)
        for case in cases:
            name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
            skip = case.find("skipped")
            if case.find("failure") is not None or case.find("error") is not None:
                self.failed.append(f"{test} {name}")
            elif skip is not None or case.get("status") == "notrun":
                self.skipped.append(f"{test} {name}: {_reason(skip)}")
            else:
                self.passed += 1
        # A crash or a timeout can leave a report that shows no failure, or none at all.
        if failure and len(self.failed) == failures_before:
            self.failed.append(f"{test}: {failure}")
        elif not failure and not cases:
            self.passed += 1

    def summary(self) -> str:
        lines = [f"SKIPPED {entry}" for entry in sorted(self.skipped)]
        lines += [f"FAILED {entry}" for entry in sorted(self.failed)]
        totals = f"{self.passed} passed, {len(self.failed)} failed, {len(self.skipped)} skipped"
        return "\n".join([*lines, totals])


def _cases(report: Path | None) -> list[ElementTree.Element]:
    try:
        return list(ElementTree.parse(report).iter("testcase")) if report else []
    except (OSError, ElementTree.ParseError):
        return []


def _reason(skip: ElementTree.Element | None) -> str:
    if skip is None:
        return "disabled"
    # GoogleTest puts the file and line first.
    return skip.get("message", "").strip().rpartition("\n")[2] or "no reason given"
