"""Usage: appo cartpole SEED [FLAG...] | appo minatar SECONDS [FLAG...]

Sample Factory's APPO. It solves CartPole under the settings of its own example, or trains on
MinAtar's Breakout and prints its steps a second.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from sample_factory.algo.runners.runner import AlgoObserver
from sample_factory.algo.utils.context import global_model_factory
from sample_factory.algo.utils.rl_utils import prepare_and_normalize_obs
from sample_factory.cfg.arguments import parse_full_cfg, parse_sf_args
from sample_factory.envs.env_utils import register_env
from sample_factory.model.actor_critic import create_actor_critic
from sample_factory.model.encoder import Encoder
from sample_factory.train import make_runner

from benchmarks.machine import usable_cores
from benchmarks.peers.judge import ENVIRONMENT, Judge

_COMMON = ("--device=cpu", "--use_rnn=False", "--recurrence=1", "--with_vtrace=False")
_CARTPOLE = (
    "--num_envs_per_worker=20",
    "--batch_size=512",
    "--reward_scale=0.1",
    "--save_every_sec=1",
    "--keep_checkpoints=1000",
    "--train_for_seconds=120",
)
# One pass over each sample, in batches of 512, as on hogpen's side.
_MINATAR = (
    "--num_envs_per_worker=64",
    "--rollout=16",
    "--batch_size=512",
    "--num_epochs=1",
    "--normalize_input=False",
)
_WARM_UP_SECONDS = 2


class _ChannelsFirst(gymnasium.ObservationWrapper[Any, Any, Any]):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        height, width, channels = env.observation_space.shape
        self.observation_space = gymnasium.spaces.Box(0, 1, (channels, height, width), np.float32)

    def observation(self, observation: Any) -> Any:
        return observation.transpose(2, 0, 1).astype(np.float32)


def _make(name: str, *_: object, **__: object) -> Any:
    if name == ENVIRONMENT:
        return gymnasium.make(name)
    from minatar.gym import BaseEnv  # type: ignore[import-untyped]

    return _ChannelsFirst(BaseEnv("breakout"))


class _MinAtarNet(Encoder):
    def __init__(self, cfg: Any, _space: Any) -> None:
        super().__init__(cfg)
        nn = torch.nn
        self.layers = nn.Sequential(
            nn.Conv2d(4, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(1024, 128), nn.ReLU()
        )

    def forward(self, observations: dict[str, torch.Tensor]) -> Any:
        return self.layers(observations["obs"])

    def get_out_size(self) -> int:
        return 128


class _Solver(AlgoObserver):
    """Judges each checkpoint as it appears."""

    def __init__(self, cfg: Any) -> None:
        env = gymnasium.make(ENVIRONMENT)
        space = gymnasium.spaces.Dict({"obs": env.observation_space})
        self.model = create_actor_critic(cfg, space, env.action_space).eval()
        self.folder = Path(cfg.train_dir)
        self.seen: set[Path] = set()
        self.judge = Judge()
        self.steps = 0

    def policy(self, observations: Any, _envs: list[Any]) -> Any:
        with torch.no_grad():
            inputs = prepare_and_normalize_obs(self.model, {"obs": torch.from_numpy(observations)})
            logits = self.model(inputs, torch.zeros(len(observations), 1))["action_logits"]
            return logits.argmax(1).tolist()

    def on_training_step(self, runner: Any, _iteration: int) -> None:
        for path in sorted(set(self.folder.rglob("checkpoint_*.pth")) - self.seen):
            self.seen.add(path)
            if self.judge.solved_at is None:
                saved = torch.load(path, weights_only=False)
                self.model.load_state_dict(saved["model"])
                self.steps = saved["env_steps"]
                if self.judge.solved(self.policy, path.stat().st_mtime):
                    runner.cfg.train_for_env_steps = 0

    def report(self) -> None:
        self.judge.report(self.steps, sum(each.numel() for each in self.model.parameters()))


class _Timer(AlgoObserver):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.readings: list[tuple[float, int]] = []

    def on_training_step(self, runner: Any, _iteration: int) -> None:
        self.readings.append((time.monotonic(), sum(runner.env_steps.values())))
        if self.readings[-1][0] > self.readings[0][0] + _WARM_UP_SECONDS + self.seconds:
            runner.cfg.train_for_env_steps = 0

    def report(self) -> None:
        warm = self.readings[0][0] + _WARM_UP_SECONDS
        (start, first), *_, (end, last) = (each for each in self.readings if each[0] >= warm)
        print(json.dumps({"steps_per_second": (last - first) / (end - start)}))


def main(task: str, number: str, flags: list[str]) -> None:
    solving = task == "cartpole"
    name = ENVIRONMENT if solving else "minatar"
    register_env(name, _make)
    if not solving:
        global_model_factory().register_encoder_factory(_MinAtarNet)
    with tempfile.TemporaryDirectory() as folder:
        own = [*_CARTPOLE, f"--seed={number}"] if solving else _MINATAR
        places = [f"--env={name}", f"--train_dir={folder}", f"--num_workers={usable_cores()}"]
        arguments = [*_COMMON, *places, *own, *flags]
        cfg, runner = make_runner(parse_full_cfg(parse_sf_args(arguments)[0], arguments))
        observer = _Solver(cfg) if solving else _Timer(float(number))
        runner.register_observer(observer)
        if runner.init() or runner.run():
            sys.exit("Sample Factory failed")
        observer.report()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
