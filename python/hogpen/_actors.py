"""The actors alone, for a learner in the caller's PyTorch.

actors/exchange/caller_batch.h is the other side of the shared memory.
"""

import contextlib
import ctypes
import json
import mmap
import os
import tempfile
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ._batch import Batch, action_of
from ._command import Settings, answer, config_arguments
from ._environment import describe_environment
from ._errors import HogpenError, RunError, UsageError
from ._module import Observations, lend
from ._process import execute
from ._signature import Signature
from ._torchscript import copy_to_cpu
from ._train import check_arguments

# The run has no end, and nothing to score or save.
_SETTINGS = {
    "task": "learn",
    "stop.seconds": 1e9,
    "eval": {"every": None, "final_episodes": 1, "max_steps": 1},
    "checkpoint.keep": 0,
    "tensorboard": False,
    "report_seconds": 1e6,
}
# The batch is as the environment gave it, and whole.
_FIXED = {
    "learn.update": "sync",
    "learn.overlap": False,
    "learn.epochs": 1,
    "learn.minibatches": 1,
    "learn.normalize.observations": False,
    "learn.normalize.rewards": False,
}
_ASKED, _GIVEN, _REQUESTS, _ANSWERS, _ANSWER_SLEEPERS, _DESCRIBED = 0, 1, 2, 4, 5, 6
_HEADER_BYTES = 32
_FUTEX, _FUTEX_WAIT, _FUTEX_WAKE = 202, 0, 1
_POLL = (ctypes.c_long * 2)(0, 50_000_000)
_syscall = ctypes.CDLL(None).syscall


class _Command:
    """Runs it on a thread, with which it would die."""

    def __init__(self, arguments: list[str], memory: int) -> None:
        self._stop = threading.Event()
        self._done: Future[None] = Future()

        def work() -> None:
            try:
                execute(
                    arguments, lambda _: None, None, lambda _: not self._stop.is_set(), [memory]
                )
                self._done.set_result(None)
            except BaseException as error:
                self._done.set_exception(error)

        threading.Thread(target=work, daemon=True).start()

    def require_running(self) -> None:
        if self._done.done():
            self._done.result()
            raise RunError("the actors have stopped")

    def close(self) -> None:
        self._stop.set()
        self._done.exception()


