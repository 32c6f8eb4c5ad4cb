"""Tells a run that needs nothing of PyTorch's environment, which takes gigabytes to install."""

import os
import re
from pathlib import Path

from tools.setup import components

# In a configuration or an override: an environment in Python, the torch engine and what auto takes
# it for, a GPU, other ranks or a model's file. A comment that has one of these only costs time.
_NEEDS_MORE = re.compile(
    r"(gym|pettingzoo|envpool):|torch|bfloat16|cuda|ranks|\bfile\W*[:=]", re.IGNORECASE
)
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg")


def does_without_torch(arguments: list[str]) -> bool:
    """Takes Bazel's. Where PyTorch is at hand, every build has it."""
    match arguments:
        case ["shutdown" | "clean" | "version" | "help", *_]:
            return not components.torch_is_at_hand()
        case ["run", "//:hogpen" | ":hogpen", "--", "run" | "check" | "keys" | "--help", *words]:
            files = [
                Path(word).read_text(errors="replace") for word in words if os.path.isfile(word)
            ]
        case _:
            return False
    return not (
        components.torch_is_at_hand()
        or "WORLD_SIZE" in os.environ
        or any(map(os.path.exists, _GPU_DRIVERS))
        or any(map(_NEEDS_MORE.search, words + files))
    )
