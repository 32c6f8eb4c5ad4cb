"""Usage: research_loops HOGPEN SECONDS LOOP WORD

Prints the steps a second of one loop. `builtin` and `loss` train PPO on the device WORD. The
others collect CleanRL's batch for PPO from the class WORD, `python` or `compiled`: `actors` with
hogpen.Actors, and `sync` or `async` with Gymnasium's vector environments.
"""

import functools
import os
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from benchmarks import child
from benchmarks.baselines import plain_classes

_ROLLOUT = 128
_ENVS = (16, 64, 256)


class _Net(nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.logits, self.value = (
            nn.Sequential(
                nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, size)
            )
            for size in (actions, 1)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(x), self.value(x).squeeze(-1)


def _ppo(model: nn.Module, batch: Any, _builtin: Tensor) -> Any:
    logits, value = model(batch.observation)
    policy = Categorical(logits=logits)
    ratio = (policy.log_prob(batch.action) - batch.log_probability).exp()
    gain = torch.min(ratio * batch.advantage, ratio.clamp(0.7, 1.3) * batch.advantage)
    return 0.25 * (value - batch.target) ** 2 - gain - 0.005 * policy.entropy()


def _train(own_loss: bool, device: str, seconds: float) -> float:
    import hogpen

    config = {"device": device, "stop.seconds": seconds, "eval.every": None}
    with tempfile.TemporaryDirectory() as folder:
        loss = _ppo if own_loss else None
        return hogpen.train(
            "bricks", loss=loss, config=config, out=folder, quiet=True
        ).steps_per_second


def _rate(collect: Callable[[], object], envs: int, seconds: float) -> float:
    collect()
    began, steps = time.monotonic(), 0
    while time.monotonic() - began < seconds:
        collect()
        steps += envs * _ROLLOUT
    return steps / (time.monotonic() - began)


def _actors(make: Any, net: _Net, envs: int, seconds: float) -> float:
    import hogpen

    with hogpen.Actors(make, net, total_envs=envs, rollout=_ROLLOUT) as actors:
        return _rate(actors.collect, envs, seconds)


def _vector(kind: Any, make: Any, net: _Net, envs: int, seconds: float) -> float:
    vector = kind([make] * envs)
    observation = torch.from_numpy(vector.reset(seed=0)[0])
    observations, numbers = (
        torch.empty(_ROLLOUT, *observation.shape),
        torch.empty(_ROLLOUT, 5, envs),
    )

    @torch.no_grad()
    def collect() -> None:
        nonlocal observation
        for step in range(_ROLLOUT):
            observations[step] = observation
            logits, value = net(observation)
            policy = Categorical(logits=logits, validate_args=False)
            action = policy.sample()
            after, reward, terminated, truncated, _ = vector.step(action.numpy())
            outcome = map(torch.from_numpy, (reward, terminated | truncated))
            chance = policy.log_prob(action)
            numbers[step] = torch.stack([action, chance, value, *outcome])
            observation = torch.from_numpy(after)

    try:
        return _rate(collect, envs, seconds)
    finally:
        vector.close()


def _collect(loop: str, which: str, seconds: float) -> float:
    """At the best number of environments."""
    from examples.compiled.trading import Trading

    plain = functools.partial(plain_classes.make, "trading", "Trading")
    example = plain()
    net = _Net(example.observation_space.shape[0], int(example.action_space.n))
    if loop == "actors":
        make = Trading if which == "compiled" else plain
        return max(_actors(make, net, envs, seconds) for envs in _ENVS)
    if loop == "sync":
        kind: Any = gymnasium.vector.SyncVectorEnv
        return max(_vector(kind, plain, net, envs, seconds) for envs in _ENVS)
    return _vector(gymnasium.vector.AsyncVectorEnv, plain, net, _ENVS[0], seconds)


def main() -> None:
    os.environ["HOGPEN_COMMAND"], seconds, loop, word = sys.argv[1:]
    sys.path.append(str(child.ROOT / "python"))
    torch.set_num_threads(1)
    if loop in ("builtin", "loss"):
        print(_train(loop == "loss", word, float(seconds)))
    else:
        print(_collect(loop, word, float(seconds)))


if __name__ == "__main__":
    main()
