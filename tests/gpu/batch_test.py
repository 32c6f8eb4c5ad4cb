"""A batch that stays on the GPU, with its environments there or on the host."""

import os
import signal
from pathlib import Path

import torch

from tests import command
from tests.algorithms.sync_test import weights
from tests.algorithms.update_test import RAW, UpdateCase
from tests.gpu.presence import GpuCase

CONVEYOR = Path("tests/gpu/conveyor.h").absolute()
SMALL = (
    "learn={update: sync, total_envs: 37, rollout: 12, minibatches: 5, epochs: 2}",
    "learn={optimizer_eps: 1e-3, precision: float32}",
    "eval={every: 1000, episodes: 2, final_episodes: 2, max_steps: 30}",
    # Four batches, and most of a fifth.
    "stop={steps: 2200, mean_return: none}",
    "report_seconds=1000",
)
ON_DEVICE = ("device=cuda", "learn.env_device=cuda")
ON_HOST = ("device=cuda", "learn.env_device=cpu", "actors.count=3")
LONG = ("learn={total_envs: 2, rollout: 300}", "model=[linear: 20, tanh]")
STACKS = (f"env=source:{CONVEYOR}", "model=[conv: {channels: 8, kernel: 2}, relu]")
CASES = (
    # Normalisers, a Gaussian, a value network and truncations.
    ("pendulum.yaml", *LONG),
    ("pendulum.yaml", *LONG, "model=[linear: 9, silu]", "learn.target_kl=1e-9"),
    ("cartpole.yaml", "learn={algorithm: actor_critic, normalize: {advantages: true}}"),
    ("cartpole.yaml", "model=[linear: 20, relu]", "learn={reward_scale: 1, epsilon: {steps: 900}}"),
    ("cartpole_positions.yaml", "model=[lstm: 9]", "learn.sequence=4"),
    ("pendulum.yaml", *STACKS),
    ("pendulum.yaml", *STACKS, "model=[flatten, gru: 8]"),
)


