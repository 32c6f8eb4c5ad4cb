"""Rebuilds a model from a weights file and the description in its metadata."""

import functools
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ._agents import Agent
from ._errors import UsageError
from ._graph import Graph, rows, state_size
from ._normalizer import normalizer_clips, standardized
from ._onnx import write_onnx
from ._results import TEAMS, StrPath
from ._spaces import Spaces
from ._torchscript import load_script

# The metadata's key. docs/graphs.md specifies its JSON.
DESCRIPTION = "hogpen_model"

Layer = dict[str, Any]

_WEIGHTLESS: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "tanh": nn.Tanh, "flatten": nn.Flatten}


def _layer(layer: Layer, tensors: Mapping[str, Tensor]) -> nn.Module:
    kind = layer["kind"]
    if kind in _WEIGHTLESS:
        return _WEIGHTLESS[kind]()
    state = {part: tensors[f"{layer['name']}.{part}"] for part in ("weight", "bias")}
    shape = state["weight"].shape
    module: nn.Module
    if kind == "conv":
        sizes = (layer["kernel"], layer["stride"], layer["padding"])
        module = nn.Conv2d(shape[1], shape[0], *sizes, device="meta")
    elif kind == "linear":
        module = nn.Linear(shape[1], shape[0], device="meta")
    elif kind == "layer_norm":
        module = nn.LayerNorm(shape, device="meta")
    else:
        raise UsageError(f"a layer {kind!r} needs a newer hogpen")
    module.load_state_dict(state, assign=True)
    return module


class Policy(nn.Module):
    """Maps observations, as the environment gives them but with channels first, to outputs.

    It takes a batch or a single observation, as a tensor or an array, and applies the run's input
    scale and normaliser. It returns a value for each action, or (logits, baseline), or with
    continuous actions (logits and means, baseline, log_std); SAC's returns (means, log_std) and
    TD3's its action, all from before tanh. A recurrent one takes its state too, and returns the
    next one last. `predict` goes all the way from the environment's own observations
    to its actions.
    """

    mean: Tensor | None
    deviation: Tensor | None

    def __init__(
        self,
        description: Mapping[str, Any],
        tensors: Mapping[str, Tensor],
        script: nn.Module | None = None,
        clips: bool = False,
    ) -> None:
        super().__init__()
        self._clips = clips
        self.input_shape: tuple[int, ...] = tuple(description["input"]["shape"])
        self.input_scale: float = description["input"].get("scale", 1.0)
        self.state_size = state_size(description)
        self._outputs: list[int] = description.get("outputs", [])
        self.body: nn.Module
        if "nodes" in description:
            self.body = Graph(description, tensors, script)
        else:
            layers = (_layer(layer, tensors) for layer in description["layers"])
            self.body = nn.Sequential(*layers) if script is None else script
        heads = ({"kind": "linear", **head} for head in description.get("heads", []))
        self.heads = nn.ModuleList(_layer(head, tensors) for head in heads)
        for name in ("mean", "deviation"):
            self.register_buffer(name, tensors.get(f"normalizer/{name}"))
        self._description = description

    @property
    def agents(self) -> list[str]:
        """The PettingZoo agents that it plays."""
        return list(self._description.get("observation_space", {}).get("agents", ()))

    def step(self, batch: Tensor, state: Tensor | None) -> tuple[tuple[Tensor, ...], Tensor | None]:
        """The outputs of each head, and the next state if there is any."""
        inputs = batch.float() * self.input_scale
        if self.mean is not None and self.deviation is not None:
            inputs = standardized(inputs, self.mean, self.deviation, self._clips)
        if isinstance(self.body, Graph):
            values, state = self.body(inputs, state)
        else:
            values, state = rows(self.body(inputs), batch.shape[0]), None
        if self.heads:
            values = torch.cat([head(values) for head in self.heads], 1)
        return tuple(values.split(self._outputs, 1)) if len(self._outputs) > 1 else (values,), state

    def _state_for(self, state: Any, batch: Tensor) -> Tensor | None:
        if state is None or self.state_size == 0:
            return None
        given = torch.as_tensor(state, dtype=torch.float32, device=batch.device)
        if given.numel() != len(batch) * self.state_size:
            raise UsageError(
                f"the state of {len(batch)} observations has the shape "
                f"{(len(batch), self.state_size)}, "
                f"but got {tuple(given.shape)}; pass on what the last call returned, or None"
            )
        return given.reshape(len(batch), -1)

    def forward(self, observations: Any, state: Any = None) -> Tensor | tuple[Tensor, ...]:
        if not isinstance(observations, Tensor):
            observations = torch.as_tensor(np.asarray(observations))
        single = observations.shape == self.input_shape
        batch = observations[None] if single else observations
        if batch.shape[1:] != self.input_shape:
            raise UsageError(
                f"the policy takes observations of shape {self.input_shape}, or a batch of them, "
                f"but got {tuple(observations.shape)}"
            )
        if "observation_space" in self._description:
            batch = self._spaces.shifted(batch)
        outputs, after = self.step(batch, self._state_for(state, batch))
        results = tuple(
            each[0] if single else each for each in (*outputs, after) if each is not None
        )
        return results if len(results) > 1 else results[0]

    @functools.cached_property
    def _spaces(self) -> Spaces:
        return Spaces(self._description)

    @torch.no_grad()
    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
        agent: Any = None,
    ) -> tuple[Any, Any]:
        """Returns (action, state) for one observation or a batch, as Stable-Baselines3 does.

        A recurrent policy takes the state that it last returned, and starts afresh where that is
        None or `episode_start` is true. Without `action_masks`, a policy that was trained with
        masks takes the observation's "action_mask", or else fails. Unless `deterministic`, an
        action is drawn from the policy, with PyTorch's generator; action values have no
        distribution, and always give their best. `agent` names the PettingZoo agent that
        observes, if the policy was told that or their spaces differ.
        """
        acting = Agent(self._description, agent)
        inputs, single = self._spaces.encode(acting.observation(observation))
        inputs = inputs.to(next(self.parameters()).device)
        carried = self._state_for(state, inputs)
        if carried is not None and episode_start is not None:
            starts = torch.as_tensor(np.asarray(episode_start, np.bool_).reshape(-1, 1))
            if len(starts) not in (1, len(inputs)):
                raise UsageError(
                    f"episode_start needs a flag for each of {len(inputs)} observations"
                )
            carried = carried.masked_fill(starts.to(inputs.device), 0)
        outputs, after = self.step(inputs, carried)
        given = self._spaces.given_mask(observation, action_masks)
        mask = self._spaces.mask(acting.mask(given, len(inputs)), len(inputs))
        actions = self._spaces.act([each.cpu() for each in outputs], mask, draws=not deterministic)
        action = acting.action(self._spaces.decode(actions, single))
        return action, state if after is None else after.cpu().numpy()

    def to_onnx(self, path: StrPath) -> None:
        """Writes what `predict` does with `deterministic`. docs/deploying.md names the inputs."""
        write_onnx(self, self._spaces, self.state_size, Path(path))


