"""Gymnasium's environments and users' own, through the real command."""

import json
import os
import signal
import subprocess
import venv
from pathlib import Path

from tests.command import CONFIGS, CommandTest, family, main, until

SUBJECTS = f"gym.path={Path('tests/gym').absolute()}"
EXAMPLES = Path("examples/gym").absolute()
SMALL = ("actors.count=2", "learn.envs=4", "eval.every=none", "eval.final_episodes=2")
ENDLESS = ("stop.steps=1e15", "stop.mean_return=none", "report_seconds=0.05")
BRIEF = ("stop.steps=1001", "stop.mean_return=none")


class GymTest(CommandTest):
    def faulty(self, *overrides, **kwargs):
        kwargs = json.dumps({"folder": str(self.scratch), **kwargs})
        env = ("env=gym:subjects:Faulty", SUBJECTS, f"gym.kwargs={kwargs}")
        return self.start("cartpole.yaml", *env, *SMALL, "restarts.limit=0", *overrides)

    def diary(self, event):
        file = self.scratch / "diary"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def test_an_actor_whose_restarts_fail_for_a_while_comes_back(self):
        outage = self.scratch / "outage"
        env = ("env=gym:subjects:Remote", SUBJECTS, f"gym.kwargs.outage={outage}")
        run = self.start("cartpole.yaml", *env, *SMALL, *ENDLESS, "actors.count=1").under_way()
        outage.touch()
        until(lambda: len(run.restarts()) >= 3)
        outage.unlink()
        steps = run.metrics()[-1]["steps"]
        until(lambda: run.process.poll() is not None or run.metrics()[-1]["steps"] > steps)
        run.process.send_signal(signal.SIGINT)
        self.assertIn("the simulator is away", run.finish(130).out)

    def test_others_finish_the_steps_of_an_actor_that_cannot_come_back(self):
        env = ("env=gym:subjects:Remote", SUBJECTS, f"gym.kwargs.outage={self.scratch}")
        run = self.run_to_end(
            "cartpole.yaml", *env, "gym.kwargs.only=hogpen-actor-0", *SMALL, *BRIEF
        )
        self.assertEqual([actor["steps"] for actor in run.result()["actors"]], [0, 1001])

    def test_a_run_ends_well_while_its_evaluation_hangs_in_a_reset(self):
        env = ("env=gym:subjects:StuckOnce", SUBJECTS, f"gym.kwargs.marker={self.scratch}/stuck")
        evaluation = ("eval.every=100", "eval.episodes=1", "deadlines={progress: 5, shutdown: 2}")
        run = self.run_to_end(
            "cartpole.yaml", *env, *SMALL, *ENDLESS, *evaluation, "stop.seconds=1.5"
        )
        self.assertEqual((run.result()["eval_restarts"], run.result()["eval"]["episodes"]), (1, 2))

    def workers_of(self, run, actor):
        living = {entry["pid"] for entry in self.diary("made")} & set(family(run.process.pid))
        parents = {pid: int(Path(f"/proc/{pid}/stat").read_text().split()[3]) for pid in living}
        return [pid for pid, parent in parents.items() if parent == run.actor(actor)]

    def check(self, *overrides, **options):
        return self.hogpen("check", CONFIGS / "cartpole.yaml", *overrides, **options)

    def test_every_layout_runs_and_closes_its_environments(self):
        for layout in ("processes", "threads", "async", "server"):
            with self.subTest(layout):
                run = self.faulty(*BRIEF, f"actors.layout={layout}").finish()
                self.assertEqual(run.result()["steps"], 1001)
                self.assertEqual(run.result()["eval"]["episodes"], 2)
                self.assertEqual(len(self.diary("closed")), len(self.diary("made")))
                self.assertEqual(family(run.process.pid), {})

    def test_an_evaluation_starts_its_workers_and_leaves_none_behind(self):
        evaluation = "eval={every: 1e9, episodes: 1, final_episodes: 100_000, workers: 3}"
        run = self.faulty(*BRIEF, "actors.count=1", evaluation)
        # With the probe and the actor's worker.
        until(lambda: len({entry["pid"] for entry in self.diary("made")}) == 5)
        run.process.send_signal(signal.SIGINT)
        self.assertIsNone(run.finish(130).result()["eval"])
        self.assertEqual(family(run.process.pid), {})

    def test_a_worker_has_one_thread_its_own_descriptors_and_the_arguments(self):
        self.faulty(*BRIEF, "actors.count=1", Mixed=[1, 2.5, "3", None]).finish()
        for entry in self.diary("made"):
            self.assertEqual(entry["others"], {"Mixed": [1, 2.5, "3", None]})
            self.assertEqual(entry["threads"], 1)
            # Three standard ones, six from hogpen, mmap's copy and the listing's.
            self.assertLessEqual(len(entry["descriptors"]), 11)

    def test_the_examples_learn(self):
        for example in sorted(EXAMPLES.glob("*.yaml")):
            with self.subTest(example.name):
                run = self.run_to_end(example, "actors.count=1", "learn.update=lockstep")
                self.assertEqual(run.result()["reason"], "stop.mean_return")

    def test_both_algorithms_solve_gymnasiums_cartpole_with_the_defaults(self):
        config = self.scratch / "bare.yaml"
        config.write_text(
            "task: learn\nenv: gym:CartPole-v1\nstop: {mean_return: 475, steps: 5e6}\n"
        )
        for algorithm in ("q_lambda", "actor_critic"):
            with self.subTest(algorithm):
                run = self.run_to_end(config, f"learn.algorithm={algorithm}", "actors.count=2")
                self.assertGreaterEqual(run.result()["eval"]["mean_return"], 475)

    def test_the_guide_quotes_the_examples(self):
        guide = Path("docs/environments.md").read_text()
        for example in EXAMPLES.glob("*.yaml"):
            self.assertIn(example.read_text().partition("\n")[2], guide)

    def test_the_shipped_configurations_run(self):
        for config in ("minatar_breakout.yaml", "pong.yaml"):
            with self.subTest(config):
                tiny = ("device=cpu", "actors.count=1", "learn.envs=2", "learn.rollout=4")
                brief = ("stop.steps=16", "stop.mean_return=none", "eval.max_steps=5")
                run = self.run_to_end(config, *tiny, *brief, *SMALL[2:])
                self.assertEqual(run.result()["steps"], 16)

    def test_small_images_and_stacks_of_vectors_get_models_that_fit(self):
        stacked = "gym.wrappers=[{FrameStackObservation: {stack_size: 2}}]"
        for model, *overrides in (
            ("tiny_conv", "env=gym:MinAtar/Seaquest-v1"),
            ("mlp", "env=gym:CartPole-v1", stacked),
        ):
            with self.subTest(overrides):
                self.assertIn(f"model: {model}", self.check("model=auto", *overrides).stdout)

    def test_a_runs_configuration_repeats_it_from_another_folder(self):
        exact = ("actors.count=2", "learn.update=lockstep", *BRIEF)
        first = self.start(EXAMPLES / "corridor.yaml", *exact, cwd=EXAMPLES).finish()
        again = self.start(first.folder / "config.yaml", "actors.layout=threads", cwd=self.scratch)
        self.assertEqual(again.finish().weights(), first.weights())

    def test_an_environments_prints_go_to_standard_error(self):
        checked = self.check("env=gym:subjects:Faulty", SUBJECTS)
        self.assertEqual(checked.returncode, 0, checked.stderr)
        self.assertIn("a line from the environment", checked.stderr)
        self.assertNotIn("a line from the environment", checked.stdout)

    def test_a_sweep_probes_an_environment_once(self):
        kwargs = f"gym.kwargs={json.dumps({'folder': str(self.scratch)})}"
        checked = self.check("env=gym:subjects:Faulty", SUBJECTS, kwargs, "sweep.seed=[1, 2, 3]")
        self.assertEqual(checked.returncode, 0, checked.stderr)
        self.assertEqual(len({entry["pid"] for entry in self.diary("made")}), 1)

    def test_an_exception_arrives_with_its_traceback(self):
        for layout in ("processes", "threads"):
            with self.subTest(layout):
                run = self.faulty(*ENDLESS, f"actors.layout={layout}", fault="raises").finish(1)
                self.assertRegex(run.err, r'subjects.py", line \d+, in raises\n +raise KeyError')
                self.assertTrue(run.result()["reason"].endswith("KeyError: 'the cause'"))
                until(lambda run=run: not family(run.process.pid))

    def test_a_long_traceback_keeps_the_users_frames_and_its_end(self):
        reason = self.faulty(*ENDLESS, fault="raises_at_length").finish(1).result()["reason"]
        for part in ("in raises_at_length", "ValueError: the start", "TypeError"):
            self.assertIn(part, reason)
        self.assertTrue(reason.endswith("the end"), reason)

    def test_what_cannot_be_learned_is_refused_by_name(self):
        for overrides, message in (
            (["env=gym:Cartpole-v1"], 'no environment "Cartpole-v1"; did you mean "CartPole-v1"?'),
            (["env=gym:MinAtar/Brakeout-v0"], 'did you mean "MinAtar/Breakout-v0"?'),
            (["env='gym:'"], "an ID must follow"),
            (["env=gym:Pendulum-v1"], "use learn.algorithm=ppo"),
            (["env=gym:absent:make"], 'there is no module "absent" in gym.path'),
            (["env=gym:subjects.py:Counter"], 'without ".py"'),
            (["env=gym:subjects:Countr"], 'did you mean "Counter"?'),
            (["env=gym:subjects:fixed_vector"], "must take num_envs"),
            (["env=gym:builtins:dict"], "it returned builtins.dict"),
            (["gym.kwargs={gravty: 1}"], "unexpected keyword argument 'gravty'"),
            (["gym.wrappers=[Timelimit]"], 'did you mean "TimeLimit"?'),
            (["gym.episodic_life=true"], 'has no "lives"'),
            (["gym.channels_last=true"], "has no channels"),
            (["env=gym:ALE/Pong-v5", "gym.kwargs={episodic_life: true}"], "use gym.episodic_life"),
            (["env=gym:ALE/Pong-v5", "gym.wrappers=[TimeLimit]"], "wraps one environment"),
        ):
            with self.subTest(overrides):
                refused = self.check("env=gym:CartPole-v1", SUBJECTS, *overrides)
                self.assertEqual(refused.returncode, 2, refused.stderr)
                self.assertIn(message, refused.stderr)

    def test_a_python_without_gymnasium_gets_the_pip_command_unless_the_builds_can_stand_in(self):
        venv.create(self.scratch / "bare", symlinks=True)
        python = self.scratch / "bare/bin/python3"
        bare = {"PATH": str(python.parent)}
        refused = self.check("env=gym:CartPole-v1", env=bare | {"HOGPEN_PYTHON": str(python)})
        self.assertIn(f"run `{python} -m pip install gymnasium`", refused.stderr)
        refused = self.check("env=gym:CartPole-v1", env={"HOGPEN_PYTHON": "/no/python"})
        self.assertIn("cannot run /no/python", refused.stderr)
        if "TEST_TARGET" not in os.environ:
            return  # A bundle runs far from the build's Python.
        checked = self.check("env=gym:CartPole-v1", env=bare)
        self.assertEqual(checked.returncode, 0, checked.stderr)

    def test_a_killed_worker_costs_its_actor_a_restart(self):
        run = self.faulty(*ENDLESS, "actors.count=1", "restarts.limit=1").under_way()
        for pid in self.workers_of(run, 0):
            os.kill(pid, signal.SIGKILL)
        until(run.restarts)
        run.process.terminate()
        self.assertRegex(run.finish(143).out, "its Python worker .* was killed by SIGKILL")

    def test_a_hung_worker_shows_where_and_is_removed(self):
        run = self.faulty(*ENDLESS, "deadlines.progress=1", fault="hangs").finish(1)
        self.assertIn("raise deadlines.progress", run.err)
        self.assertRegex(run.result()["reason"], r"line \d+ in hangs")
        until(lambda: not family(run.process.pid))

    def test_a_worker_that_hangs_while_starting_is_removed(self):
        refused = self.check("env=gym:signal:pause", "deadlines.startup=1")
        self.assertEqual(refused.returncode, 1)
        self.assertIn("raise deadlines.startup", refused.stderr)

    def test_no_worker_outlives_a_killed_learner_even_if_it_is_stuck(self):
        for count, layout in enumerate(("processes", "threads"), start=1):
            with self.subTest(layout):
                run = self.faulty(*ENDLESS, f"actors.layout={layout}", fault="hangs")
                until(lambda count=count: len(self.diary("hangs")) == 2 * count)
                # One for each actor, and the evaluator's, which starts later.
                until(lambda run=run: [*family(run.process.pid).values()].count("hogpen-gym") == 3)
                run.process.kill()
                until(lambda run=run: not family(run.process.pid))

    def test_a_signal_to_every_process_stops_the_run_cleanly(self):
        run = self.faulty(*ENDLESS).under_way()
        for pid, name in family(run.process.pid).items():
            if name == "hogpen-gym":
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    os.kill(pid, number)
        os.killpg(run.process.pid, signal.SIGTERM)
        self.assertEqual(run.finish(143).result()["status"], "interrupted")
        self.assertEqual(len(self.diary("closed")), len(self.diary("made")))

    def test_a_hung_environment_cannot_hold_up_a_stop(self):
        # Only the interrupt's own limits are short enough to end these runs.
        patient = "deadlines={progress: 1e6, shutdown: 1e6}"
        for layout in ("processes", "threads", "async", "server"):
            with self.subTest(layout):
                actors = f"actors={{layout: {layout}, count: 1, groups: 1}}"
                before = len(self.diary("hangs"))
                run = self.faulty(*ENDLESS, patient, actors, fault="hangs")
                until(lambda before=before: len(self.diary("hangs")) > before)
                run.process.send_signal(signal.SIGTERM)
                self.assertEqual(run.finish(143).saved_steps(), run.result()["steps"])
                self.assertTrue(run.weights())
                until(lambda run=run: not family(run.process.pid))

    def test_a_changed_environment_starts_the_best_score_over(self):
        run = self.faulty(*BRIEF).finish()
        again = self.hogpen("run", run.folder / "config.yaml", "gym.kwargs={}", "--resume")
        self.assertIn("no longer counts", again.stdout)
        self.assertTrue((run.folder / "earlier/1/best.safetensors").exists())

    def test_time_spent_suspended_is_not_a_workers_silence(self):
        run = self.faulty(*ENDLESS, "deadlines.progress=2").under_way()
        # Workers first, so that a step is under way in each.
        members = sorted(family(run.process.pid).items(), key=lambda it: it[1] != "hogpen-gym")
        for pid, _ in members:
            os.kill(pid, signal.SIGSTOP)
        with self.assertRaises(subprocess.TimeoutExpired):
            run.process.wait(2.5)
        seen = len(run.metrics())
        for pid, _ in reversed(members):
            os.kill(pid, signal.SIGCONT)
        until(lambda: len(run.metrics()) > seen + 3 or run.process.poll() is not None)
        run.process.terminate()
        run.finish(143)


if __name__ == "__main__":
    main()