class BatchTest(GpuCase):
    def together(self, config, settings, *places):
        runs = [self.start(config, *SMALL, *settings, *place) for place in places]
        return [run.finish() for run in runs]

    def test_it_learns_what_a_cpu_does(self):
        for config, *case in CASES:
            with self.subTest(config=config, case=case):
                fed = (*ON_HOST, "actors.count=2")
                cpu, *others = self.together(config, case, ("device=cpu",), ON_DEVICE, fed)
                for run in others:
                    torch.testing.assert_close(weights(run), weights(cpu), rtol=0, atol=2e-5)
                    for field in ("steps", "episodes", "updates", "policy_lag"):
                        self.assertEqual(run.result()[field], cpu.result()[field], field)
                    found, wanted = (
                        {"return": each.result()["mean_return_100"], **each.metrics()[-1]["stats"]}
                        for each in (run, cpu)
                    )
                    torch.testing.assert_close(found, wanted, rtol=1e-3, atol=1e-4)

    def test_both_places_give_the_same_transitions_and_so_the_same_bits(self):
        settings = ("model=[linear: 32, relu]", "learn.precision=bfloat16", "learn.rollout=30")
        for env in ("bricks", "catch"):
            with self.subTest(env):
                case = (*settings, f"env={env}", "model=[flatten, linear: 32, relu]")
                threads = (*ON_HOST, "actors={layout: async, count: 2}")
                first, *others = self.together("bricks.yaml", case, ON_DEVICE, ON_HOST, threads)
                self.assertGreater(first.result()["episodes"], 0)
                for run in others:
                    self.assertEqual(run.weights(), first.weights())
                    for field in ("episodes", "mean_return_100"):
                        self.assertEqual(run.result()[field], first.result()[field])

    def test_a_run_to_a_goal_repeats_bit_for_bit(self):
        goal = (*STACKS, "learn.learning_rate=0.01", "stop={mean_return: 4.5, steps: 1e5}")
        goal += ("eval={episodes: 10, final_episodes: 30}",)
        first, second = self.together("pendulum.yaml", goal, ON_DEVICE, ON_DEVICE)
        self.assertEqual(first.result()["reason"], "stop.mean_return")
        self.assertEqual(second.weights(), first.weights())
        for field in ("steps", "eval", "updates"):
            self.assertEqual(second.result()[field], first.result()[field])

    def test_with_overlap_a_batch_is_played_with_the_weights_from_before_the_last_one(self):
        overlap = (*ON_HOST, "learn.overlap=true")
        case = ("model=[gru: 8]", "learn={epochs: 1, minibatches: 1}")
        for steps, same in ((444, True), (888, False)):
            plain, ahead, again = self.together(
                "pendulum.yaml", (*case, f"stop.steps={steps}"), ON_HOST, overlap, overlap
            )
            self.assertEqual(ahead.weights(), again.weights())
            self.assertEqual(ahead.weights() == plain.weights(), same)
            self.assertLess(plain.metrics()[-1]["stats"]["approx_kl"], 1e-9)
            # The ratio starts at 1, whichever weights have played.
            self.assertLess(ahead.metrics()[-1]["stats"]["approx_kl"], 1e-8)

    def test_with_overlap_the_number_of_actors_changes_no_bit(self):
        case = (*STACKS, "model=[flatten, gru: 8]", "learn.overlap=true", "stop.steps=3000")
        one, *others = self.together(
            "pendulum.yaml",
            (*ON_HOST, *case),
            ("actors.count=1",),
            ("actors.count=5",),
            ("actors.layout=async",),
        )
        self.assertEqual(one.result()["updates"], 60)
        for run in others:
            self.assertEqual(run.weights(), one.weights())

    def test_pixels_that_the_gpu_turns_into_floats_are_those_of_the_host(self):
        # Frames of 16 bytes are read four at a time, and those of 9 are not.
        odd = self.scratch / "odd.h"
        odd.write_text(CONVEYOR.read_text().replace("4 * 4", "3 * 3").replace("3, 4, 4", "3, 3, 3"))
        for file in (CONVEYOR, odd):
            case = (*STACKS, f"env=source:{file}", "learn.normalize.observations=true")
            cpu, fed = self.together("pendulum.yaml", case, ("device=cpu",), ON_HOST)
            torch.testing.assert_close(weights(fed), weights(cpu), rtol=0, atol=2e-5)

    def test_an_interrupt_saves_whole_batches_and_the_run_resumes(self):
        endless = (*SMALL, *LONG, *ON_DEVICE, "stop.steps=1e15", "report_seconds=0.1")
        run = self.start("pendulum.yaml", *endless).under_way()
        command.until(lambda: run.metrics()[-1]["steps"] > 1200)
        os.kill(run.process.pid, signal.SIGINT)
        steps = run.finish(130).result()["steps"]
        self.assertEqual((run.saved_steps(), run.result()["updates"]), (steps, steps / 60))
        more = (f"stop.steps={steps + 1200}", "--resume")
        again = self.start("pendulum.yaml", *endless, *more, folder=run.folder).finish()
        self.assertEqual(again.result()["updates"], steps / 60 + 20)

    def test_a_run_resumes_on_a_cpu_from_its_own_configuration(self):
        first = (*SMALL, *ON_DEVICE, "learn.precision=bfloat16", "stop.steps=444")
        run = self.start("bricks.yaml", *first, "model=[linear: 8, relu]").finish()
        more = ("device=cpu", "stop.steps=888", "--resume")
        again = self.start(run.folder / "config.yaml", *more, folder=run.folder).finish()
        result = again.result()
        found = [result[field] for field in ("device", "precision", "updates", "resumes")]
        cpu = set(Path("/proc/cpuinfo").read_text().split())
        is_faster = "amx_bf16" in cpu or {"AuthenticAMD", "avx512_bf16"} <= cpu
        self.assertEqual(found, ["cpu", "bfloat16" if is_faster else "float32", 20, 1])
        self.assertEqual(result["layout"], "processes")
        self.assertIn("has them for a GPU: learn.env_device", again.out)

    def test_actors_that_feed_it_from_python_are_pinned_if_they_are_one_for_each_core(self):
        cores = len(os.sched_getaffinity(0))
        for env, count, pinned in (
            ("gym:CartPole-v1", cores, "true"),
            ("gym:CartPole-v1", cores + 1, "false"),
            ("cartpole", cores, "false"),
        ):
            settings = (*ON_HOST, f"env={env}", f"actors.count={count}")
            shown = self.hogpen("check", command.CONFIGS / "bricks.yaml", *settings).stdout
            self.assertIn(f"pin: {pinned}", shown)

    def edited(self, old, new):
        file = self.scratch / "edited.h"
        file.write_text(CONVEYOR.read_text().replace(old, new))
        return "pendulum.yaml", *SMALL, *STACKS, f"env=source:{file}", "device=cuda"

    def test_a_reward_that_is_not_finite_is_named(self):
        run = self.start(*self.edited("? 1 : 0;", "? 1 : (steps < 5 ? 0 : NAN);"))
        self.assertIn("gave a reward that is not finite", run.finish(1).err)

    def test_settings_that_need_the_host_are_named(self):
        for setting, cause in (
            ("learn.update=hogwild", "learn.update is not sync"),
            ("actors.count=2", "actors.count is above 1"),
            ("engine=torch", "the engine is torch"),
            ("device=cpu", "the device is the CPU"),
        ):
            self.assertIn(cause, self.start("pendulum.yaml", *ON_DEVICE, setting).finish(2).err)

    def test_too_little_memory_is_named(self):
        huge = ("learn={total_envs: 1000000, rollout: 1000}", "model=[linear: 32, relu]")
        run = self.start("bricks.yaml", *huge, *ON_DEVICE).finish(1)
        self.assertRegex(run.err, r"cannot allocate \d+ MiB on the GPU: out of memory")


class OverlapTest(GpuCase, UpdateCase):
    PLACES = (("device=cuda", "engine=fused", "actors.count=2"),)

    def test_ppo_corrects_for_the_lag_as_plain_pytorch_does(self):
        for changes in ({}, {"value_network": "shared", "normalize": RAW, "value_clip": 0.05}):
            learned = self.check("nested", "info", overlap=True, **changes)
            self.assertLess(learned.least_weight, 0.8)


if __name__ == "__main__":
    command.main()
