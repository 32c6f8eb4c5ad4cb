"""Sets up what a command needs, then becomes that command."""

import os
import shlex
import signal
import sys
from pathlib import Path
from typing import NoReturn

from tools.setup import components, debian, first_run
from tools.setup.cache import SetupError, cache_root, digest, say


def _become(program: Path, arguments: list[str]) -> NoReturn:
    # Python ignores these signals, and a started program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [str(program), *arguments])


def _write_bazelrc(options: list[tuple[str, str]]) -> Path:
    """Returns a file of these (command, option) pairs. Named by content, it never changes."""
    lines = [f"{command} {shlex.quote(option)}\n" for command, option in options]
    path = cache_root() / f"{digest(lines)}.bazelrc"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text("".join(lines))
        draft.rename(path)
    return path


def _bazel(arguments: list[str]) -> NoReturn:
    components.check_compiler()
    bazel = components.bazel()
    if arguments == ["--version"]:
        # Bazel takes this only as its sole argument.
        _become(bazel.program, arguments)
    rules = debian.bazel_rules()
    libraries = components.libraries()
    torch = os.environ.get("HOGPEN_TORCH") != "0" and not first_run.does_without_torch(arguments)
    if not torch and "run" in arguments:
        say("building without PyTorch and Gymnasium; `tools/bazel build //:hogpen` adds them")
    python = components.python() if torch or "HOGPEN_PYTHON" in os.environ else Path(sys.executable)
    bazelrc = _write_bazelrc(
        [
            ("startup", f"--output_user_root={cache_root() / 'output'}"),
            ("build", f"--disk_cache={cache_root() / 'actions'}"),
            ("common", f"--repo_env=HOGPEN_LIBRARIES={libraries}"),
            ("common", f"--repo_env=HOGPEN_PLOTLY={components.plotly()}"),
            ("common", f"--repo_env=HOGPEN_PYTHON={python}"),
            ("common", f"--repo_env=HOGPEN_TORCH={torch:d}"),
            ("build", f"--test_env=HOGPEN_PYTHON={python}"),
            *(("common", f"--override_repository={name}={path}") for name, path in rules.items()),
        ]
    )
    if bazel.install_base:
        arguments = [f"--install_base={bazel.install_base}", *arguments]
    if bazel.java_home:
        os.environ["JAVA_HOME"] = str(bazel.java_home)
    _become(bazel.program, [f"--bazelrc={bazelrc}", *arguments])


def main(arguments: list[str]) -> int:
    try:
        match arguments:
            case ["bazel", *rest]:
                _bazel(rest)
            case ["python", *rest]:
                _become(components.python(), rest)
            case ["path", "python"]:
                print(components.python())
            case ["path", "libraries"]:
                print(components.libraries())
            case ["path", "plotly"]:
                print(components.plotly())
            case ["path", "auditwheel"]:
                print(components.auditwheel())
            case _:
                say("expected: bazel ... | python ... | path {python,libraries,plotly,auditwheel}")
                return 2
    except (SetupError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("interrupted; run the command again to go on")
        return 128 + signal.SIGINT
    return 0
