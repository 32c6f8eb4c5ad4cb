"""Lists the checkout's files and tells their languages. Paths are relative to ROOT."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


def under(paths: Sequence[Path]) -> list[Path]:
    """Returns the named files, and what git does not ignore in the named folders (default: all)."""
    named = [path.resolve() for path in paths] or [ROOT]
    files = {path.relative_to(ROOT) for path in named if path.is_file()}
    if folders := [str(path) for path in named if path.is_dir()]:
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
        listing = subprocess.check_output([*command, *folders], cwd=ROOT, text=True)
        files.update(Path(name) for name in listing.split("\0") if (ROOT / name).is_file())
    return sorted(files)


def with_includes(source: Path, folders: Sequence[Path]) -> dict[Path, bytes]:
    """Returns the content of `source` and of all that it includes by quotes from `folders`."""
    contents: dict[Path, bytes] = {}
    pending = [source]
    while pending:
        name = pending.pop()
        found = next((folder / name for folder in folders if (folder / name).is_file()), None)
        if found and name not in contents:
            contents[name] = found.read_bytes()
            for included in _INCLUDE.findall(contents[name]):
                pending += [Path(included.decode()), name.parent / included.decode()]
    return contents


def _interpreter(path: Path) -> str:
    if path.suffix:
        return ""
    with (ROOT / path).open("rb") as file:
        line = file.readline(200).decode(errors="replace").strip()
    return re.split(r"[/ ]", line)[-1] if line.startswith("#!") else ""


def is_cpp(path: Path) -> bool:
    return path.suffix in {".c", ".cc", ".cu", ".cuh", ".h", ".inc"}


def is_starlark(path: Path) -> bool:
    return path.suffix in {".bazel", ".bzl", ".BUILD"} or path.name in {"BUILD", "WORKSPACE"}


def is_python(path: Path) -> bool:
    return path.suffix == ".py" or _interpreter(path) == "python3"


def is_shell(path: Path) -> bool:
    return path.suffix == ".sh" or _interpreter(path) in {"bash", "sh"}


def is_test(path: Path) -> bool:
    return path.parts[0] == "tests" or path.stem.endswith("_test")
