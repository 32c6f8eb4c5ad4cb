"""Traces of runs on a GPU, through the command."""

import bisect
import subprocess

from tests import command
from tests.chrome_trace import Trace

BATCH_BYTES = 60 * 4 * 84 * 84
# CUPTI converts the GPU's times to the host's, with an error of up to tens of microseconds.
SLACK_NS = 100_000
CASES = {
    "streams": ("actors={count: 3, layout: streams}", "engine=fused"),
    # So late that recording is suspended and resumed.
    "late": ("actors={count: 2, layout: streams}", "trace.after=1.2", "stop.seconds=1.8"),
    # These end inside the window, so their processes have records left to hand over.
    "processes": ("actors={count: 2, layout: processes}", "engine=fused", "trace.seconds=60"),
    "prefetch": ("actors={count: 1, layout: streams}", "engine=torch", "infer.prefetch=1"),
}


def share_within(work, spans, whole):
    """The share of `work` that lies wholly inside one of the ordered `spans`, or touches one."""
    begins = [span.begin for span in spans]
    hits = 0
    for item in work:
        index = bisect.bisect_right(begins, item.begin + SLACK_NS if whole else item.end)
        reach = item.end - SLACK_NS if whole else item.begin
        hits += index > 0 and spans[index - 1].end >= reach
    return hits / len(work)


def work_by_stream(trace, process, wanted):
    streams = {}
    for (owner, track), spans in trace.tracks.items():
        if owner == process and (found := [span for span in spans if wanted(span)]):
            streams.setdefault(track.partition(" +")[0], []).extend(found)
    return streams


def is_kernel(span):
    return span.category == "kernel"


def is_batch(span):
    return span.name == "copy to device" and span.bytes == BATCH_BYTES


def inference(trace, actor):
    return [span for span in trace.tracks["actors", f"actor {actor}"] if span.name == "inference"]


class GpuTraceTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        check = [command.HOGPEN, "check", command.CONFIGS / "infer.yaml", "device=cuda"]
        refusal = subprocess.run(check, capture_output=True, text=True, check=False).stderr
        if "needs a GPU" in refusal:
            self.skipTest(refusal.partition(", but ")[2].partition(";")[0])

    def test_the_work_of_each_stream_is_on_the_clock_of_the_actors(self):
        """Runs the cases at once, since most of each one's time goes on starting CUDA."""
        common = (
            "device=cuda",
            "actors.groups=1",
            "infer.pool_mb=64",
            "trace={enabled: true, after: 0.1, seconds: 0.3}",
            "stop={steps: 1e15, seconds: 0.7}",
        )
        runs = {name: self.start("infer.yaml", *common, *case) for name, case in CASES.items()}
        for name, run in runs.items():
            with self.subTest(name):
                trace = Trace(run.finish().folder)
                print(name, {track: len(spans) for track, spans in trace.tracks.items()})
                self.assertEqual(trace.notes, [])
                actors = range(len(run.result()["actors"]))
                if name == "prefetch":
                    self.check_prefetching(trace)
                elif name == "processes":
                    for actor in actors:
                        self.check_streams(trace, f"GPU of actor {actor}", [actor])
                else:
                    self.check_streams(trace, "GPU", actors)

    def check_streams(self, trace, process, actors):
        copies = work_by_stream(trace, process, is_batch)
        kernels = work_by_stream(trace, process, is_kernel)
        self.assertEqual(len(copies), len(actors))
        self.assertLessEqual(set(copies), set(kernels))
        for batches in copies.values():
            shares = [share_within(batches, inference(trace, a), whole=True) for a in actors]
            self.assertGreater(max(shares), 0.9)
        # One kernel for each batch is launched outside the graph.
        self.assertGreater(sum(map(len, kernels.values())), 3 * sum(map(len, copies.values())))
        names = {span.name for spans in kernels.values() for span in spans}
        self.assertTrue(any(name.startswith("hogpen::") for name in names), names)

    def check_prefetching(self, trace):
        copies = work_by_stream(trace, "GPU", is_batch)
        kernels = work_by_stream(trace, "GPU", is_kernel)
        self.assertEqual(len(copies), 1)
        self.assertNotIn(max(kernels, key=lambda stream: len(kernels[stream])), copies)
        (batches,) = copies.values()
        self.assertGreater(share_within(batches, inference(trace, 0), whole=False), 0.5)


if __name__ == "__main__":
    command.main()
