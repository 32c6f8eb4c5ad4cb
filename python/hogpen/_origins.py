"""Tells the caller's own code from what is installed."""

import functools
import os
import site
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def _installed_folders() -> tuple[str, ...]:
    return (sys.base_prefix + "/lib", *site.getsitepackages(), site.getusersitepackages())


def own_folders() -> list[str]:
    """Where the caller finds modules that a fresh Python would not."""
    folders = dict.fromkeys(map(os.path.abspath, [*sys.path, "."]))
    known = _installed_folders()
    return [each for each in folders if os.path.exists(each) and not each.startswith(known)]


@functools.cache
def _is_pips(folder: str) -> bool:
    """As after `pip install --target`."""
    return any(Path(folder).glob("*.dist-info"))


@functools.cache
def is_own_file(file: str) -> bool:
    if not (os.path.isabs(file) and file.endswith(".py")) or file.startswith(_installed_folders()):
        return False
    folders = (each for each in sys.path[1:] if file.startswith(os.path.join(each or ".", "")))
    return not any(map(_is_pips, folders))


def is_own(module: str) -> bool:
    """Of one that has been imported."""
    found = getattr(sys.modules.get(module), "__dict__", {})
    if module.partition(".")[0] == __package__:
        return False
    # A folder without an __init__.py has no file.
    folders = [f"{each}/__init__.py" for each in found.get("__path__") or ()]
    return any(map(is_own_file, [found["__file__"]] if found.get("__file__") else folders))


def is_script(module: str) -> bool:
    """Whether it is running, so that a worker must not import it."""
    found = sys.modules.get(module)
    spec = getattr(found, "__dict__", {}).get("__spec__")
    is_importing = getattr(spec, "_initializing", False)
    return found is sys.modules["__main__"] or (is_importing and is_own(module))


def find(module: str, qualified_name: str) -> Any:
    """None if it is not there, or has not been imported."""
    found = sys.modules.get(module)
    for name in filter(None, qualified_name.split(".")):
        found = getattr(found, "__dict__", {}).get(name)
    return found


def is_importable(value: type | types.FunctionType) -> bool:
    module = str(value.__module__)
    return not is_script(module) and find(module, value.__qualname__) is value


def environment_bases() -> tuple[type, ...]:
    names = (("gymnasium", "Env"), ("pettingzoo", "AECEnv"), ("pettingzoo", "ParallelEnv"))
    return tuple(getattr(sys.modules[home], name) for home, name in names if home in sys.modules)


def is_environment(value: object) -> bool:
    return issubclass(type(value), environment_bases())


def _descendants(kinds: tuple[type, ...]) -> Iterator[type]:
    for kind in kinds:
        children = tuple(each for each in kind.__subclasses__() if "Wrapper" not in each.__name__)
        yield from (*children, *_descendants(children))


def environment_packages() -> tuple[str, ...]:
    """Those that define an environment, each with a dot at its end."""
    packages = set()
    for kind in _descendants(environment_bases()):
        parts = str(kind.__module__).split(".")
        if parts[0] not in ("gymnasium", "pettingzoo"):
            packages.add(parts[0])
        elif parts[:2] == ["gymnasium", "envs"]:
            packages.add(".".join(parts[:3]))
        elif parts[0] == "pettingzoo" and parts[1] != "utils":
            packages.add(".".join(parts[:2]))
    return tuple(f"{each}." for each in packages)


def registry() -> dict[str, Any]:
    return dict(getattr(sys.modules.get("gymnasium"), "registry", {}))
