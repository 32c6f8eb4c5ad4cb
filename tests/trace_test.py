"""Traces and the time breakdown on a CPU, through the command."""

import itertools
import os
import signal

from tests import command
from tests.chrome_trace import Trace

ACTIVITIES = {"environment", "inference", "backward", "update", "copies", "waiting"}
ENDLESS = ("stop={steps: 1e15, mean_return: none}", "report_seconds=0.1")
WHOLE_RUN = ("--trace", "trace.seconds=60")


class TraceTest(command.CommandTest):
    def assert_gapless(self, spans):
        for earlier, later in itertools.pairwise(spans):
            self.assertEqual(earlier.end, later.begin)

    def test_each_group_and_duty_has_a_track_that_agrees_with_the_result(self):
        for layout in ("processes", "threads"):
            with self.subTest(layout):
                run = self.run_to_end(
                    "cartpole.yaml",
                    *WHOLE_RUN,
                    f"actors={{count: 2, groups: 2, layout: {layout}}}",
                    "learn.update=learner",
                    "eval.every=1000",
                    "stop={steps: 200_000, mean_return: none}",
                )
                trace, result = Trace(run.folder), run.result()
                self.assertEqual((trace.notes, result["trace"]), ([], {"notes": []}))
                spent = dict.fromkeys(ACTIVITIES, 0)
                for actor, group in itertools.product(range(2), repeat=2):
                    track = "actors", f"actor {actor} group {group}"
                    self.assertEqual(trace.activities(*track), ACTIVITIES - {"update"})
                    self.assert_gapless(trace.tracks[track])
                    for span in trace.tracks[track]:
                        spent[span.name] += span.end - span.begin
                for name, share in result["time"].items():
                    self.assertAlmostEqual(share, spent[name] / sum(spent.values()), places=6)
                self.assertEqual(trace.activities("learner", "updates"), {"update", "waiting"})
                self.assertIn("inference", trace.activities("learner", "evaluation"))
                self.assertGreater(result["learner_time"]["updates"]["update"], 0)

    def test_groups_of_one_thread_never_compute_at_once(self):
        run = self.run_to_end(
            "backprop.yaml", *WHOLE_RUN, "actors={count: 1, groups: 2}", "stop.steps=200"
        )
        tracks = Trace(run.folder).tracks.values()
        busy = sorted(span for spans in tracks for span in spans if span.name != "waiting")
        self.assertEqual(sum(span.name == "backward" for span in busy), 200)
        for earlier, later in itertools.pairwise(busy):
            self.assertLessEqual(earlier.end, later.begin)

    def test_only_the_window_is_traced(self):
        window = "trace={enabled: true, after: 0.1, seconds: 0.05}"
        run = self.run_to_end("cartpole.yaml", window, *ENDLESS, "stop.seconds=0.3")
        for spans in Trace(run.folder).tracks.values():
            self.assertEqual((spans[0].begin, spans[-1].end), (100_000_000, 150_000_000))
        self.assertIn(("learner", "updates"), Trace(run.folder).tracks)

    def test_a_window_that_the_run_never_reaches_is_explained(self):
        run = self.run_to_end("backprop.yaml", "--trace", "trace.after=1e6", "stop.steps=10")
        trace = Trace(run.folder)
        self.assertFalse(trace.tracks)
        self.assertIn("lower trace.after", trace.notes[0])

    def test_a_full_trace_says_what_it_dropped(self):
        run = self.run_to_end(
            "cartpole.yaml",
            *WHOLE_RUN,
            "model=[{linear: 2}]",
            "actors.count=1",
            "learn={envs: 1, rollout: 64}",
            "stop={steps: 520_000, mean_return: none}",
        )
        self.assertRegex(run.result()["trace"]["notes"][0], r"^\d+ events did not fit")

    def test_an_interrupted_run_has_its_trace(self):
        run = self.start("catch.yaml", *WHOLE_RUN, *ENDLESS).under_way()
        os.killpg(run.process.pid, signal.SIGINT)
        self.assertIn("backward", Trace(run.finish(130).folder).activities("actors", "actor 0"))

    def test_a_killed_actor_leaves_its_track(self):
        run = self.start("catch.yaml", *WHOLE_RUN, *ENDLESS, "restarts.limit=0")
        command.until(lambda: run.under_way().metrics()[-1]["updates"] > 0)
        os.kill(run.actor(0), signal.SIGKILL)
        self.assertTrue(Trace(run.finish(1).folder).activities("actors", "actor 0"))

    def test_time_is_accounted_for_without_a_trace(self):
        run = self.run_to_end("infer.yaml", "device=cpu", "stop.steps=600")
        result = run.result()
        self.assertFalse((run.folder / "trace.json.gz").exists())
        self.assertIsNone(result["trace"])
        self.assertEqual(set(result["time"]), ACTIVITIES)
        self.assertAlmostEqual(sum(result["time"].values()), 1)
        self.assertGreater(result["time"]["inference"], 0)
        self.assertEqual(result["time"]["backward"], 0)


if __name__ == "__main__":
    command.main()
