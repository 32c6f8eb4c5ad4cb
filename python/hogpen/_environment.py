"""Gives a run the caller's environment: by its name if that says it all, and else pickled."""

import functools
import inspect
import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._arguments import OMIT, Yaml, to_argument, visit_arguments
from ._errors import UsageError
from ._files import write_private
from ._origins import environment_bases, find, is_environment, own_folders, registry
from ._parcel import Parcel

# A configuration has room for 64 KiB of them. A larger one is pickled with the environment.
_MOST_ARGUMENT_BYTES = 48 << 10
# Prefixes of names that a library of their own knows.
_LIBRARIES = ("envpool:", "gymnax:", "playground:")
_IN_FRESH_PYTHON = "import sys, gymnasium; print(ascii(gymnasium.registry.get(sys.argv[1])))"


def _registered(name: str) -> str | None:
    """Its whole ID. Without a version it is the latest."""
    specs = [spec for spec in registry().values() if name == spec.id.rpartition("-v")[0]]
    latest = max(specs, key=lambda spec: spec.version or 0, default=None)
    return name if name in registry() else latest and latest.id


def _is_stock(name: str) -> bool:
    """Whether Gymnasium has the ID by itself, and just as it is registered here."""
    spec = registry()[name]
    if not str(spec.entry_point).startswith("gymnasium."):
        return False
    fresh = subprocess.run(
        [sys.executable, "-c", _IN_FRESH_PYTHON, name], capture_output=True, check=False
    )
    return fresh.stdout.decode(errors="replace").strip() == ascii(spec)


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
    base = environment_bases()
    wrapper = getattr(sys.modules.get("gymnasium"), "Wrapper", ())
    code = env.__code__
    held = [cell.cell_contents for cell in env.__closure__ or ()]
    for each in (*code.co_consts, *map(env.__globals__.get, code.co_names), *held):
        if isinstance(each, str) and _registered(each):
            return each
        if isinstance(each, type) and issubclass(each, base) and not issubclass(each, wrapper):
            return each.__name__
    return "env"


def _file_name(title: str) -> str:
    return re.sub(r"[^\w.-]+", "_", title)


def _is_own_kind(env: str) -> bool:
    """Whether it is built in, a plugin or a header."""
    if env.startswith(("plugin:", "source:")):
        return True
    return not (_registered(env) or re.search(r"[A-Z:/]|-v\d", env))


def _find_named(env: str) -> Any:
    """The ID or the factory that `env` names, if this process has it."""
    if env.startswith(_LIBRARIES):
        return None
    if env.startswith("pettingzoo:"):
        module, _, name = env.removeprefix("pettingzoo:").partition(":")
        return find(module, name) if name else find(module, "parallel_env") or find(module, "env")
    module, _, name = env.removeprefix("gym:").rpartition(":")
    return _registered(name) or (find(module, name) if module else None)


def _pack(env: Any, beside: Sequence[object], bound: Mapping[str, Any]) -> Parcel:
    if is_environment(env):
        return Parcel(env, "this environment", makes_env=True, beside=beside)
    if not callable(env) and not isinstance(env, str):
        raise UsageError(
            "env must be an ID, a gymnasium.Env or one of PettingZoo's, or a class or function "
            f"that makes one, not a {type(env).__name__}; hogpen makes the many copies itself"
        )
    what = f"{_title(env)}, or something that it refers to,"
    if bound:
        if isinstance(env, str):
            env = functools.partial(sys.modules["gymnasium"].make, env)
        env = functools.partial(env, **bound)
    return Parcel(env, what, makes_env=True, beside=beside)


def _sort_arguments(
    overrides: dict[str, Any], binds: bool
) -> tuple[dict[str, Any], list[object], dict[str, Any]]:
    """The overrides that stay, what they give the workers, and arguments too large for them."""
    beside: list[object] = []
    bound: dict[str, Any] = {}

    def sort(wrapper: str | None, name: str, value: Any) -> object:
        beside.extend([value, find(*(wrapper or "").rpartition(":")[::2])])
        written = Yaml(to_argument(value, name))
        if binds and wrapper is None and len(written.text) > _MOST_ARGUMENT_BYTES:
            bound[name] = value
            return OMIT
        return written

    return visit_arguments(overrides, sort), beside, bound


