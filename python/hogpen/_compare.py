"""Several runs' evaluations as one table."""

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._command import answer
from ._errors import UsageError
from ._results import Run, StrPath


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(text), (bool, int, float, str)):
            return value
    return text or None


def compare(runs: Run | StrPath | Iterable[Run | StrPath]) -> Any:
    """A tidy DataFrame with a row for each run and evaluation.

    It takes runs, their folders, or folders with runs in them. The columns are `env`, `group` (the
    settings that tell a run from others of its environment), each key in which those differ,
    `seed`, `run` (the folder), `status`, `steps`, `seconds`, `mean_return` and `final`.
    """
    import pandas

    given = [runs] if isinstance(runs, (Run, str, os.PathLike)) else list(runs)
    if not given:
        raise UsageError("compare needs at least one run")
    folders = [
        str(each.folder if isinstance(each, Run) else Path(each).absolute()) for each in given
    ]
    rows, keys = [], dict[str, None]()
    for environment in answer(["report", "--caller-groups", *folders])["environments"]:
        for group in environment["groups"]:
            settings = {key: _value(text) for key, text in group.get("settings", {}).items()}
            keys |= dict.fromkeys(settings)
            shared = settings | {"env": environment["env"], "group": group["label"]}
            for run in group["runs"]:
                own = shared | {"seed": run["seed"], "run": run["folder"], "status": run["status"]}
                for steps, seconds, mean_return in (evaluations := run.get("evaluations", [])):
                    final = "final_return" in run and steps == evaluations[-1][0]
                    figures = {"steps": steps, "seconds": seconds, "mean_return": mean_return}
                    rows.append(own | figures | {"final": final})
    keys.pop("env", None)
    last = ["seed", "run", "status", "steps", "seconds", "mean_return", "final"]
    return pandas.DataFrame(rows, columns=["env", "group", *keys, *last])
