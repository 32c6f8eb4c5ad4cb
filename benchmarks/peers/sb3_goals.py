"""Usage: sb3_goals CLASS ALGORITHM TARGET SECONDS SEED

Trains Stable-Baselines3's DQN or SAC with its HerReplayBuffer on a class of examples/gym/goals.py,
until it reaches a return or has had its time. Beyond the library's defaults it gets hogpen's
discount, and for DQN a learning rate, a batch and periods like hogpen's.
"""

import sys
import time
from typing import Any

from benchmarks.peers.judge import Judge

_EVERY = 1000
_SETTINGS: dict[str, dict[str, Any]] = {
    "dqn": {
        "learning_rate": 1e-3,
        "batch_size": 128,
        "target_update_interval": 500,
        "exploration_fraction": 0.01,
    },
    "sac": {},
}
_STEPS = 1_000_000


def main(name: str, algorithm: str, target: float, seconds: float, seed: int) -> None:
    import stable_baselines3

    from examples.gym import goals

    make = getattr(goals, name)
    model = getattr(stable_baselines3, algorithm.upper())(
        "MultiInputPolicy",
        make(),
        replay_buffer_class=stable_baselines3.HerReplayBuffer,
        gamma=0.95,
        seed=seed,
        device="cpu",
        **_SETTINGS[algorithm],
    )
    judge, deadline = Judge(make, target), time.time() + seconds

    def act(observations: Any, _playing: list[Any]) -> Any:
        return model.predict(observations, deterministic=True)[0]

    def goes_on(*_: object) -> bool:
        is_due = model.num_timesteps % _EVERY == 0
        return time.time() < deadline and not (is_due and judge.solved(act, time.time()))

    model.learn(_STEPS, callback=goes_on)
    judge.report(model.num_timesteps, sum(each.numel() for each in model.policy.parameters()))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), float(sys.argv[4]), int(sys.argv[5]))