def _write(parcel: Parcel, title: str, scratch: Path, resumed: Path | None) -> Path:
    file = scratch / f"{title}-{parcel.fingerprint}.pkl"
    # The name is what tells a run whether its environment has changed.
    for kept in resumed.glob(f"{title}-*.pkl") if resumed else ():
        in_use = kept.name.encode() in kept.with_name("config.yaml").read_bytes()
        if in_use and parcel.means_the_same_as(kept):
            file = scratch / kept.name
    write_private(file, parcel.to_bytes())
    return file


def describe_environment(
    env: Any, overrides: dict[str, Any], scratch: Path, resumed: Path | None
) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """Its title, its settings and the overrides. They may name a new file in `scratch`."""
    if isinstance(env, str) and _is_own_kind(env):
        return Path(env.rpartition(":")[2]).stem, {"env": env}, overrides
    path, parcel = {"gym.path": own_folders()}, None
    found = _find_named(env) if isinstance(env, str) else env
    binds = found is not None and not is_environment(found)
    overrides, beside, bound = _sort_arguments(overrides, binds)
    if isinstance(env, str):
        name = env.removeprefix("gym:")
        if found is not None:
            parcel = _pack(found, beside, bound)
        # A worker finds by name what is in a module, or what Gymnasium has by itself.
        is_plain = parcel and not (bound or parcel.changes_modules)
        if not parcel or (is_plain and (":" in name or _is_stock(found))):
            family = "" if name.startswith(("pettingzoo:", *_LIBRARIES)) else "gym:"
            return _file_name(name.rpartition(":")[2]), {"env": family + name, **path}, overrides
    title = _file_name(_title(found))[:60]
    file = _write(parcel or _pack(found, beside, bound), title, scratch, resumed)
    return title, {"env": f"gym:{file}", **path}, overrides


def describe_evaluated(envs: Any, scratch: Path, resumed: Path | None) -> dict[str, Any]:
    """The settings for `eval_env`. They may name new files in `scratch`."""
    if envs is None:
        return {}
    named = envs if isinstance(envs, Mapping) else {"eval_env": envs}
    found = {
        name: describe_environment(env, {}, scratch, resumed)[1] for name, env in named.items()
    }
    paths = (
        {"gym.path": own_folders()} if any("gym.path" in each for each in found.values()) else {}
    )
    return {"eval.envs": {name: {"env": each["env"]} for name, each in found.items()}} | paths


def _acting_by(policy: Any) -> Callable[..., Any]:
    """One of hogpen's or Stable-Baselines3's."""
    if getattr(policy, "state_size", 0):
        raise UsageError("demonstrations cannot come from a recurrent policy; record its episodes")
    predict = functools.partial(policy.predict, deterministic=True)
    if "action_masks" in inspect.signature(predict).parameters:
        return lambda observation, action_masks: predict(observation, action_masks=action_masks)[0]
    return lambda observation: predict(observation)[0]


def describe_teacher(teacher: Any, scratch: Path, resumed: Path | None) -> str | None:
    """The value of learn.demonstrations.source. It may name a new file in `scratch`."""
    if teacher is None:
        return None
    if getattr(teacher, "__name__", None) == "predict":
        teacher = getattr(teacher, "__self__", teacher)
    if hasattr(teacher, "predict"):
        teacher = _acting_by(teacher)
    if callable(teacher):
        parcel = Parcel(teacher, "demonstrations, or something that it refers to,", makes_env=False)
        return str(_write(parcel, "demonstrations", scratch, resumed))
    if type(teacher).__name__ == "MinariDataset":
        if len(teacher) < teacher.storage.total_episodes:
            raise UsageError(
                "demonstrations has only some of a dataset's episodes; save those first"
            )
        teacher = teacher.storage.data_path
    if not isinstance(teacher, (str, os.PathLike)):
        raise UsageError(
            "demonstrations must be a function from an observation to an action, or a Minari "
            f"dataset, its ID or its folder, not a {type(teacher).__name__}"
        )
    name = os.fspath(teacher).removeprefix("minari:")
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return name
    if Path(name, "model.safetensors").exists():
        raise UsageError(f"{name} is a run; give demonstrations=hogpen.load_policy({name!r})")
    return f"minari:{os.path.abspath(name) if os.path.exists(name) else name}"
