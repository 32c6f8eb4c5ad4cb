"""The version of the command, the Python package and the wheel."""

VERSION = "0.2.0"
