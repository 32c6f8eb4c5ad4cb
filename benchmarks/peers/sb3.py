"""Usage: sb3 ppo|dqn SEED

Solves CartPole with Stable-Baselines3, under the settings that RL Zoo has tuned for it.
"""

import sys
import time
from typing import Any

from benchmarks.peers.judge import ENVIRONMENT, Judge

_JUDGE_EVERY = 1024
# RL Zoo's numbers of steps, which its schedules are shares of.
_STEPS = {"ppo": 100_000, "dqn": 50_000}


def _model(algorithm: str, seed: int) -> Any:
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.env_util import make_vec_env

    if algorithm == "ppo":
        return PPO(
            "MlpPolicy",
            make_vec_env(ENVIRONMENT, n_envs=8, seed=seed),
            n_steps=32,
            batch_size=256,
            n_epochs=20,
            gamma=0.98,
            gae_lambda=0.8,
            learning_rate=lambda left: 1e-3 * left,
            clip_range=lambda left: 0.2 * left,
            seed=seed,
            device="cpu",
        )
    return DQN(
        "MlpPolicy",
        ENVIRONMENT,
        learning_rate=2.3e-3,
        batch_size=64,
        buffer_size=100_000,
        learning_starts=1000,
        target_update_interval=10,
        train_freq=256,
        gradient_steps=128,
        exploration_fraction=0.16,
        exploration_final_eps=0.04,
        policy_kwargs={"net_arch": [256, 256]},
        seed=seed,
        device="cpu",
    )


def main(algorithm: str, seed: int) -> None:
    model, judge = _model(algorithm, seed), Judge()

    def goes_on(*_: object) -> bool:
        return bool(model.num_timesteps % _JUDGE_EVERY) or not judge.solved(
            lambda observations, _: model.predict(observations, deterministic=True)[0], time.time()
        )

    model.learn(_STEPS[algorithm], callback=goes_on)
    trained = model.policy.optimizer.param_groups[0]["params"]
    judge.report(model.num_timesteps, sum(each.numel() for each in trained))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
