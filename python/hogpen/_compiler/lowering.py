"""Writes a traced function as LLVM's IR, with Numba's llvmlite, for the host or for a GPU."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir as llvm

from . import ir, meetings
from .ir import Block, Instruction, Memory, Operand, Temp
from .program import Function, Program

_BYTE, _CODE = llvm.IntType(8), llvm.IntType(32)
_TYPES = {
    ir.BOOL: llvm.IntType(1),
    ir.INT: llvm.IntType(64),
    ir.FLOAT32: llvm.FloatType(),
    ir.FLOAT64: llvm.DoubleType(),
    ir.POINTER: _BYTE.as_pointer(),
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OF_INTEGERS = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "divide": "sdiv",
    "remainder": "srem",
    "and": "and_",
    "or": "or_",
    "xor": "xor",
    "shift_left": "shl",
    "shift_right": "ashr",
    "shift_in_zeros": "lshr",
}
_OF_FLOATS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "divide": "fdiv"}


def _in_memory(dtype: np.dtype[Any]) -> Any:
    is_whole = dtype.kind in "biu"
    return llvm.IntType(8 * dtype.itemsize) if is_whole else _TYPES[ir.type_of(dtype)]


def _is_float(type_: str) -> bool:
    return type_ in (ir.FLOAT32, ir.FLOAT64)


class _Lowering:
    def __init__(self, program: Program, function: Function, target: Any, for_gpu: bool) -> None:
        self._program, self._target, self._for_gpu = program, target, for_gpu
        self._builder = llvm.IRBuilder(target.append_basic_block())
        self._values: dict[Temp, Any] = dict(zip(function.arguments, target.args, strict=True))
        self._blocks = {block: target.append_basic_block() for block in function.blocks}
        self._meetings = meetings.of_faults(function)
        self._fault = self._builder.alloca(_CODE)
        self._builder.store(_CODE(0), self._fault)
        self._return = target.append_basic_block()
        end = llvm.IRBuilder(self._return)
        end.ret(end.load(self._fault))
        # The way of a fault may pass by where these are made, so they are kept in memory.
        self._kept = {each: self._builder.alloca(_TYPES[each.type]) for each in self._shared()}
        for memory in function.memories():
            if memory.lent is None:
                self._values[memory] = self._place(memory)
        self._builder.branch(self._blocks[function.entry])

    def _shared(self) -> list[Temp]:
        """What a block before a meeting makes for other blocks."""
        makers = {line.result: block for block in self._meetings for line in block.instructions}
        uses = (
            (block, operand)
            for block in self._blocks
            for operands in ((block.condition,), *(line.operands for line in block.instructions))
            for operand in operands
            if isinstance(operand, Temp)
        )
        return list(dict.fromkeys(x for block, x in uses if makers.get(x, block) is not block))

    def _place(self, memory: Memory) -> Any:
        builder = self._builder
        if memory.region == ir.STACK:
            space = builder.alloca(llvm.ArrayType(_in_memory(memory.dtype), memory.count))
            return builder.bitcast(space, _TYPES[ir.POINTER])
        start = self._target.args[0 if memory.region == ir.STATE else 2]
        return builder.gep(start, [_TYPES[ir.INT](memory.offset)])

    def _value(self, operand: Operand, type_: str) -> Any:
        if isinstance(operand, Temp):
            operand = (isinstance(operand, Memory) and operand.lent) or operand
            kept = self._kept.get(operand)
            return self._values[operand] if kept is None else self._builder.load(kept)
        return _TYPES[type_](float(operand) if _is_float(type_) else int(operand))

    def _element(self, line: Instruction) -> Any:
        base, index = (
            self._value(line.operands[0], ir.POINTER),
            self._value(line.operands[1], ir.INT),
        )
        return self._builder.gep(
            self._builder.bitcast(base, _in_memory(line.detail).as_pointer()), [index]
        )

    def _access(self, line: Instruction) -> Any:
        builder, dtype, element = self._builder, line.detail, self._element(line)
        stored, held = _in_memory(dtype), _TYPES[ir.type_of(dtype)]
        if line.op == "address":
            return builder.bitcast(element, _TYPES[ir.POINTER])
        if line.op == "store":
            value = self._value(line.operands[2], ir.type_of(dtype))
            if stored != held:
                value = (builder.zext if dtype.kind == "b" else builder.trunc)(value, stored)
            return builder.store(value, element)
        value = builder.load(element)
        if dtype.kind == "b":
            return builder.icmp_unsigned("!=", value, _BYTE(0))
        return (
            value
            if stored == held
            else (builder.sext if dtype.kind == "i" else builder.zext)(value, held)
        )

    def _leave_unless(self, condition: Any, code: Any, block: Block) -> None:
        leave, after = self._target.append_basic_block(), self._target.append_basic_block()
        self._builder.cbranch(condition, after, leave).set_weights([1 << 20, 1])
        self._builder.position_at_end(leave)
        self._builder.store(code, self._fault)
        meeting = self._meetings.get(block)
        self._builder.branch(self._return if meeting is None else self._blocks[meeting])
        self._builder.position_at_end(after)

    def _pass_fault_on(self, block: Block) -> None:
        code = self._builder.load(self._fault)
        if self._for_gpu:
            # Keeps the optimizer from seeing the shorter way.
            code = self._builder.asm(llvm.FunctionType(_CODE, [_CODE]), "", "=r,0", [code], False)
        self._leave_unless(self._builder.icmp_signed("==", code, _CODE(0)), code, block)

    def _convert(self, value: Any, source: str, target: str) -> Any:
        if not _is_float(target):
            name = "fptosi" if _is_float(source) else "zext"
        elif _is_float(source):
            name = "fpext" if target == ir.FLOAT64 else "fptrunc"
        else:
            name = "uitofp" if source == ir.BOOL else "sitofp"
        return getattr(self._builder, name)(value, _TYPES[target])

    def _math(self, name: str, type_: str, arguments: list[Any]) -> Any:
        module = self._target.module
        name = ("__nv_" if self._for_gpu else "") + name + ("f" if type_ == ir.FLOAT32 else "")
        if name not in module.globals:
            signature = llvm.FunctionType(_TYPES[type_], [_TYPES[type_]] * len(arguments))
            declared = llvm.Function(module, signature, name)
            # Nothing reads errno.
            for attribute in ("readnone", "nounwind"):
                declared.attributes.add(attribute)
        return self._builder.call(module.globals[name], arguments)

    def _compute(self, line: Instruction) -> Any:
        builder, op, type_ = self._builder, line.op, line.detail
        if op in ("load", "store", "address"):
            return self._access(line)
        if op == "select":
            arms = (self._value(each, type_) for each in line.operands[1:])
            return builder.select(self._value(line.operands[0], ir.BOOL), *arms)
        values = [self._value(each, type_) for each in line.operands]
        family, _, name = op.partition(".")
        if family == "math":
            return self._math(name, type_, values)
        if family == "overflows":
            return builder.extract_value(getattr(builder, f"s{name}_with_overflow")(*values), 1)
        if op == "convert" and line.result:
            return self._convert(values[0], type_, line.result.type)
        if op == "distance":
            return builder.sub(*(builder.ptrtoint(each, _TYPES[ir.INT]) for each in values))
        if op in _COMPARISONS and _is_float(type_):
            compare = builder.fcmp_unordered if op == "ne" else builder.fcmp_ordered
            return compare(_COMPARISONS[op], *values)
        if op in _COMPARISONS:
            return builder.icmp_signed(_COMPARISONS[op], *values)
        if op == "same":
            return values[0]
        return getattr(builder, (_OF_FLOATS if _is_float(type_) else _OF_INTEGERS)[op])(*values)

    def _write(self, line: Instruction, block: Block) -> None:
        if line.op == "guard":
            code = _CODE(self._program.faults.index(line.detail) + 1)
            self._leave_unless(self._value(line.operands[0], ir.BOOL), code, block)
            return
        result = self._compute(line)
        if line.result in self._kept:
            self._builder.store(result, self._kept[line.result])
        elif line.result is not None:
            self._values[line.result] = result

    def run(self) -> None:
        builder = self._builder
        passed: set[Block] = set()  # By a fault.
        for block in self._blocks:
            may_fault = any(line.op == "guard" for line in block.instructions)
            way = self._meetings.get(block) if may_fault else None
            while way is not None and way not in passed:
                passed.add(way)
                way = self._meetings.get(way)
        for block, own in self._blocks.items():
            builder.position_at_end(own)
            if block in passed:
                self._pass_fault_on(block)
            for line in block.instructions:
                self._write(line, block)
            targets = [self._blocks[each] for each in block.targets]
            if len(targets) == 2:
                builder.cbranch(self._value(block.condition, ir.BOOL), *targets)
            elif targets:
                builder.branch(targets[0])
            else:
                builder.ret(_CODE(0))


def define(module: Any, program: Program, function: Function, name: str, for_gpu: bool) -> Any:
    signature = llvm.FunctionType(_CODE, [_TYPES[ir.POINTER]] * len(function.arguments))
    target = llvm.Function(module, signature, name)
    for argument in target.args:
        argument.add_attribute("noalias")
    _Lowering(program, function, target, for_gpu).run()
    return target
