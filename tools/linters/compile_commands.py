"""Asks Bazel how each source is compiled, and restates that for clang."""

import json
import re
import subprocess
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from tools.linters.sources import ROOT

_INCLUDE_OPTIONS = ("-I", "-iquote", "-isystem")
_INCLUDE = re.compile(r'#include "(.+)"')


@dataclass(frozen=True)
class Command:
    source: Path
    # Relative to Bazel's execution root, and so the same in every checkout.
    flags: tuple[str, ...]


def _bazel(*arguments: str) -> str:
    quiet = ["--noshow_progress", "--ui_event_filters=-info,-debug"]
    command = [str(ROOT / "tools/bazel"), *arguments, *quiet]
    return subprocess.check_output(command, cwd=ROOT, text=True)


def parse(arguments: list[str]) -> Command:
    """Keeps the options of a g++ or nvcc command line that change what the source means."""
    if arguments[0] == "/bin/sh":  # The script that wraps nvcc.
        arguments = list(dropwhile(lambda argument: Path(argument).name != "nvcc", arguments))
    source = Path(arguments[arguments.index("-c") + 1])
    flags: list[str] = []
    rest = iter(arguments[1:])
    for argument in rest:
        if argument in (*_INCLUDE_OPTIONS, "-D"):
            flags += [argument, next(rest)]
        elif argument.startswith("-I"):
            flags += ["-I", argument[2:]]
        elif argument.startswith(("-D", "-U", "-m", "-std=", "-fopenmp")):
            flags.append(argument)
    if source.suffix == ".cu":
        toolkit = Path(arguments[0]).parents[1]
        flags += ["-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}"]
    return Command(source, tuple(flags))


def _unity_members() -> dict[Path, list[Path]]:
    """Returns the sources in each unit of tools/folder_library.bzl, without building the unit."""
    expression = 'outputs(".*[.]unity[.]cc", mnemonic("FileWrite", //...))'
    options = ("--output=jsonproto", "--include_file_write_contents")
    answer = json.loads(_bazel("aquery", expression, *options))
    fragments = {fragment["id"]: fragment for fragment in answer["pathFragments"]}
    artifacts = {artifact["id"]: artifact["pathFragmentId"] for artifact in answer["artifacts"]}

    def path(fragment: int | None) -> Path:
        if fragment is None:
            return Path()
        name: str = fragments[fragment]["label"]
        return path(fragments[fragment].get("parentId")) / name

    return {
        path(artifacts[action["primaryOutputId"]]): [
            Path(name) for name in _INCLUDE.findall(action["fileContents"])
        ]
        for action in answer["actions"]
    }


def query() -> list[Command]:
    """Returns one command for each of the checkout's sources that this machine can build."""
    expression = 'mnemonic("CppCompile|CudaCompile", //...)'
    answer = _bazel("aquery", expression, "--output=jsonproto", "--noinclude_artifacts")
    commands = (parse(action["arguments"]) for action in json.loads(answer).get("actions", []))
    members = _unity_members()
    flags = {
        source: command.flags
        for command in commands
        for source in members.get(command.source, [command.source])
    }
    return [Command(source, flags[source]) for source in flags]


@dataclass(frozen=True)
class Folders:
    """Where the folders that commands name lie, for a compiler that runs in the checkout."""

    external: Path
    bazel_out: Path
    generated: Path

    @staticmethod
    def query() -> "Folders":
        info = dict(line.split(": ", 1) for line in _bazel("info").splitlines())
        return Folders(
            Path(info["output_base"], "external"),
            Path(info["output_path"]),
            Path(info["bazel-bin"]),
        )

    def resolve(self, flag: str) -> str:
        first, _, rest = flag.partition("/")
        base = {"external": self.external, "bazel-out": self.bazel_out}.get(first)
        return str(base / rest) if base else flag
