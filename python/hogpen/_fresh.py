"""Asks a fresh Python what a worker would find, without disturbing the caller's process."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ._errors import RunError

_T = TypeVar("_T")

# It leaves at once, as a simulator's threads or exit handlers might not let it.
_PROGRAM = """
import os, pickle, sys
answer, sys.argv[:] = sys.argv[1], [""]
sys.path[:] = pickle.load(sys.stdin.buffer)
function, arguments = pickle.load(sys.stdin.buffer)
with open(answer + ".partial", "wb") as file:
    pickle.dump(function(*arguments), file)
os.rename(answer + ".partial", answer)
os._exit(0)
"""


def ask(function: Callable[..., _T], *arguments: Any, hash_seed: int = 0) -> _T:
    """`function` is of this package. Raises RunError if it fails."""
    path = [*sys.path, os.getcwd(), str(Path(__file__).absolute().parents[1])]
    variables = os.environ | {"PYTHONHASHSEED": str(hash_seed), "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        answer = Path(scratch, "answer")
        done = subprocess.run(
            [sys.executable, "-c", _PROGRAM, answer],
            input=pickle.dumps(path) + pickle.dumps((function, arguments)),
            stdout=output,
            stderr=output,
            env=variables,
            check=False,
        )
        if not answer.exists():
            raise RunError(f"a fresh Python ended with status {done.returncode}")
        result: _T = pickle.loads(answer.read_bytes())
        return result
