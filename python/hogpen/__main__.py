"""The `hogpen` command of an installed package, and `python -m hogpen`."""

import os
import signal
import sys

from ._errors import UsageError
from ._process import SCRIPTS_TRIED, command_environment, find_command


def main() -> None:
    try:
        command = find_command()
    except UsageError as error:
        sys.exit(f"error: {error}")
    # Python ignores these signals, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    environment = command_environment()
    with open(command, "rb") as file:
        if file.read(2) == b"#!":
            tried = environment.get(SCRIPTS_TRIED, "")
            environment[SCRIPTS_TRIED] = f"{tried}\n{os.path.realpath(command)}"
    os.execve(command, [command, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
