"""Environments in a GPU's rollout: every space, masks, info, several agents and faults."""

from pathlib import Path

import torch

from tests import command
from tests.algorithms.sync_test import weights
from tests.gpu.presence import GpuCase

HEADERS = Path("tests/headers").absolute()
BAZAAR, DOORS, NIM = (f"env=source:{HEADERS / name}.h" for name in ("bazaar", "doors", "nim"))
TUG = f"env=source:{Path('examples/source/tug.h').absolute()}"
SMALL = (
    "learn={algorithm: ppo, total_envs: 10, rollout: 12, minibatches: 2, epochs: 1}",
    "learn={optimizer_eps: 1e-3, precision: float32}",
    "model=[linear: 16, relu]",
    "eval={every: none, final_episodes: 5}",
    "stop.steps=480",
    "report_seconds=1000",
)
ON_DEVICE = ("device=cuda", "learn.env_device=cuda")


class EnvironmentCase(GpuCase):
    def setUp(self):
        super().setUp()
        self.config = self.scratch / "run.yaml"
        self.config.write_text("task: learn")

    def learns_what_a_cpu_does(self, *settings, small=SMALL):
        runs = [
            self.start(self.config, *small, *settings, *place)
            for place in (("device=cpu", "actors.count=1"), ON_DEVICE)
        ]
        cpu, gpu = (run.finish() for run in runs)
        torch.testing.assert_close(weights(gpu), weights(cpu), rtol=0, atol=2e-5)
        for field in ("steps", "episodes", "updates"):
            self.assertEqual(gpu.result()[field], cpu.result()[field], field)
        self.assertGreater(min(gpu.result()[field] for field in ("episodes", "updates")), 0)
        found, wanted = (
            {part: run.metrics()[-1].get(part) or {} for part in ("info", "final_info")}
            | {
                "return": run.result()["mean_return_100"],
                "greedy": run.result()["eval"]["mean_return"],
            }
            for run in (gpu, cpu)
        )
        torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)
        return gpu


class FedTest(EnvironmentCase):
    def test_a_teachers_actions_and_hindsight_reach_the_batch(self):
        path = f"gym.path={Path('tests/gym').absolute()}"
        taught = "learn.demonstrations={source: 'lessons:aim', steps: 240}"
        replay = "learn.replay={batch: 64, start: 116, updates_per_step: 4, hindsight: future}"
        dqn = ("learn={algorithm: dqn, total_envs: 4}", replay, *SMALL[1:], "stop.steps=120")
        for case in ((*SMALL, "env=gym:lessons:Aim", taught), (*dqn, "env=gym:lessons:Line")):
            with self.subTest(case[-1]):
                runs = [
                    self.start(self.config, *case, path, "actors.count=1", f"device={device}")
                    for device in ("cpu", "cuda")
                ]
                cpu, gpu = (run.finish() for run in runs)
                self.assertIn("on the GPU", gpu.result()["path"]["batch"])
                self.assertGreater(gpu.result()["updates"], 0)
                torch.testing.assert_close(weights(gpu), weights(cpu), rtol=0, atol=5e-5)