class TeamPolicies(dict[str, Policy]):
    """Each team's policy, by the team's name."""

    def __missing__(self, team: str) -> Policy:
        raise KeyError(f"there is no team {team!r}; the teams are {', '.join(self)}")

    def of(self, agent: Any) -> Policy:
        for policy in self.values():
            if str(agent) in policy.agents:
                return policy
        names = [name for policy in self.values() for name in policy.agents]
        raise UsageError(f"each team has its own policy; pass agent= one of {names}, not {agent!r}")

    def predict(self, *arguments: Any, agent: Any = None, **options: Any) -> tuple[Any, Any]:
        """That of the agent's team."""
        return self.of(agent).predict(*arguments, **options | {"agent": agent})

    def to_onnx(self, path: StrPath) -> dict[str, Path]:
        """Writes a file for each team, such as policy.prey.onnx for policy.onnx."""
        path = Path(path)
        files = {team: path.with_name(f"{path.stem}.{team}{path.suffix}") for team in self}
        for team, file in files.items():
            self[team].to_onnx(file)
        return files


def _read(path: Path) -> tuple[dict[str, str], dict[str, Tensor]]:
    try:
        content = path.read_bytes()
        tensors = safetensors.torch.load(content)
    except (OSError, safetensors.SafetensorError) as error:
        raise UsageError(f"cannot read {path} as safetensors: {error}") from error
    end = 8 + int.from_bytes(content[:8], "little")
    metadata = json.loads(content[8:end]).get("__metadata__") or {}
    if metadata.get("crc32") not in (None, f"{zlib.crc32(content[end:]):08x}"):
        raise UsageError(f"{path} is damaged: its checksum does not match")
    return metadata, tensors


def _script(path: Path, name: str, tensors: Mapping[str, Tensor]) -> nn.Module:
    # A checkpoint is one folder further down.
    for folder in path.parents[:2]:
        if (file := folder / Path(name).name).is_file():
            module = load_script(file)
            saved = {key: tensors[key] for key in module.state_dict() if key in tensors}
            module.load_state_dict(saved, strict=False)
            return module
    raise UsageError(f"{path} needs the TorchScript module {name}; copy that from the run's folder")


def load_policy(path: StrPath) -> "Policy | TeamPolicies":
    """Loads a run's folder, or a file of its weights, on the CPU and in eval mode."""
    path = Path(path).absolute()
    if teams := sorted(path.glob(f"{TEAMS}/*/config.yaml")):
        return TeamPolicies({file.parent.name: _load(file.parent) for file in teams})
    return _load(path)


def _load(path: Path) -> Policy:
    if path.is_dir():
        # A run that was killed, or is still going, has only checkpoints.
        newest = max(path.glob("checkpoints/step-*.safetensors"), default=None)
        path /= "model.safetensors"
        path = newest if newest and not path.exists() else path
    metadata, tensors = _read(path)
    if DESCRIPTION not in metadata:
        raise UsageError(f"{path} does not describe its model, as a run's weights do")
    try:
        description = json.loads(metadata[DESCRIPTION])
        if description["format"] not in (1, 2):
            raise UsageError(f"the format of {path} needs a newer hogpen")
        script = _script(path, description["script"], tensors) if "script" in description else None
        return Policy(description, tensors, script, normalizer_clips(metadata)).eval()
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"{path} is damaged, or its module is: {error!r}") from error
