"""Usage: tools/setup/launch results.build_events FILE

Sums up a `bazel test --build_event_json_file=FILE`. The events name this run's reports, whereas
bazel-testlogs also holds those of tests that are gone or did not build.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlparse

from tools.results.junit import Tally


def tally(lines: Iterable[str]) -> Tally:
    result = Tally()
    tests: set[str] = set()
    ran: set[str] = set()
    incompatible: set[str] = set()
    for event in map(json.loads, lines):
        ((kind, subject),) = event["id"].items()
        if kind == "targetConfigured" and "testSize" in event.get("configured", {}):
            tests.add(subject["label"])
        elif kind == "testResult" and "testResult" in event:
            run = event["testResult"]
            outputs = {file["name"]: file["uri"] for file in run.get("testActionOutput", [])}
            uri = outputs.get("test.xml")
            report = Path(unquote(urlparse(uri).path)) if uri else None
            status = run.get("status", "NO_STATUS")
            result.add(subject["label"], report, None if status == "PASSED" else status.lower())
            ran.add(subject["label"])
        elif event.get("aborted", {}).get("reason") == "SKIPPED":
            incompatible.add(subject["label"])
        elif kind == "targetConfigured" and "aborted" in event:
            result.failed.append(f"{subject['label']}: its BUILD file is in error")
    result.skipped += [f"{label}: not part of this build" for label in tests & incompatible]
    result.failed += [f"{label}: did not build or run" for label in tests - ran - incompatible]
    return result


def main(arguments: list[str]) -> int:
    (path,) = arguments
    result = tally(Path(path).read_text().splitlines())
    print(result.summary())
    return 1 if result.failed or not result.passed else 0
