"""Runs clang-tidy, skipping each source that has already passed in the same state.

A file that includes LibTorch takes many seconds, so passes are recorded in the user's cache under
a key that does not depend on where the checkout lies.
"""

import hashlib
import os
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.linters import compile_commands, sources
from tools.linters.compile_commands import Command, Folders
from tools.linters.sources import ROOT
from tools.setup import components
from tools.setup.cache import cache_root


def cache_key(context: Sequence[str], command: Command, contents: Mapping[Path, bytes]) -> str:
    state = (tuple(context), command, sorted(contents.items()))
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _context(program: Path) -> list[str]:
    """What every verdict depends on. An installed folder's name stands for its pinned versions."""
    configs = [path for path in sources.under([]) if path.name == ".clang-tidy"]
    return [
        str(program),
        str(components.libraries()),
        str(components.python()),
        *(f"{path}\n{(ROOT / path).read_text()}" for path in configs),
    ]


def check(program: Path, files: Sequence[Path]) -> bool:
    """Checks every source that is, or that includes, one of `files`."""
    commands = compile_commands.query()
    folders = Folders.query()
    context = _context(program)
    passes = cache_root() / "clang-tidy"
    passes.mkdir(exist_ok=True)

    def contents(command: Command) -> dict[Path, bytes]:
        return sources.with_includes(command.source, [ROOT, folders.generated])

    def passes_check(command: Command) -> bool:
        before = contents(command)
        record = passes / cache_key(context, command, before)
        if before.keys().isdisjoint(files) or record.exists():
            return True
        flags = [folders.resolve(flag) for flag in command.flags]
        result = subprocess.run(
            [str(program), "--quiet", str(command.source), "--", *flags],
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            print(f"{result.stdout or result.stderr}clang-tidy: {command.source}", flush=True)
        elif contents(command) == before:
            record.touch()
        return result.returncode == 0

    compiled = {command.source for command in commands}
    for path in files:
        if path.suffix in {".c", ".cc", ".cu"} and path not in compiled:
            print(f"clang-tidy: skipping {path}, which no target compiles here", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(passes_check, commands)))
