"""Runs the command on the environments of tests/gym/quirks.py."""

import json
from pathlib import Path

from tests import command

# Small batches, so that a few thousand steps are enough.
SMALL = {
    "ppo": "{algorithm: ppo, total_envs: 8, rollout: 64, minibatches: 4, learning_rate: 2e-3}",
    "actor_critic": "{algorithm: actor_critic, update: sync, envs: 8, rollout: 4}",
    "q_lambda": "{algorithm: q_lambda, envs: 8, rollout: 4, epsilon: {steps: 2000}}",
    "dqn": "{algorithm: dqn, replay: {batch: 32, start: 200}, target_every: 100}",
    "sac": "{algorithm: sac, replay: {batch: 32, start: 200}, learning_rate: 2e-3}",
}


class QuirkTest(command.CommandTest):
    # tests/gpu runs the same cases with others.
    PLACE = ()

    def start_on(self, world, kwargs, *overrides, algorithm="ppo", steps=4096):
        config = self.scratch / "quirk.yaml"
        config.write_text(
            f"task: learn\ngym: {{path: [{json.dumps(str(Path('tests/gym').absolute()))}]}}\n"
            "actors: {count: 1}\neval: {every: none}\nrestarts: {limit: 0}\n"
        )
        return self.start(
            config,
            f"env=gym:quirks:{world}",
            f"gym.kwargs={json.dumps(kwargs)}",
            f"learn={SMALL[algorithm]}",
            f"stop.steps={steps}",
            *(["model=[linear: 32, relu]"] if algorithm == "sac" else []),
            "--no-report",
            *self.PLACE,
            *overrides,
        )

    def train(self, *arguments, **options):
        return self.start_on(*arguments, **options).finish()

    def score(self, *arguments, **options):
        return self.train(*arguments, **options).result()["eval"]["mean_return"]
