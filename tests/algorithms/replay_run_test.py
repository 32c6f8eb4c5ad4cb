"""Whole runs of DQN and SAC: their pace, their saved replay, and what they refuse."""

import json
import os
import signal

from safetensors.torch import load_file, save_file

from tests import command

DQN = ("env=cartpole", "learn.algorithm=dqn")
SAC = ("env=pendulum", "learn.algorithm=sac")
SMALL = (
    "model=[linear: 8, relu]",
    "learn.replay={start: 200, batch: 8, size: 5000}",
    "eval={every: none, final_episodes: 1}",
)


class ReplayCase(command.CommandTest):
    def learn(self, *overrides, **options):
        config = self.scratch / "run.yaml"
        config.write_text("task: learn\n")
        return self.start(config, *overrides, **options)


class RecurrentTest(ReplayCase):
    def test_the_targets_see_an_episodes_first_observation(self):
        # Most stored states are those of the first weights, which lose the cue.
        env = ("env=gym:puzzles:Bet", "gym.path=tests/gym", "model=[linear: 32, relu, gru: 32]")
        late = ("learn={algorithm: dqn, replay: {start: 20k}}", "stop.steps=26k")
        for seed in (1, 2):
            with self.subTest(seed):
                run = self.learn(*env, *late, f"seed={seed}").finish()
                self.assertGreater(run.result()["eval"]["mean_return"], 0.9)

    def test_td3_does_not_delay_the_layers_that_the_critics_share(self):
        td3 = ("env=pendulum", "learn.algorithm=td3", "learn.policy_delay=1000", *SMALL)
        model = "model=[linear: 8, relu, gru: 6, linear: 5, relu]"
        runs = [self.learn(*td3, model, f"stop.steps={n}").finish() for n in (100, 300)]
        before, after = (load_file(run.folder / "model.safetensors") for run in runs)
        moved = {name for name in before if not before[name].equal(after[name])}
        layers = {name.split(".")[0] for name in moved if "/" not in name}
        self.assertEqual(layers, {"0", "2", "critic1", "critic2"})


class SaturationTest(ReplayCase):
    def test_an_output_that_gets_no_gradient_comes_back(self):
        for algorithm, bias, beyond in (("sac", "log_std.bias", 9), ("td3", "policy.bias", 14)):
            with self.subTest(algorithm):
                task = ("env=pendulum", f"learn.algorithm={algorithm}", *SMALL)
                task += ("model=[linear: 2, tanh]", "learn.learning_rate=0.05")
                first = self.learn(*task, "stop.steps=4").finish()
                weights = load_file(first.folder / "model.safetensors")
                weights[bias].fill_(beyond)
                file = self.scratch / f"{algorithm}.safetensors"
                save_file({name: weights[name] for name in weights if "/" not in name}, file)
                run = self.learn(*task, f"weights={file}", "stop.steps=2000").finish()
                after = load_file(run.folder / "model.safetensors")
                self.assertLess(after[bias].item(), beyond - 3)


class PlaceTest(ReplayCase):
    # tests/gpu runs the same cases with others.
    PLACES = (
        ("engine=fused", "actors={layout: processes, count: 3}"),
        ("engine=fused", "actors={layout: async, count: 4}"),
        ("engine=fused", "actors={layout: server, count: 2}"),
        ("engine=torch", "actors={layout: threads, count: 1}"),
        ("engine=torch", "actors={layout: processes, count: 2}"),
    )

    def test_the_updates_for_each_step_hold_under_every_layout(self):
        for place in self.PLACES:
            for task, pace, updates in ((DQN, 0.1, 30), (SAC, 1.5, 451)):
                with self.subTest(place=place, task=task):
                    paced = (f"learn.replay.updates_per_step={pace}", "stop.steps=501")
                    result = self.learn(*task, *SMALL, *paced, *place).finish().result()
                    self.assertEqual((result["steps"], result["updates"]), (501, updates))

    def test_an_image_among_the_keys_is_learned(self):
        env = ("env=gym:puzzles:Signpost", "gym={path: tests/gym, omit: words}")
        goal = ("eval.every=1000", "stop={mean_return: 0.95, steps: 50000}")
        quick = "learn={algorithm: dqn, learning_rate: 3e-3, replay: {batch: 32}}"
        run = self.learn(*env, *goal, quick, *self.PLACES[0]).finish()
        self.assertEqual(run.result()["reason"], "stop.mean_return")


