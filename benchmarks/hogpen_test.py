import json
import sys
import tempfile
import unittest
from pathlib import Path

from benchmarks.child import MeasurementError
from benchmarks.hogpen import Hogpen, read_result

_RESULT = {"status": "finished", "steps": 10, "steps_per_second": 5.0, "engine": "fused"}
_RESULT["precision"] = "bfloat16"


class HogpenTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.program = Path(folder.name, "hogpen")

    def fake(self, *lines):
        header = [f"#!{sys.executable}", "import pathlib, signal, sys"]
        self.program.write_text("\n".join([*header, *lines]))
        self.program.chmod(0o755)
        return Hogpen(self.program)

    def writing(self, result):
        return self.fake(
            "pathlib.Path(sys.argv[0] + '.arguments').write_text(' '.join(sys.argv[1:-1]))",
            f"pathlib.Path(sys.argv[-1], 'result.json').write_text({json.dumps(result)!r})",
        )

    def test_a_timed_run_lifts_the_step_limit(self):
        result = self.writing(_RESULT).run_for(2, "infer", ["device=cuda"])
        self.assertEqual(
            self.program.with_suffix(".arguments").read_text(),
            "run configs/infer.yaml device=cuda stop.steps=none stop.seconds=2 --out",
        )
        self.assertEqual((result.steps_per_second, result.precision), (5, "bfloat16"))
        self.assertIsNone(result.mean_return)

    def test_the_settled_rate_leaves_out_the_first_half(self):
        folder = self.program.parent
        (folder / "result.json").write_text(json.dumps(_RESULT))
        reports = [{"seconds": at, "steps": steps} for at, steps in enumerate((0, 1, 2, 12, 22))]
        (folder / "metrics.jsonl").write_text("\n".join(map(json.dumps, reports)))
        self.assertEqual(read_result(folder, 5).settled_steps_per_second, 10)

    def test_an_unfinished_run_gives_no_rate(self):
        with self.assertRaisesRegex(MeasurementError, "interrupted"):
            self.writing(_RESULT | {"status": "interrupted"}).run_for(1, "infer", [])

    def test_a_missing_field_is_named(self):
        with self.assertRaisesRegex(MeasurementError, "steps"):
            self.writing({"status": "finished"}).run_for(1, "infer", [])

    def test_a_failure_carries_the_error_text(self):
        with self.assertRaisesRegex(MeasurementError, "exit status 1\nno GPU"):
            self.fake("sys.exit('no GPU')").run_for(1, "infer", [])

    def test_a_missing_program_is_a_failed_measurement(self):
        with self.assertRaisesRegex(MeasurementError, "cannot start"):
            Hogpen(self.program).run_for(1, "infer", [])

    def test_a_stuck_run_is_ended(self):
        watched = []
        with self.assertRaisesRegex(MeasurementError, "still running"):
            self.fake("signal.pause()").run("infer", [], timeout=0.3, watch=watched.append)
        self.assertFalse(Path(f"/proc/{watched[0]}").exists())


if __name__ == "__main__":
    unittest.main()
