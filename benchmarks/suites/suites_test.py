import math
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from benchmarks.child import MeasurementError
from benchmarks.hogpen import Result
from benchmarks.series import Series
from benchmarks.suites import backprop, bridge, endurance, infer, learn, memory, peers, train
from benchmarks.table import Column, Table


class BridgeTest(unittest.TestCase):
    def test_both_ratios_fall_as_the_bridge_slows(self):
        ours = bridge.Loop(Series("Pong", [900]), Series("Pong", [25]))
        row = bridge.row(ours, bridge.Loop(Series("Pong", [1000]), Series("Pong", [20])))
        self.assertEqual((row["over_plain"], row["over_plain_by_cpu"]), (0.9, 0.8))


class BackpropTest(unittest.TestCase):
    def test_ratios_are_of_medians(self):
        group = [Series("Python", [90, 100, 500]), Series("fused", [600]), Series("limit", [2000])]
        fused = backprop.rows(1, group)[1]
        self.assertEqual((fused["over_python"], fused["share_of_limit"]), (6, 0.3))
        self.assertAlmostEqual(fused["gflops"], 9.46, places=2)

    def test_a_failed_baseline_is_reported_beside_the_other_rows(self):
        python, measure = Series("Python"), mock.Mock(side_effect=MeasurementError("no memory"))
        python.take(measure)
        python.take(measure)
        measure.assert_called_once()
        rows = backprop.rows(1, [python, Series("limit", [2000])])
        columns = [Column("median", "steps/s"), Column("over_python", "vs Python")]
        self.assertEqual(
            str(Table("backprop", columns, rows)).splitlines(),
            [
                "backprop",
                "          steps/s",
                "  Python        -",
                "  limit     2,000",
                "  FAILED Python: no memory",
            ],
        )


class InferTest(unittest.TestCase):
    def setUp(self):
        self.series = {case: Series(case.name) for case in infer.python_cases([1, 2])}

    def test_the_baseline_is_the_best_stream_per_thread_loop(self):
        with mock.patch("benchmarks.child.run", return_value="10\n20\n300\n400\n60\n50\n600\n"):
            infer.python_round(self.series, 1)
        self.series[infer.Case("hogpen", 8, "")] = Series("hogpen", [900])
        rows = infer.rows(self.series, Series("limit", [1000]), {})
        hogpen = [rows[-2][key] for key in ("over_python", "over_tuned", "share_of_limit")]
        self.assertEqual(hogpen, [15, 1.5, 0.9])
        self.assertIsNone(rows[2]["share_of_limit"], "resident frames do not cross the bus")

    def test_the_loops_after_a_failed_one_run_in_a_new_process(self):
        outcomes = [MeasurementError("CUDA error", "10\n20\n"), "60\n50\n600\n"]
        with mock.patch("benchmarks.child.run", side_effect=outcomes) as run:
            infer.python_round(self.series, 1)
        self.assertEqual(
            run.call_args.args[0][-4:], [1, "stream_per_thread:1", "stream_per_thread:2", "tuned:8"]
        )
        series = list(self.series.values())
        self.assertEqual([each.median for each in series], [10, 20, None, None, 60, 50, 600])
        self.assertEqual(series[2].error, "CUDA error")

    def test_latencies_are_medians_over_the_runs(self):
        case = infer.Case("hogpen", 1, "")
        self.series[case] = Series("hogpen", [900])
        runs = [Result(1, 1, "fused", None, None, 1, {"p50": t, "p99": 2 * t}) for t in (9, 1, 3)]
        row = infer.rows(self.series, Series("limit"), {case: runs})[-2]
        self.assertEqual((row["p50"], row["p99"]), (3, 6))


class TrainTest(unittest.TestCase):
    def test_fused_is_compared_with_torch(self):
        _, fused = train.rows({"torch": Series("torch", [500]), "fused": Series("fused", [4000])})
        self.assertEqual((fused["over_torch"], fused["step_us"]), (8, 250))


class MemoryTest(unittest.TestCase):
    def test_only_the_private_pages_of_this_runs_living_actors_count(self):
        processes = [
            (10, "hogpen", 1, "smaps_rollup"),
            (11, "odd) S 1 (name", 10, "smaps_rollup"),
            (12, "hogpen-actor-0", 11, "smaps_rollup"),
            (13, "hogpen-actor-1", 11, "smaps"),
            (14, "hogpen-actor-2", 11, None),
            (20, "hogpen-actor-0", 1, "smaps_rollup"),
        ]
        with tempfile.TemporaryDirectory() as proc:
            for pid, name, parent, listing in processes:
                folder = Path(proc, str(pid))
                folder.mkdir()
                (folder / "stat").write_text(f"{pid} ({name}) S {parent} 0 0\n")
                if listing:
                    (folder / listing).write_text(
                        f"Shared_Dirty:  900 kB\nPrivate_Clean:  100 kB\nPrivate_Dirty:  {pid} kB\n"
                    )
            self.assertEqual(memory.actor_bytes(10, Path(proc)), [112 << 10, 113 << 10])

    def test_the_start_and_the_end_of_a_run_are_left_out(self):
        snapshots = [[], [90], [50, 1], [9, 2], [4, 5], [4, 5], [90]]
        self.assertEqual(memory.steady_bytes(snapshots, 2), [4, 5])

    def test_missing_actors_are_an_error(self):
        with self.assertRaisesRegex(MeasurementError, "1 actors at once; expected 2"):
            memory.steady_bytes([[], [7]], 2)


class EnduranceTest(unittest.TestCase):
    def test_a_leak_shows_and_the_start_up_does_not(self):
        self.assertEqual(endurance.drift("flat", [1, 2, 8, 8, 8, 8, 8, 8, 8, 8])["growth"], 1)
        self.assertEqual(endurance.drift("leak", [1, 2, 4, 4, 5, 5, 5, 5, 6, 6])["growth"], 1.5)


class PeersTest(unittest.TestCase):
    def test_only_a_peer_that_is_clearly_slower_is_spared_more_seeds(self):
        others = [Series("fast", [9, 10, 11]), Series("slow", [5, 21, 22]), Series("new", [99])]
        found = [peers.outpaced(each, others) for each in (*others, Series("ours", [99, 99, 99]))]
        self.assertEqual(found, [False, True, False, False])

    def test_unsolved_seeds_count_against_a_peer_and_the_fastest_is_the_baseline(self):
        others = [Series("lucky", [1, math.inf, math.inf]), Series("steady", [9, 10, 30])]
        lucky, _, ours = peers.solve_rows(others, [Series("hogpen", [1, 2, 3])])
        self.assertEqual((lucky["solved"], lucky["median"], ours["over_peer"]), (1, math.inf, 0.2))


class LearnTest(unittest.TestCase):
    def test_an_unsolved_seed_counts_towards_the_worst(self):
        runs = [(100, 500, 1), (200, 475, 2), (900, 474, 9)]
        results = [Result(steps, 0, "fused", None, score, time) for steps, score, time in runs]
        summary = learn.summary(results, 475)
        keys = ("solved", "median_seconds", "worst_seconds", "median_steps", "worst_steps")
        self.assertEqual([summary[key] for key in keys], [2, 2, 9, 200, 900])


if __name__ == "__main__":
    unittest.main()
