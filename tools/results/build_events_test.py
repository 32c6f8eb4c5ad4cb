import json
import tempfile
import unittest
from pathlib import Path

from tools.results.build_events import tally

REPORT = """<testsuites><testsuite name="Gpu">
<testcase classname="Gpu" name="Counts"/>
<testcase classname="Gpu" name="Copies"><skipped message="a.cc:7&#x0A;no GPU&#x0A;"/></testcase>
</testsuite></testsuites>"""


def configured(label):
    return {"id": {"targetConfigured": {"label": label}}, "configured": {"testSize": "SMALL"}}


def summary(*events):
    return tally(map(json.dumps, events)).summary().splitlines()


class BuildEventsTest(unittest.TestCase):
    def ran(self, label, status):
        folder = tempfile.TemporaryDirectory(prefix="with space")
        self.addCleanup(folder.cleanup)
        report = Path(folder.name, "test.xml")
        report.write_text(REPORT)
        outputs = [{"name": "test.xml", "uri": report.as_uri()}]
        result = {"status": status, "testActionOutput": outputs}
        return {"id": {"testResult": {"label": label}}, "testResult": result}

    def test_skipped_case_of_a_passing_test_is_shown(self):
        self.assertEqual(
            summary(configured("//:a"), self.ran("//:a", "PASSED")),
            ["SKIPPED //:a Gpu.Copies: no GPU", "1 passed, 0 failed, 1 skipped"],
        )

    def test_failure_that_the_report_misses_is_counted(self):
        self.assertEqual(
            summary(configured("//:a"), self.ran("//:a", "TIMEOUT"))[1:],
            ["FAILED //:a: timeout", "1 passed, 1 failed, 1 skipped"],
        )

    def test_test_that_did_not_build_is_a_failure(self):
        self.assertEqual(summary(configured("//:a"))[-1], "0 passed, 1 failed, 0 skipped")

    def test_test_that_this_machine_cannot_build_is_skipped(self):
        event = {"id": {"targetCompleted": {"label": "//:a"}}, "aborted": {"reason": "SKIPPED"}}
        self.assertEqual(summary(configured("//:a"), event)[-1], "0 passed, 0 failed, 1 skipped")


if __name__ == "__main__":
    unittest.main()
