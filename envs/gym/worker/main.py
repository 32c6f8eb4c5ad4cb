"""The process that hogpen starts for a batch of environments.

This file imports only the standard library at first, so that it can report a missing Gymnasium.
"""

from __future__ import annotations

import contextlib
import gc
import json
import warnings
from collections.abc import Iterator
from typing import Any

import _hogpen_owner as owner

from .errors import MissingPackageError, RefusalError, describe

_RESET, _DRAW, _CALL = -1, -2, -3


def _prepare(setup: dict[str, Any]) -> None:
    # What it loads stays for good, so looking for garbage there only slows the start and the end.
    gc.disable()
    try:
        import gymnasium
    except ImportError as error:
        raise MissingPackageError("gymnasium") from error
    finally:
        gc.freeze()
        gc.enable()
    if gymnasium.__version__.startswith("0."):
        raise MissingPackageError("'gymnasium>=1.0'")
    from . import adapting, chance

    adapting.reach_members()
    chance.take_over()
    # What a module draws as it is imported is the same in every worker, as in one script.
    chance.seed(setup.get("run_seed", 0))


@contextlib.contextmanager
def _warnings_unseen() -> Iterator[None]:
    """Unlike catch_warnings, this keeps the filters that are set meanwhile."""

    def ignore(*_arguments: Any, **_options: Any) -> None:
        pass

    show, warnings.showwarning = warnings.showwarning, ignore
    try:
        yield
    finally:
        if warnings.showwarning is ignore:
            warnings.showwarning = show


def _findings(setup: dict[str, Any], closing: contextlib.ExitStack) -> Iterator[dict[str, Any]]:
    try:
        _prepare(setup)
        from .probe import probe
        from .sources import find_source

        yield from probe(find_source(setup, closing), setup)
    except MissingPackageError as error:
        yield {"missing": str(error)}
    except GeneratorExit:
        raise
    except BaseException as error:
        key = error.key if isinstance(error, RefusalError) else "env"
        yield {"refusal": describe(error, setup["credentials"]), "key": key}


def _probe(setup: dict[str, Any]) -> None:
    """Replies with some findings at first, and with more to each request."""
    # A simulator that exists once may object to being closed for each copy.
    with contextlib.suppress(Exception), contextlib.ExitStack() as closing:
        requests = owner.requests()
        for findings in _findings(setup, closing):
            owner.reply(json.dumps(findings).encode())
            if next(requests, None) is None:
                return


def _failure_of_call(members: list[Any], setup: dict[str, Any]) -> str:
    from .calls import make_call

    memory, start = owner.memory(), setup["offsets"]["call"]
    try:
        make_call(members, memory[start : memory.find(b"\0", start)])
    except Exception as error:
        return describe(error, setup["credentials"])
    return ""


def _serve(setup: dict[str, Any], closing: contextlib.ExitStack) -> None:
    _prepare(setup)
    from . import chance
    from .exchange import Exchange, encode_picture
    from .sources import find_source
    from .steppers import make_stepper

    exchanges = [Exchange(owner.memory(), each) for each in (setup, *setup.get("other_teams", ()))]
    numbers = [exchange.numbers for exchange in exchanges]
    with _warnings_unseen():  # The probe has shown them once.
        source = find_source(setup, closing)
        stepper = make_stepper(source, exchanges, setup)
        chance.adopt_generators()
    owner.done()
    for request in owner.requests():
        if request == _DRAW:
            owner.reply(encode_picture(stepper.draw()))
            continue
        if request == _CALL:
            owner.reply(_failure_of_call(stepper.members(), setup).encode())
            continue
        if request == _RESET:
            stepper.reset()
        else:
            stepper.step(request)
        if any(each.new_names for each in numbers):
            owner.reply(b"".join(each.take_new_names() for each in numbers))
        else:
            owner.done()


def _show(setup: dict[str, Any], closing: contextlib.ExitStack) -> None:
    """Draws a compiled environment, whose state is in the shared memory at each request."""
    _prepare(setup)
    from . import compiling
    from .exchange import encode_picture
    from .sources import find_source
    from .stepper import render

    with _warnings_unseen():
        source = find_source(setup, closing)
        screen = compiling.compiler_for(source, setup).screen(lambda: source.make(1, pictures=True))
    memory = owner.memory()
    owner.done()
    for _ in owner.requests():
        owner.reply(encode_picture(render(screen.showing(memory[:]))))


def main() -> None:
    setup = owner.settle()
    with contextlib.suppress(BrokenPipeError), contextlib.ExitStack() as closing:
        try:
            if "count" in setup:
                _serve(setup, closing)
            elif setup.get("shows"):
                _show(setup, closing)
            else:
                _probe(setup)
        except BaseException as error:
            owner.reply(describe(error, setup["credentials"]).encode(), failed=True)
