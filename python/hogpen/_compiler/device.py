"""Compiles a program's functions to LTO IR with numba-cuda, which needs no GPU for that."""

from __future__ import annotations

import importlib
import warnings
from typing import Any

import numpy as np

from . import lowering
from .program import Function, Program

_OLDEST_GPU = (8, 0)


def _as_python(program: Program, function: Function) -> Any:
    """Numba's front end is passed over, as the function has its types already."""
    from numba import types
    from numba.cuda.extending import intrinsic

    def typed(context: Any, pointers: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            name = f"{function.name}_body"
            body = lowering.define(builder.module, program, function, name, for_gpu=True)
            body.linkage = "internal"
            body.attributes.add("alwaysinline")
            parts = [builder.extract_value(arguments[0], at) for at in range(len(pointers))]
            return builder.call(body, parts)

        return types.int32(pointers), generate

    body: Any = intrinsic(typed)

    def reset(state: Any, chance: Any, tables: Any, observation: Any, mask: Any) -> Any:
        return body((state, chance, tables, observation, mask))

    def step(
        state: Any,
        chance: Any,
        tables: Any,
        action: Any,
        observation: Any,
        mask: Any,
        info: Any,
        outcome: Any,
    ) -> Any:
        return body((state, chance, tables, action, observation, mask, info, outcome))

    return reset if len(function.arguments) == 5 else step


def compile_ltoir(program: Program) -> list[bytes]:
    # numba-cuda 0.30 names this alias, which NumPy 2.5 has dropped.
    vars(np).setdefault("row_stack", np.vstack)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cuda, types = map(importlib.import_module, ("numba.cuda", "numba.types"))

        return [
            cuda.compile(
                _as_python(program, function),
                types.int32(*[types.CPointer(types.uint8)] * len(function.arguments)),
                device=True,
                abi="c",
                abi_info={"abi_name": function.name},
                cc=_OLDEST_GPU,
                output="ltoir",
                forceinline=True,
            )[0]
            for function in program.functions
        ]