class Actors:
    """Forked actors that step `env` with `net`, and leave the learning to the caller.

    `net` returns logits, or `(logits, value)`, or `(means, value, log_std)`, and actions are drawn
    from those. With `algorithm="q_lambda"` it returns action values, and actions are
    epsilon-greedy. `info` names numbers of the steps' info to keep, beside those that the first
    steps have.
    """

    def __init__(
        self,
        env: Any,
        net: nn.Module,
        *,
        total_envs: int = 32,
        rollout: int = 128,
        seed: int | None = None,
        algorithm: str = "ppo",
        info: Sequence[str] = (),
        config: Settings | None = None,
    ) -> None:
        overrides = dict(config or {})
        check_arguments(env, net, overrides, None)
        if not isinstance(net, nn.Module):
            raise UsageError(f"net must be a torch.nn.Module, not a {type(net).__name__}")
        if fixed := overrides.keys() & _FIXED.keys():
            raise UsageError(
                f"{min(fixed)} is for hogpen's own learning, which Actors leaves to you"
            )
        given = {
            "learn.algorithm": algorithm,
            "learn.total_envs": total_envs,
            "learn.rollout": rollout,
        }
        self._net = net
        stack = contextlib.ExitStack()
        self._finalize = weakref.finalize(self, stack.close)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        try:
            _, settings, overrides = describe_environment(env, overrides, scratch, None)
            settings |= _SETTINGS | _FIXED | given | ({} if seed is None else {"seed": seed})
            self._start(settings, overrides, info, scratch, stack)
        except BaseException as error:
            self.close()
            if isinstance(error, HogpenError):
                error.args = (str(error).replace(f"{scratch}/", ""),)
            raise

    def _start(
        self,
        settings: dict[str, Any],
        overrides: Settings,
        info: Sequence[str],
        scratch: Path,
        stack: contextlib.ExitStack,
    ) -> None:
        with config_arguments(settings, overrides) as arguments:
            inputs = answer(["check", "--inputs", *arguments])
        if inputs["replays"]:
            raise UsageError(
                'Actors draws actions as "ppo" or "q_lambda" does; keep the replay yourself'
            )
        observations = Observations(inputs, self._net)
        settings["model"] = {"file": lend(self._net, observations, scratch)}
        names = list(dict.fromkeys([*inputs["info"], *([info] if isinstance(info, str) else info)]))
        file = os.memfd_create("hogpen-batch")
        stack.callback(os.close, file)
        os.ftruncate(file, _HEADER_BYTES)
        self._header = (ctypes.c_uint32 * (_HEADER_BYTES // 4)).from_buffer(mmap.mmap(file, 0))
        self._header[_ANSWER_SLEEPERS] = 1
        with config_arguments(settings, overrides) as arguments:
            words = [
                "run",
                *arguments,
                "--out",
                str(scratch / "run"),
                "--no-report",
                "--no-progress",
            ]
            words += [f"--caller-batch={file}", *(f"--caller-info={name}" for name in names)]
            self._command = _Command(words, file)
            stack.callback(self._command.close)
            while not self._header[_DESCRIBED]:
                self._command.require_running()
                time.sleep(0.002)
        memory = mmap.mmap(file, 0)
        layout = json.loads(memory[-self._header[_DESCRIBED] :])
        self._weights = {
            name: _view(memory, layout["weights"][name], torch.float32, tensor.shape)
            for name, tensor in self._net.state_dict().items()
        }
        self._view_batch(memory, layout, inputs, observations, names)

    def _view_batch(
        self,
        memory: mmap.mmap,
        layout: Mapping[str, Any],
        inputs: Mapping[str, Any],
        observations: Observations,
        names: list[str],
    ) -> None:
        columns = {
            name: _view(
                memory,
                each["offset"],
                getattr(torch, each["type"]),
                (layout["steps"], layout["slots"], each["width"]),
            )
            for name, each in layout["columns"].items()
        }
        self._states = columns.pop("state")[0]
        if self._states.numel():
            example = observations.of(observations.rows)
            self._signature = Signature(copy_to_cpu(self._net), example, None)
        fields = {
            name: observations.of(columns.pop(name)) for name in ("observation", "next_observation")
        }
        fields["action"] = action_of(inputs, columns.pop("choices"), columns.pop("sample"))
        fields["info"] = dict(zip(names, columns.pop("info").unbind(-1), strict=True))
        self._fields = fields | {
            name: each if name == "mask" else each.squeeze(-1)
            for name, each in columns.items()
            if each.numel()
        }

    def _futex(self, word: int, operation: int, value: int) -> None:
        _syscall(
            _FUTEX, ctypes.byref(self._header, 4 * word), operation, ctypes.c_uint32(value), _POLL
        )

    def _await_batch(self) -> None:
        header = self._header
        while True:
            rings = header[_ANSWERS]  # Read first, so that no answer is slept through.
            if header[_GIVEN] == header[_ASKED]:
                return
            self._command.require_running()
            self._futex(_ANSWERS, _FUTEX_WAIT, rings)

    def collect(self) -> Batch:
        """Takes `rollout` steps in each environment, with the net's weights as they are now.

        The tensors are on the net's device. On a CPU they are the actors' own memory, which the
        next call overwrites, so clone what you keep.
        """
        if not self._finalize.alive:
            raise UsageError("these actors are closed")
        self._await_batch()  # Ctrl-C may have left one under way.
        state, header = self._net.state_dict(), self._header
        for name, shared in self._weights.items():
            shared.copy_(state[name])
        header[_ASKED] += 1
        header[_REQUESTS] += 1
        self._futex(_REQUESTS, _FUTEX_WAKE, 1)
        self._await_batch()
        batch = Batch(**self._fields)
        if self._states.numel():
            vars(batch)["state"] = self._signature.split_state(self._states)
        device = next(iter(state.values())).device
        return batch if device.type == "cpu" else batch.to(device)

    def close(self) -> None:
        """Ends the actors. The last batch stays valid."""
        self._finalize()

    def __enter__(self) -> "Actors":
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def _view(memory: mmap.mmap, offset: int, dtype: torch.dtype, shape: Sequence[int]) -> Tensor:
    count = torch.Size(shape).numel()
    if count == 0:
        return torch.empty(shape, dtype=dtype)
    return torch.frombuffer(memory, dtype=dtype, count=count, offset=offset).view(shape)
