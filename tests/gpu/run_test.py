"""Every task and layout on a GPU, through the command."""

import importlib.util
import os
import signal
import subprocess
from pathlib import Path

from tests import command
from tests.gpu.presence import GpuCase
from tests.ranks import RanksCase

LAYOUTS = ("processes", "threads", "streams", "async", "server")

ENDLESS = ("stop={steps: 1e15, mean_return: none}", "report_seconds=0.1")


class GpuRunTest(GpuCase, RanksCase):
    def run_all(self, cases):
        """Runs the cases at once, since most of each one's time goes on starting CUDA."""
        runs = [
            self.start(config, "device=cuda", "actors.count=3", *rest) for config, *rest in cases
        ]
        for case, run in zip(cases, runs, strict=True):
            with self.subTest(case):
                run.finish()
        return [run.result() for run in runs]

    def test_the_benchmark_tasks_run_exactly_their_steps(self):
        for result in self.run_all(
            [
                (config, "stop.steps=301", f"actors.layout={layout}", f"engine={engine}")
                for config in ("backprop.yaml", "infer.yaml")
                for layout in LAYOUTS
                for engine in ("fused", "torch")
            ]
        ):
            self.assertEqual((result["steps"], result["device"]), (301, "cuda"))

    def test_catch_is_learned_in_every_layout(self):
        cases = [("catch.yaml", f"actors.layout={layout}") for layout in LAYOUTS]
        cases.append(("catch.yaml", "learn.update=learner", "gpu.wait=sleep"))
        cases.append(("catch.yaml", "learn.update=lockstep", "learn.target_every=500"))
        for result in self.run_all(cases):
            self.assertGreaterEqual(result["eval"]["mean_return"], 0.95)

    def test_a_gym_environment_runs_in_every_layout(self):
        if not importlib.util.find_spec("gymnasium"):
            self.skipTest("gymnasium is not installed")
        brief = ("env=gym:CartPole-v1", "stop={steps: 1001, mean_return: none}")
        cases = [("cartpole.yaml", *brief, f"actors.layout={layout}") for layout in LAYOUTS]
        for result in self.run_all(cases):
            self.assertEqual((result["steps"], result["device"]), (1001, "cuda"))

    def test_actor_critic_learns_under_both_engines(self):
        learn = "learn={algorithm: actor_critic, learning_rate: 3e-4}"
        settings = ("cartpole.yaml", learn, "stop.mean_return=200")
        variants = ("engine=fused", "engine=torch", "actors.layout=server", "learn.update=learner")
        for result in self.run_all([(*settings, variant) for variant in variants]):
            self.assertEqual(result["reason"], "stop.mean_return")

    def test_a_torchscript_module_learns(self):
        from torch import jit, nn

        file = self.scratch / "module.pt"
        jit.script(nn.Sequential(nn.Linear(4, 64), nn.LayerNorm(64), nn.GELU())).save(file)
        settings = ("cartpole.yaml", f"model={{file: '{file}'}}", "stop.mean_return=100")
        layouts = ("processes", "streams", "server")
        for result in self.run_all([(*settings, f"actors.layout={name}") for name in layouts]):
            self.assertEqual((result["reason"], result["engine"]), ("stop.mean_return", "torch"))

    def test_an_actor_is_replaced_after_cuda_has_started(self):
        for layout in ("processes", "server"):
            with self.subTest(layout):
                actors = f"actors={{layout: {layout}, count: 1}}"
                run = self.start("catch.yaml", "device=cuda", actors, *ENDLESS).under_way()
                os.kill(run.actor(0), signal.SIGKILL)
                command.until(run.restarts)
                goal = run.metrics()[-1]["updates"] + 20
                command.until(lambda run=run, goal=goal: run.metrics()[-1]["updates"] > goal)
                run.process.send_signal(signal.SIGINT)
                self.assertEqual(run.finish(130).result()["actors"][0]["restarts"], 1)

    def test_two_ranks_solve_cartpole_and_end_with_the_same_weights(self):
        ranks = self.ranks(2, "device=cuda")
        result = self.finish(ranks).result()
        self.assert_agree(ranks)
        self.assertEqual((result["ranks"], result["reason"]), (2, "stop.mean_return"))
        self.assertGreater(result["averaging"]["count"], 1)

    def test_a_checkpoint_has_the_devices_weights_and_statistics(self):
        from safetensors.numpy import load_file

        settings = ("stop={steps: 5000, mean_return: none}", "learn.target_every=2000")
        run = self.run_to_end("cartpole.yaml", "device=cuda", *settings, "checkpoint.seconds=0.01")
        saved = load_file(run.checkpoints()[-1])
        self.assertTrue(all(tensor.any() for tensor in saved.values()))
        # No steps are left, so this only takes the state to the device and back.
        resume = ("device=cuda", *settings, "--resume")
        self.start("cartpole.yaml", *resume, folder=run.folder).finish()
        for name, tensor in load_file(run.checkpoints()[-1]).items():
            self.assertTrue((tensor == saved[name]).all(), name)

    def test_gpu_memory_stays_flat(self):
        runs = [
            self.start("catch.yaml", "device=cuda", "actors.count=2", *ENDLESS, setting)
            for setting in ("actors.layout=server", "actors.layout=streams", "engine=torch")
        ] + [
            self.start("bricks.yaml", *ENDLESS, "eval.every=500k", setting)
            for setting in ("learn.env_device=cuda", "actors.count=2")
        ]

        def mebibytes_after(run, updates):
            run.under_way()
            goal = run.metrics()[-1]["updates"] + updates
            command.until(lambda: run.process.poll() or run.metrics()[-1]["updates"] > goal)
            query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,nounits"]
            rows = subprocess.check_output(query, text=True).splitlines()
            return dict(row.split(", ") for row in rows).get(str(run.process.pid))

        # The first evaluation comes within 200 updates.
        early = [mebibytes_after(run, 200) for run in runs]
        if None in early:
            self.skipTest("the driver does not tell this process's memory")
        self.assertEqual([mebibytes_after(run, 200) for run in runs], early)

    def test_fused_loads_no_pytorch(self):
        run = self.start("bricks.yaml", *ENDLESS).under_way()
        libraries = Path(f"/proc/{run.process.pid}/maps").read_text()
        self.assertIn("libhogpen_fused.so", libraries)
        self.assertNotRegex(libraries, "libtorch|libc10|libcublas|libcudnn")

    def test_an_interrupted_run_saves_its_weights(self):
        run = self.start("catch.yaml", "device=cuda", *ENDLESS).under_way()
        os.killpg(run.process.pid, signal.SIGINT)
        self.assertEqual(run.finish(130).result()["status"], "interrupted")
        self.assertTrue(run.weights())


if __name__ == "__main__":
    command.main()
