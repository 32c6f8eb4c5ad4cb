"""Usage: sb3_classes MODULE CLASS TARGET SECONDS SEED

Trains Stable-Baselines3's PPO, with its defaults and 8 environments, on a class of
examples/compiled, until it reaches a return or has had its time. Masks take sb3-contrib's.
"""

import functools
import sys
import time
from typing import Any

from benchmarks.baselines import plain_classes
from benchmarks.peers.judge import Judge

_ENVS = 8


def main(module: str, name: str, target: float, seconds: float, seed: int) -> None:
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    make = functools.partial(plain_classes.make, module, name)
    has_masks, is_dict = hasattr(make(), "action_masks"), make().observation_space.shape is None
    policy, envs = "MultiInputPolicy" if is_dict else "MlpPolicy", make_vec_env(make, _ENVS, seed)
    model: Any = (MaskablePPO if has_masks else PPO)(policy, envs, seed=seed, device="cpu")
    judge, deadline = Judge(make, target), time.time() + seconds

    def act(observations: Any, playing: list[Any]) -> Any:
        masks = {"action_masks": [env.action_masks() for env in playing]} if has_masks else {}
        return model.predict(observations, deterministic=True, **masks)[0]

    # The first step of each rollout follows an update.
    def goes_on(*_: object) -> bool:
        is_new = model.num_timesteps % (model.n_steps * _ENVS) == _ENVS
        return time.time() < deadline and not (is_new and judge.solved(act, time.time()))

    model.learn(1 << 40, callback=goes_on)
    judge.report(model.num_timesteps, sum(each.numel() for each in model.policy.parameters()))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), float(sys.argv[4]), int(sys.argv[5]))
