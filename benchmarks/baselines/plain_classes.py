"""The classes of examples/compiled, as they are without the decorator."""

import importlib
from typing import Any


def make(module: str, name: str) -> Any:
    cls = getattr(importlib.import_module(f"examples.compiled.{module}"), name)
    return type(name, (cls,), {"hogpen_compiled": False})()
