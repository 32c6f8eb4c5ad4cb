"""What reaches a callback and a DataFrame, and what a slow callback costs the run."""

import itertools
import json
import time
from pathlib import Path

import gymnasium
import hogpen

from tests import command
from tests.python.modules import ModuleTest

SMALL = {
    "actors.count": 1,
    "learn": {"algorithm": "ppo", "total_envs": 4, "rollout": 16},
    "eval": {"every": None, "episodes": 2, "final_episodes": 4},
}


def stored_lines(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().split("\n")[:-1]]


class ReportsTest(ModuleTest):
    def learn(self, env="cartpole", config=(), **options):
        return hogpen.train(env, config={**SMALL, **dict(config)}, out="a", quiet=True, **options)

    def test_every_evaluation_arrives_at_its_own_step(self):
        seen, config = [], {"eval.every": 256, "report_seconds": 1000}
        first = self.learn(config=config, steps=900, callback=seen.append)
        run = self.learn(config=config, steps=1400, callback=seen.append, resume=True)
        periodic = [each for line in stored_lines("a") for each in line["evals"]]
        expected = sorted(
            [(each["steps"], each["mean_return"]) for each in periodic]
            + [(each.eval.steps, each.eval.mean_return) for each in (first, run)]
        )
        self.assertEqual([steps for steps, _ in expected], [256, 512, 768, 900, 1028, 1284, 1400])
        self.assertEqual([(each.steps, each.scalars()["eval_return"]) for each in seen], expected)
        self.assertEqual((tuple(seen), seen[-1].final_eval), (run.metrics, run.eval))
        for frame in (run.to_pandas(), hogpen.read_metrics("a")):
            self.assertEqual(list(zip(frame["steps"], frame["eval_return"], strict=True)), expected)
            self.assertEqual(list(frame.dropna(subset="loss")["steps"]), [900, 1400])

    def test_a_late_evaluation_has_the_figures_of_its_own_step(self):
        def line(steps, curve=(), evals=()):
            totals = {"steps": steps, "seconds": steps, "episodes": steps, "updates": steps}
            means = {"steps_per_second": 1, "mean_return": 1, "loss": 1, "policy_lag": 1}
            more = {"format": 1, "mean_return_100": steps / 10, "curve": curve, "evals": evals}
            return json.dumps(totals | means | more) + "\n"

        late = {"steps": 16, "episodes": 2, "mean_return": 7}
        Path("metrics.jsonl").write_text(
            line(10) + line(20, [[15, 15, 1.5]]) + line(30, (), [late])
        )
        frame = hogpen.read_metrics(".")
        self.assertEqual(list(frame["steps"]), [10, 16, 20, 30])
        self.assertEqual(list(frame["mean_return_100"]), [1, 1.5, 2, 3])
        self.assertEqual(list(frame["eval_return"].fillna(0)), [0, 7, 0, 0])

    def test_a_slow_callback_sees_the_run_as_it_is_and_stops_it_without_a_backlog(self):
        seen = []

        def slow(report):
            seen.append(report)
            if report.final_eval:
                return True
            # Each call lasts for ten more reports.
            written = len(stored_lines("a"))
            command.until(lambda: len(stored_lines("a")) >= written + 10 or ended())
            time.sleep(0.3 * ended())
            return report.seconds < 1.5

        def ended():
            return Path("a/result.json").exists()

        run = self.learn(config={"report_seconds": 0.04}, steps="1G", callback=slow)
        self.assertEqual((run.reason, seen[-1].final_eval), ("callback", run.eval))
        # In turn, the report of 1.5 s would be the thirtieth or so.
        self.assertLess(len(seen), 15)

    def test_an_environment_that_prints_goes_on_while_the_callback_is_busy(self):
        class Loud(gymnasium.Wrapper):
            def step(self, action):
                print("x" * 1000)
                return self.env.step(action)

        calls = itertools.count()

        def wait_for_the_end(_report):
            if next(calls) == 0:
                command.until(Path("a/result.json").exists)

        config = {"report_seconds": 0.01, "deadlines.progress": 5}
        run = self.learn(
            lambda: Loud(gymnasium.make("CartPole-v1")),
            config,
            steps=8000,
            callback=wait_for_the_end,
        )
        self.assertEqual((run.steps, run.raw["actors"][0]["restarts"]), (8000, 0))
        self.assertGreater(next(calls), 1)


if __name__ == "__main__":
    command.main()
