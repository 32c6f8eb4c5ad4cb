"""A return that never improved is named first, and a task that needs no more learning is not."""

from tests import command

ENVIRONMENTS = """
import gymnasium
from gymnasium.spaces import Discrete

class Task(gymnasium.Env):
    observation_space, action_space = Discrete(2), Discrete(2)
    def __init__(self, pays, length=1):
        self.pays, self.length = pays, length
    def reset(self, seed=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}
    def step(self, action):
        self.time += 1
        reward = {"action": action, "noisy": action + 0.1 * self.np_random.normal()}
        return 0, reward.get(self.pays, self.pays), self.time == self.length, False, {}
"""


class NoProgressTest(command.CommandTest):
    def learn(self, kwargs, *overrides, folder=None):
        (self.scratch / "tasks.py").write_text(ENVIRONMENTS)
        (self.scratch / "run.yaml").write_text(
            "{task: learn, env: 'gym:tasks:Task', model: [linear: 16, tanh], actors.count: 1,"
            " stop.steps: 30k, eval: {every: none, final_episodes: 8},"
            " learn: {algorithm: ppo, total_envs: 8, rollout: 32, minibatches: 2, epochs: 4}}"
        )
        settings = (f"gym.kwargs={{{kwargs}}}", *overrides)
        return self.start(self.scratch / "run.yaml", *settings, folder=folder).finish()

    def test_a_return_that_stays_at_its_minimum_is_the_first_note(self):
        for kwargs, overrides in (
            ("pays: -1, length: 5", ()),
            (
                "pays: -1, length: 5",
                ("learn.algorithm=dqn", "stop.steps=8k", "learn.replay.start=256"),
            ),
            ("pays: 0", ()),
        ):
            with self.subTest(kwargs, overrides=overrides):
                notes = self.learn(kwargs, *overrides).result()["notes"]
                self.assertRegex(notes[0], "^the return never improved")

    def test_a_solved_task_has_no_note_about_its_return_or_its_values(self):
        fast = "learn.learning_rate=0.01"
        learned = self.learn("pays: noisy", fast)
        self.assertGreater(learned.result()["eval"]["mean_return"], 0.8)
        notes = learned.result()["notes"]
        for run in (
            self.learn("pays: 1"),
            self.learn("pays: noisy", f"weights={learned.folder}/model.safetensors"),
            self.learn("pays: noisy", fast, "stop.steps=60k", "--resume", folder=learned.folder),
        ):
            notes += run.result()["notes"]
        self.assertNotRegex(" ".join(notes), "never improved|explains nothing")

    def test_a_time_limit_is_advised_only_if_no_episode_seems_to_end(self):
        for length, advice in ((200, "run for longer$"), (0, "give the environment a TimeLimit$")):
            run = self.learn(
                f"pays: action, length: {length}", "stop.steps=512", "eval.max_steps=1k"
            )
            self.assertRegex(
                run.result()["notes"][0], "no training episode ended.* 64 for.*" + advice
            )


if __name__ == "__main__":
    command.main()
