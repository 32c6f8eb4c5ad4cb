"""Compiles a program for the host, and loads the result into this process for the check."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

from llvmlite import binding
from llvmlite import ir as llvm

from . import lowering
from .episode import RESET, STEP
from .program import Program

# Every machine then gives the same transitions, and may share a cache.
_PROCESSOR = "x86-64-v2"
# Calls `step` with each of `count` actions, or `reset` in place of a null one.
_REPLAY = """
define void @replay(ptr %reset, ptr %step, ptr %state, ptr %chance, ptr %tables, ptr %actions,
                    ptr %observation, ptr %mask, ptr %info, ptr %outcome, i64 %count) {
start:
  br label %next
next:
  %at = phi i64 [0, %start], [%after, %done]
  %place = getelementptr ptr, ptr %actions, i64 %at
  %action = load ptr, ptr %place
  %is_reset = icmp eq ptr %action, null
  br i1 %is_reset, label %resets, label %steps
resets:
  call i32 %reset(ptr %state, ptr %chance, ptr %tables, ptr %observation, ptr %mask)
  br label %done
steps:
  call i32 %step(ptr %state, ptr %chance, ptr %tables, ptr %action, ptr %observation, ptr %mask,
                 ptr %info, ptr %outcome)
  br label %done
done:
  %after = add i64 %at, 1
  %goes_on = icmp ult i64 %after, %count
  br i1 %goes_on, label %next, label %end
end:
  ret void
}
"""


def _machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_default_triple()
    return target.create_target_machine(cpu=_PROCESSOR, opt=2, reloc="pic", codemodel="small")


def compile_object(program: Program) -> bytes:
    """An ELF object that needs only the C library."""
    machine, module = _machine(), llvm.Module()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for function in program.functions:
        lowering.define(module, program, function, function.name, for_gpu=False)
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.slp_vectorization = True
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(parsed, passes)
    return bytes(machine.emit_object(parsed))


class Loaded:
    """`reset`, `step` and `replay` take addresses."""

    def __init__(self, code: bytes) -> None:
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(_REPLAY), _machine())
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.reset, self.step = self._function(RESET, 5), self._function(STEP, 8)
        self.replay = functools.partial(self._function("replay", 11), self.reset, self.step)

    def _function(self, name: str, count: int) -> Any:
        signature = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * count)
        return signature(self._engine.get_function_address(name))
