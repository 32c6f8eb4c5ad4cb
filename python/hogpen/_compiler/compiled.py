"""One class on its way through the compiler. It does, and imports, only what the cache lacks."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import cache
from .fingerprint import Fingerprint
from .interface import Interface

if TYPE_CHECKING:
    from .comparison import Comparison
    from .episode import Traced
    from .states import Screen

# Of a class whose copies differ.
_COPIES = 16


class Compiled:
    """Its methods raise CompileError. `make` gives a new environment, with its wrappers."""

    def __init__(self, make: Callable[[], Any], interface: Interface) -> None:
        self._make, self._interface = make, interface
        self._envs = [make(), make()]

    @functools.cached_property
    def traced(self) -> Traced:
        from . import episode

        traced = episode.trace(self._envs, self._interface)
        if traced.copies == 1:
            return traced
        self._envs += [self._make() for _ in range(_COPIES - len(self._envs))]
        return episode.trace(self._envs, self._interface)

    def check(self) -> Comparison:
        """Compiles it for the host. It uses up the environment, and so is called once."""
        from . import comparison, host

        code = host.compile_object(self.traced.program)
        both = comparison.Comparison(self._envs[0], self._interface, self.traced, code)
        both.run()
        return both

    def screen(self, make: Callable[[], Any]) -> Screen:
        from .states import Screen

        return Screen(self.traced, make())

    def _for_gpu(self, folder: Path) -> dict[str, Any]:
        program = self.traced.program
        if problem := program.why_not_on_gpu():
            return {"host_only": problem}
        if importlib.util.find_spec("numba_cuda") is None:
            return {"host_only": "this Python lacks numba-cuda; pip install 'hogpen[cuda]'"}
        from . import device

        files = [folder / "device.ltoir", folder / "device2.ltoir"]
        try:
            cache.keep_code(files, lambda: device.compile_ltoir(program))
        except Exception as error:  # Numba's and NVVM's have no base of their own.
            return {"host_only": f"numba-cuda fails: {str(error).strip():.300}", "may_pass": True}
        return {"device": list(map(str, files))}

    def _build(self, for_gpu: bool) -> dict[str, Any]:
        program = self.traced.program
        folder = cache.folder_for(program.digest())
        cache.keep_code([folder / "host.o"], lambda: [self.check().code])
        return {
            "version": 1,
            "host": str(folder / "host.o"),
            "device": None,
            "host_only": None,
            "state": str(cache.keep_data(bytes(program.state_bytes))),
            "constants": str(cache.keep_data(program.tables)),
            "info": self.traced.info.names(),
            "faults": program.faults,
            "notes": self.traced.notes,
        } | (self._for_gpu(folder) if for_gpu else {})

    def files(self, for_gpu: bool) -> dict[str, Any]:
        """As envs/gym/compiled_class.cc reads them, and "notes" for the user."""
        spaces = self._interface.observations, self._interface.action_tree
        whole = Fingerprint(self._envs, repr((spaces, self._interface.mask_places, for_gpu)))
        found = cache.recall(whole.digest) if whole.digest else None
        if found is None:
            found = self._build(for_gpu)
            is_lasting = not found.pop("may_pass", False) and whole.covers(self.traced.packages)
            if whole.digest and is_lasting:
                files = [
                    found["host"],
                    found["state"],
                    found["constants"],
                    *(found["device"] or ()),
                ]
                cache.remember(whole.digest, found, files)
        llvmlite = importlib.util.find_spec("llvmlite")
        assert llvmlite is not None and llvmlite.origin is not None
        return found | {"linker": str(Path(llvmlite.origin).parent / "binding/libllvmlite.so")}