class HeaderTest(EnvironmentCase):
    def test_parts_of_every_kind_with_a_mask_and_info(self):
        for case in (
            ("header.options={prize: 2}",),
            ("learn.normalize.observations=false", "model=[gru: 8]"),
            # Too many pixels for a thread's stack.
            (
                "header.options.side=48",
                "learn={normalize: {observations: true}, total_envs: 2}",
                "stop.steps=72",
            ),
        ):
            with self.subTest(case):
                info = self.learns_what_a_cpu_does(BAZAAR, *case).metrics()[-1]["info"]
                self.assertEqual((info["illegal"], info["odd"]), (0, 5))

    def test_agents_that_all_act_at_each_step(self):
        run = self.learns_what_a_cpu_does(TUG, "header.options.steps=5")
        self.assertIn("return.left", str(run.metrics()[-1]))

    def test_evaluations_play_the_episodes_that_the_host_would(self):
        for case in (
            # More episodes than one round has, and more steps than one launch.
            ("env=cartpole", "eval={every: 240, episodes: 3, final_episodes: 1030}"),
            ("env=pendulum", "eval={every: 240, episodes: 2, max_steps: 45}", "model=[gru: 8]"),
        ):
            with self.subTest(case):
                runs = [
                    self.start(self.config, *SMALL, *case, *place)
                    for place in (("device=cpu", "actors.count=1"), ON_DEVICE)
                ]
                cpu, gpu = (run.finish().result()["eval"] for run in runs)
                torch.testing.assert_close(gpu, cpu, rtol=1e-3, atol=1e-3)
                self.assertIn("periodic_return", gpu)

    def test_masks_reach_a_replay(self):
        # The host acts before a step's updates and a GPU after them, so here all updates come last.
        replay = "learn.replay={batch: 8, start: 116, updates_per_step: 4}"
        dqn = ("learn={algorithm: dqn, total_envs: 4, normalize: {observations: false}}", replay)
        self.learns_what_a_cpu_does(DOORS, "stop.steps=120", small=(*dqn, *SMALL[1:]))

    def test_what_the_host_refuses_is_refused(self):
        for case, words in (
            ((DOORS, "header.options.shut_at=3"), "leaves no legal action"),
            ((BAZAAR, "header.options.bad_at=3"), "outside its space"),
        ):
            self.assertIn(words, self.start(self.config, *SMALL, *case, *ON_DEVICE).finish(1).err)

    def test_turns_and_past_opponents_stay_on_the_host(self):
        for case, why in (
            ((NIM,), "their agents take turns"),
            ((TUG, "learn.self_play.enabled=true"), "a past opponent plays in them"),
        ):
            shown = self.succeed("check", self.config, *SMALL, *case, "device=cuda")
            self.assertIn(f"# envs: on the host, as {why}", shown)


class CompiledTest(EnvironmentCase):
    def example(self, module, name):
        return f"env=gym:{module}:{name}", f"gym.path={Path('examples/compiled').absolute()}"

    def diary(self, pages):
        path = f"gym.path={Path('tests/gpu').absolute()}"
        return "env=gym:classes:Diary", path, f"gym.kwargs.pages={pages}"

    def test_masks_images_tables_and_dicts(self):
        longer = ("learn={total_envs: 3, rollout: 51}", "stop.steps=306")
        for module, name, *more in (
            ("warehouse", "Warehouse"),
            ("maze", "Maze", "model=[flatten, linear: 8, relu]"),
            ("trading", "Trading"),
            ("courier", "Courier", "model=[gru: 8]"),
        ):
            with self.subTest(name):
                run = self.learns_what_a_cpu_does(*self.example(module, name), *longer, *more)
                self.assertIn("compiled, on the GPU", run.result()["path"]["envs"])

    def test_attributes_outlast_episodes_and_a_run_resumes(self):
        run = self.start(self.config, *SMALL, *self.diary(5000), *ON_DEVICE).finish()
        # Days 4 to 51.
        self.assertEqual(run.metrics()[-1]["info"]["day"], 27.5)
        more = ("stop.steps=960", "--resume")
        again = self.start(run.folder / "config.yaml", *more, folder=run.folder).finish().result()
        self.assertEqual((again["steps"], again["resumes"]), (960, 1))
        self.assertIn("compiled, on the GPU", again["path"]["envs"])

    def test_a_fault_names_its_line_in_either_place(self):
        lines = Path("tests/gpu/classes.py").read_text().split("\n")
        line = lines.index("        self.pages[self.day] = action") + 1
        long = ("learn={total_envs: 1, rollout: 1024}", "stop.steps=2048", "restarts.limit=0")
        for place in (("device=cpu",), ON_DEVICE):
            run = self.start(self.config, *SMALL, *self.diary(2040), *long, *place).finish(1)
            self.assertIn(f"classes.py:{line}", run.err)
            self.assertEqual(run.result()["status"], "failed")

    def test_a_large_state_stays_on_the_host(self):
        shown = self.succeed("check", self.config, *self.diary(4 << 20), "device=cuda")
        self.assertRegex(shown, r"# envs: compiled, on the host, as .*classes.py:\d+")


if __name__ == "__main__":
    command.main()