class RunTest(ReplayCase):
    def test_default_settings_learn(self):
        for task, goal in ((DQN, "475, steps: 5e5"), (SAC, "-250, steps: 5e4")):
            with self.subTest(task):
                run = self.learn(*task, "eval.every=2000", f"stop={{mean_return: {goal}}}").finish()
                self.assertEqual(run.result()["reason"], "stop.mean_return")

    def test_actors_that_are_killed_do_not_upset_the_pace(self):
        settings = ("actors.count=2", "stop.steps=1e9", "report_seconds=0.05")
        run = self.learn(*SAC, *SMALL, *settings).under_way()
        for index in (0, 1):
            os.kill(run.actor(index), signal.SIGKILL)
            command.until(lambda index=index: len(run.restarts()) > index)
        steps = run.metrics()[-1]["steps"]
        command.until(lambda: run.metrics()[-1]["steps"] > steps + 1000)
        run.process.send_signal(signal.SIGINT)
        result = run.finish(130).result()
        self.assertAlmostEqual(result["updates"], result["steps"] - 200, delta=8)

    def resumed(self, first, second, between=lambda file: None):
        run = self.learn(*SAC, *SMALL, "stop.steps=1000", *first).finish()
        between(run.folder / "checkpoints/replay.bin")
        more = ("stop.steps=1500", "--resume", *second)
        run = self.learn(*SAC, *SMALL, *more, folder=run.folder).finish()
        return run.out, run.result()["updates"]

    def test_a_resumed_run_has_its_replay_whatever_its_environments(self):
        for second in ((), ("learn.total_envs=3", "learn.replay.size=2000")):
            out, updates = self.resumed((), second)
            self.assertIn("the replay has 1000 saved steps", out)
            self.assertEqual(updates, 1300)

    def test_without_its_replay_a_resumed_run_fills_one_before_it_trains(self):
        out, updates = self.resumed(("learn.replay.save=false",), ())
        self.assertIn("no replay was saved, so updates wait for 200 new steps", out)
        self.assertEqual(updates, 1100)

    def test_a_fixed_temperature_holds_over_that_of_a_checkpoint(self):
        first = self.learn(*SAC, *SMALL, "stop.steps=300", "report_seconds=1000").finish()
        fixed = ("learn={temperature: 0.01, fixed_temperature: true}", "stop.steps=400")
        fixed += ("report_seconds=1000", "--resume")
        run = self.learn(*SAC, *SMALL, *fixed, folder=first.folder).finish()
        self.assertAlmostEqual(run.metrics()[-1]["stats"]["temperature"], 0.01, places=5)

    def test_damage_costs_only_the_steps_that_it_hits(self):
        def flip(file):
            data = bytearray(file.read_bytes())
            data[5000] ^= 1
            file.write_bytes(data)

        self.assertIn("the replay has 999 saved steps", self.resumed((), (), flip)[0])
        self.assertIn("is damaged", self.resumed((), (), lambda file: file.write_text("?"))[0])

    def test_a_replay_that_cannot_be_taken_whole_is_set_aside(self):
        for change in ("learn.replay.size=300", "learn.replay.stack=3"):
            seen = {}
            self.resumed((), (change,), lambda file, to=seen: to.update({file: file.read_bytes()}))
            ((file, saved),) = seen.items()
            self.assertEqual((file.parents[1] / "earlier/1/replay.bin").read_bytes(), saved)

    def test_a_truncation_that_leaves_no_move_is_valued_by_the_best_action(self):
        env = ("env=gym:puzzles:Clock", "gym.path=tests/gym", "learn.algorithm=dqn")
        quick = "learn={gamma: 0.5, learning_rate: 0.01, target_every: 50}"
        plain = ("learn.duelling=false", "stop.steps=8000", "report_seconds=1000")
        run = self.learn(*env, *SMALL, quick, *plain).finish()
        # A reward of 1 at each step is worth 2.
        self.assertAlmostEqual(run.metrics()[-1]["stats"]["action_value"], 2, delta=0.15)

    def test_tune_times_steps_that_are_trained_on(self):
        (self.scratch / "run.yaml").write_text("task: learn\n")
        late = "learn.replay={start: 1e9, size: 2e3}"
        done = self.hogpen("tune", "run.yaml", *SAC, *SMALL, late, "--seconds=3", "--out=tuned")
        self.assertEqual(done.returncode, 0, done.stderr)
        first = json.loads((self.scratch / "tuned/samples/001-1/result.json").read_text())
        self.assertAlmostEqual(first["updates"], first["steps"], delta=8)

    def test_a_stack_of_frames_is_found_and_stored_once(self):
        stacked = ("env=gym:CartPole-v1", "learn.algorithm=dqn", "stop.steps=300")
        wrappers = "gym.wrappers=[FrameStackObservation: {stack_size: 4}]"
        run = self.learn(*stacked, *SMALL, wrappers, "model=[flatten, linear: 8]").finish()
        self.assertIn("auto found 4 frames", run.out)

    def test_what_cannot_be_handled_is_refused_with_what_can(self):
        for settings, advice in (
            (("env=pendulum", "learn.algorithm=dqn"), "learn.algorithm=ppo or sac"),
            (("env=cartpole", "learn.algorithm=sac"), "learn.algorithm=ppo or dqn"),
            ((*DQN, "learn.replay.size=1e13", "stop.steps=1e13"), "a smaller learn.replay.size"),
            ((*DQN, "learn.replay.stack=3"), "use learn.replay.stack=auto"),
        ):
            with self.subTest(settings):
                self.assertIn(advice, self.learn(*settings).finish(2).err)


if __name__ == "__main__":
    command.main()
