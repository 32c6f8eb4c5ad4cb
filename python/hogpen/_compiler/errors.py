"""What the compiler tells the owner of a class."""


class CompileError(Exception):
    """The class cannot be compiled, or is not the same once it is. The message names the line."""
