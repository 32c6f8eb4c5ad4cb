"""Sends the caller's environment to a run. envs/gym/worker/pickles.py receives it."""

import contextlib
import dataclasses
import functools
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from ._errors import UsageError
from ._pickling import dumps, fingerprint, own_folders

_IN_FRESH_PYTHON = "import sys, gymnasium; print(ascii(gymnasium.registry.get(sys.argv[1])))"


def _registry() -> dict[str, Any]:
    return dict(getattr(sys.modules.get("gymnasium"), "registry", {}))


def _registered(name: str) -> str | None:
    """Its whole ID. Without a version it is the latest."""
    specs = [spec for spec in _registry().values() if name == spec.id.rpartition("-v")[0]]
    latest = max(specs, key=lambda spec: spec.version or 0, default=None)
    return name if name in _registry() else latest and latest.id


def _is_stock(name: str) -> bool:
    """Whether Gymnasium has the ID by itself, and just as it is registered here."""
    spec = _registry()[name]
    if not str(spec.entry_point).startswith("gymnasium."):
        return False
    fresh = subprocess.run(
        [sys.executable, "-c", _IN_FRESH_PYTHON, name], capture_output=True, check=False
    )
    return fresh.stdout.decode(errors="replace").strip() == ascii(spec)


def _portable(spec: Any) -> Any:
    """A worker's __main__ is not the caller's."""
    if not str(spec.entry_point).startswith("__main__:"):
        return spec
    found = getattr(sys.modules["__main__"], spec.entry_point.partition(":")[2], None)
    return spec if found is None else dataclasses.replace(spec, entry_point=found)


def _bases() -> tuple[type, ...]:
    names = (("gymnasium", "Env"), ("pettingzoo", "AECEnv"), ("pettingzoo", "ParallelEnv"))
    return tuple(getattr(sys.modules[home], name) for home, name in names if home in sys.modules)


def _title(env: Any) -> str:
    if isinstance(env, str):
        return env
    if isinstance(env, functools.partial):
        return _title(env.args[0] if env.args and isinstance(env.args[0], str) else env.func)
    if hasattr(env, "unwrapped") and not isinstance(env, type):
        return str(env.spec.id if getattr(env, "spec", None) else type(env.unwrapped).__name__)
    name = str(getattr(env, "__name__", type(env).__name__))
    # Each of PettingZoo's modules has functions of these names.
    if name in ("par_fn", "parallel_env", "env", "raw_env") and "pettingzoo" in sys.modules:
        return "pettingzoo"
    if name != "<lambda>":
        return name
    # It is named after what it makes.
    base = _bases()
    wrapper = getattr(sys.modules.get("gymnasium"), "Wrapper", ())
    code = env.__code__
    held = [cell.cell_contents for cell in env.__closure__ or ()]
    for each in (*code.co_consts, *map(env.__globals__.get, code.co_names), *held):
        if isinstance(each, str) and _registered(each):
            return each
        if isinstance(each, type) and issubclass(each, base) and not issubclass(each, wrapper):
            return each.__name__
    return "env"


def is_instance(env: object) -> bool:
    return isinstance(env, _bases())


def _maker(env: Any) -> str | bytes:
    if isinstance(env, str):
        return env
    if is_instance(env):
        copy = functools.partial(pickle.loads, dumps(env, "this environment"))
        return dumps(copy, "this environment")
    if not callable(env):
        raise UsageError(
            "env must be an ID, a gymnasium.Env or one of PettingZoo's, or a class or function "
            f"that makes one, not a {type(env).__name__}; hogpen makes the many copies itself"
        )
    return dumps(env, f"{_title(env)}, or something that it refers to,")


def _file_name(title: str) -> str:
    return re.sub(r"[^\w.-]+", "_", title)


def _write(env: Any, folder: Path) -> Path:
    maker, specs = _maker(env), {}
    for name, spec in _registry().items():
        with contextlib.suppress(*([] if name == maker else [UsageError])):
            specs[name] = dumps(_portable(spec), name)
    sent = maker.encode() if isinstance(maker, str) else maker
    used = [
        _portable(spec)
        for name, spec in _registry().items()
        if name in specs and name.encode() in sent
    ]
    modules = [sys.modules.get(str(spec.entry_point).partition(":")[0]) for spec in used]
    title = _file_name(_title(env))[:60]
    file = folder / f"{title}-{fingerprint((env, used, modules))}.pkl"
    header = json.dumps({"format": 1, "python": "{}.{}".format(*sys.version_info)})
    file.write_bytes(f"{header}\n".encode() + pickle.dumps((specs, maker)))
    return file


def describe_environment(env: Any, scratch: Path) -> tuple[str, dict[str, Any]]:
    """Its title and its settings. They may name a file that this writes in `scratch`."""
    if isinstance(env, str) and env.startswith(("pettingzoo:", "envpool:")):
        return _file_name(env.rpartition(":")[2]), {"env": env, "gym.path": own_folders()}
    if isinstance(env, str):
        registered = _registered(env.removeprefix("gym:"))
        if registered and not _is_stock(registered):
            env = registered
        elif env.startswith(("plugin:", "source:")) or not (
            registered or re.search(r"[A-Z:/]|-v\d", env)
        ):
            return Path(env.rpartition(":")[2]).stem, {"env": env}
        else:
            name = env.removeprefix("gym:")
            title = _file_name(name.rpartition(":")[2])
            return title, {"env": f"gym:{name}", "gym.path": own_folders()}
    file = _write(env, scratch)
    return file.stem.rpartition("-")[0], {"env": f"gym:{file}", "gym.path": own_folders()}
