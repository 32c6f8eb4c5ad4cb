"""Moves the goal away as the policy succeeds, and evaluates on a distance never trained on."""

from typing import Any

import gymnasium
import hogpen
import numpy as np


class Corridor(gymnasium.Env[Any, Any]):
    """Pays only for following `level` signs in a row, which chance seldom does for many."""

    observation_space = gymnasium.spaces.Discrete(4)
    action_space = gymnasium.spaces.Discrete(4)

    def __init__(self, level: int = 1) -> None:
        self.level = level

    def set_level(self, level: int) -> None:
        self.level = level

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.passed, self.sign = 0, self.np_random.integers(4)
        return self.sign, {}

    def step(self, action: np.int64) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        right = action == self.sign
        self.passed, self.sign = self.passed + 1, self.np_random.integers(4)
        success = bool(right and self.passed >= self.level)
        return self.sign, float(success), success or not right, False, {"success": success}


level = 1


def callback(report: hogpen.Metrics, run: hogpen.RunControl) -> None:
    global level
    if report.final_info.get("success", 0) > 0.8 and level < 10:
        level += 1
        run.call("set_level", level)
        run.set("learn.entropy_weight", 0.01 / level)


config = {"eval.by": "success", "report_seconds": 0.05}
run = hogpen.train(
    Corridor, callback=callback, eval_env=lambda: Corridor(20), steps="200k", config=config
)
held_out = hogpen.evaluate(run.folder, env=lambda: Corridor(40))
print(level, held_out.final_info)
