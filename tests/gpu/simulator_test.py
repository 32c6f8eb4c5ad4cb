"""Simulators whose arrays are on the GPU."""

import collections
import json
import os
from pathlib import Path

from tests import command
from tests.gpu.presence import GpuCase

ENVS = 37
COUNTERS = (
    "env=gym:simulators:Counters",
    f"gym.path=[{Path('tests/gpu').absolute()}]",
    "device=cuda",
    f"learn={{total_envs: {ENVS}, rollout: 12, minibatches: 2, epochs: 1}}",
    "eval={every: none, final_episodes: 2}",
    "stop={steps: 1000, mean_return: none}",
    "report_seconds=1000",
)


class SimulatorTest(GpuCase):
    def both_ways(self, *settings):
        """With observations that stay on the GPU, and with those that pass through the host."""
        runs = [
            self.start(
                "pendulum.yaml", *COUNTERS, *(each.format(place=place) for each in settings), place
            )
            for place in ("learn.env_device=auto", "learn.env_device=cpu")
        ]
        return [run.finish() for run in runs]

    def test_observations_that_stay_on_the_gpu_give_the_same_bits(self):
        for case in (
            (
                "gym.kwargs.shows=dict",
                "model=[linear: 8, relu]",
                "learn.normalize.observations=false",
            ),
            (
                "gym.kwargs.shows=image",
                "gym.kwargs.mode=Disabled",
                "model=[flatten, gru: 8]",
                "learn.normalize.observations=true",
            ),
        ):
            with self.subTest(case):
                stayed, copied = self.both_ways(*case)
                self.assertIn("on the GPU, where their observations stay", stayed.out + stayed.err)
                self.assertEqual(stayed.result()["updates"], 4)
                self.assertEqual(stayed.weights(), copied.weights())
                self.assertEqual(stayed.metrics()[-1]["info"], copied.metrics()[-1]["info"])
                self.assertGreater(stayed.metrics()[-1]["info"]["count"], 2)

    def test_a_trace_has_no_observation_on_the_bus(self):
        if "HOGPEN_UNDER_TEST" in os.environ:
            self.skipTest("the emulator has no bus")
        self.both_ways("gym.kwargs.shows=wide", f"gym.kwargs.trace={self.scratch}/{{place}}")
        stayed, copied = (
            self.copies(self.scratch / f"learn.env_device={place}") for place in ("auto", "cpu")
        )
        print("bytes in ten steps:", dict(stayed), "against", dict(copied))
        observation = 4 * 1024
        self.assertGreaterEqual(stayed["DtoD"] + stayed["PtoP"], 10 * ENVS * observation)
        # An action, a reward, two flags and the count.
        self.assertEqual(stayed["DtoH"] + stayed["HtoD"], 10 * ENVS * (8 + 4 + 2 + 8))
        self.assertGreater(copied["DtoH"], 10 * ENVS * observation)

    def test_the_example_in_pytorch_is_learned(self):
        if "HOGPEN_UNDER_TEST" in os.environ:
            self.skipTest("the emulator is too slow")
        example = Path("examples/simulators/torch_reacher.yaml").absolute()
        run = self.run_to_end(example, "learn.env_device=cuda")
        self.assertEqual(run.result()["reason"], "stop.mean_return")

    def copies(self, trace):
        sizes = collections.Counter()
        for event in json.loads(trace.read_text())["traceEvents"]:
            if event.get("cat") == "gpu_memcpy":
                sizes[event["name"].split()[1]] += event["args"]["bytes"]
        return sizes


if __name__ == "__main__":
    command.main()
