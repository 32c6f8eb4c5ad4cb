"""The mark on a class that hogpen is to compile."""

import sys
from typing import TypeVar

from . import _sources
from ._errors import UsageError

Environment = TypeVar("Environment", bound=type)

# Whether a function that is pickled may be compiled, and so needs its source.
in_use = False


def compiled(cls: Environment) -> Environment:
    """Has runs compile this Gymnasium class, and step it with no Python in the loop.

    It returns the class itself, which works everywhere else as before. Its subclasses are compiled
    too, unless they set `hogpen_compiled = False`. docs/compiled.md says what can be compiled.
    """
    global in_use
    gymnasium = sys.modules.get("gymnasium")
    if not (isinstance(cls, type) and gymnasium and issubclass(cls, gymnasium.Env)):
        name = getattr(cls, "__name__", f"a {type(cls).__name__}")
        raise UsageError(
            f"@hogpen.compiled is for a subclass of gymnasium.Env, which {name} is not"
        )
    _sources.read_now(cls)
    cls.hogpen_compiled = in_use = True  # type: ignore[attr-defined]
    return cls
