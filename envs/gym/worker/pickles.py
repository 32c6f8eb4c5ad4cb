"""Reads the file in which hogpen.train sends an environment. docs/runs.md gives its format."""

from __future__ import annotations

import importlib.util
import json
import pickle
import sys
import warnings
from typing import Any

import gymnasium

from .errors import MissingPackageError, RefusalError


def unpack(data: bytes) -> Any:
    """Sets what the script had set in its modules, registers its IDs, and returns its value."""
    if importlib.util.find_spec("cloudpickle") is None:
        raise MissingPackageError("cloudpickle")
    line, _, content = data.partition(b"\n")
    try:
        header = json.loads(line)
        version, python = header["format"], header["python"]
    except (ValueError, KeyError, TypeError):
        raise RefusalError("hogpen.train did not write it, or it is damaged") from None
    if version not in (1, 2):
        raise RefusalError(f"it has format {version}, which needs a newer hogpen")
    if python != "{}.{}".format(*sys.version_info):
        raise RefusalError(
            f"it holds code for Python {python}, and {sys.executable} is another; set "
            "HOGPEN_PYTHON to such a Python, or name the environment as env=gym:module:factory"
        )
    # A package that is imported later registers its IDs a second time.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    if version == 2:
        return pickle.loads(content)
    specs, maker = pickle.loads(content)
    for name, spec in specs.items():
        try:
            gymnasium.registry[name] = pickle.loads(spec)
        except (ImportError, AttributeError):
            # The script may have registered others than the one that it trains on.
            if name == maker:
                raise
    return maker if isinstance(maker, str) else pickle.loads(maker)


def unpickle(path: str) -> Any:
    """Returns the script's factory, or one of its IDs."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise RefusalError(f"cannot read it: {error.strerror}") from None
    return unpack(data)
