"""Compiles a Gymnasium class for `@hogpen.compiled`. The worker in envs/gym/worker calls it.

episode.py traces `reset` and `step` into typed code (ir.py), with tracing/ for values and control
flow, python/ for the language and library/ for NumPy and the like. lowering.py hands that to LLVM,
for host.py and device.py. comparison.py holds the result to the class in Python.
"""

from .compiled import Compiled
from .errors import CompileError
from .interface import Interface

__all__ = ["CompileError", "Compiled", "Interface"]
