"""Vector environments whose arrays are PyTorch's or JAX's, on a GPU or not."""

from __future__ import annotations

import functools
import importlib
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from .errors import RefusalError
from .spaces import FINAL, MASK, mapped

_LIBRARIES = {"torch": "torch", "jaxlib": "jax.numpy"}
_DLPACK_CUDA = 2


def _library_of(array: Any) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(array).__mro__)
    return next((_LIBRARIES[name] for name in packages if name in _LIBRARIES), None)


def _gpu_of(array: Any) -> int | None:
    try:
        kind, index = array.__dlpack_device__()
    except BufferError:  # It is spread over several devices.
        return None
    return int(index) if kind == _DLPACK_CUDA else None


def parts_of(value: Any) -> list[Any]:
    """The leaves of an observation."""
    parts: list[Any] = []
    mapped(parts.append, value)
    return parts


def describe_arrays(observations: Any) -> dict[str, Any] | None:
    """Their library and their GPU, if any. None for NumPy's."""
    for array in filter(_library_of, parts_of(observations)):
        return {"library": _library_of(array), "gpu": _gpu_of(array)}
    return None


def to_host(value: Any) -> Any:
    """Makes NumPy's of an array, or of each in a dict or a tuple."""

    def convert(array: Any) -> Any:
        library = _library_of(array)
        if library == "torch":
            array = array.detach().cpu()
            return (array.float() if array.is_floating_point() else array).numpy()
        return array if library is None else np.asarray(array)

    return mapped(convert, value)


def number(reward: Any) -> float:
    if type(reward) is float:
        return reward
    try:
        return float(reward.item() if hasattr(reward, "item") else np.asarray(reward).item())
    except (TypeError, ValueError, RuntimeError):
        raise RefusalError(f"it gave the reward {reward!r}, which is not one number") from None


class Arrays:
    """Makes arrays of the library that `describe_arrays` has found."""

    def __init__(self, described: dict[str, Any]) -> None:
        self._name: str = described["library"]
        self.gpu: int | None = described["gpu"]
        self.is_torch = self._name == "torch"

    @functools.cached_property
    def library(self) -> Any:
        """Imported after the user's module, as some simulators insist on being first."""
        return importlib.import_module(self._name)

    def dense(self, array: Any, dtype: Any) -> Any:
        """Where the environment's arrays are, with its values in order."""
        if self.is_torch:
            return self.library.as_tensor(array).detach().to(self.gpu, dtype).contiguous()
        return self.library.asarray(array, dtype)

    def stacked(self, members: list[Any]) -> Any:
        """A batch of these observations."""
        if isinstance(first := members[0], dict):
            return {key: self.stacked([each[key] for each in members]) for key in first}
        if isinstance(first, tuple):
            return tuple(self.stacked(list(parts)) for parts in zip(*members, strict=True))
        return self.library.stack([self.dense(each, None) for each in members])

    def from_host(self, value: Any) -> Any:
        """JAX takes NumPy's as they are, and so does an environment on a CPU."""
        if self.gpu is None or not self.is_torch:
            return value
        return mapped(lambda array: self.dense(array, None), value)


class HostView(VectorWrapper):
    """Shows NumPy's arrays in place of the library's. Observations may stay as they are."""

    def __init__(
        self, vector: Any, arrays: Arrays, copies_observations: bool, keeps_last: bool = False
    ) -> None:
        super().__init__(vector)
        self._arrays = arrays
        self._copies = copies_observations
        self._keeps_last = keeps_last

    def _observations(self, batch: Any) -> Any:
        if self._copies:
            return to_host(batch)
        has_mask = isinstance(batch, dict) and MASK in batch
        return batch | {MASK: to_host(batch[MASK])} if has_mask else batch

    def _final(self, value: Any) -> Any:
        """Takes a batch, or as Gymnasium has it an observation or None for each member."""
        if not (
            isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object)
        ):
            return self._observations(value)
        if self._copies:
            return [to_host(each) for each in value]
        spare = next(each for each in value if each is not None)
        members = [spare if each is None else each for each in value]
        return self._observations(self._arrays.stacked(members))

    def _info(self, info: Any, has_last: bool) -> Any:
        """Copies only what hogpen reads, as an info may hold all of a simulator's state."""
        if not isinstance(info, dict):
            return info
        found = {}
        for key, value in info.items():
            if key in FINAL:
                found[key] = self._final(value) if has_last else None
            elif key == MASK or getattr(value, "shape", None) == (self.num_envs,):
                found[key] = to_host(value)
            else:
                found[key] = self._info(value, has_last)
        return found

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        if options is None:
            observations, info = self.env.reset(seed=seed)
        else:
            observations, info = self.env.reset(options=self._arrays.from_host(options))
        return self._observations(observations), self._info(info, has_last=False)

    def step(self, actions: Any) -> Any:
        observations, *results, info = self.env.step(self._arrays.from_host(actions))
        rewards, terminated, truncated = map(to_host, results)
        info = self._info(
            info, bool(np.any(truncated) or (self._keeps_last and np.any(terminated)))
        )
        return self._observations(observations), rewards, terminated, truncated, info
