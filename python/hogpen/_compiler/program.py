"""The traced functions, rid of what has no effect, with their memory laid out."""

from __future__ import annotations

import collections
import dataclasses
import hashlib
from collections.abc import Iterable, Iterator, Sequence

from .errors import CompileError
from .ir import STACK, STATE, TABLE, Block, Instruction, Memory, Operand, Temp

# A GPU reserves the stack for a quarter of a million threads. Beyond this much, the largest
# temporary arrays are kept beside the state.
_LARGEST_STACK = 8 << 10
_LARGEST_STATE, _LARGEST_STATE_ON_GPU = 64 << 20, 1 << 20


@dataclasses.dataclass
class Function:
    """Its first three arguments are the state, the generator and the tables."""

    name: str
    arguments: list[Temp]
    entry: Block
    # Each comes after those that every path to it passes.
    blocks: list[Block] = dataclasses.field(default_factory=list)

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def memories(self) -> list[Memory]:
        operands = (each for line in self.instructions() for each in line.operands)
        return list(dict.fromkeys(each for each in operands if isinstance(each, Memory)))


def _reachable(entry: Block) -> list[Block]:
    found: dict[Block, None] = {}
    pending = [entry]
    while pending:
        if (block := pending.pop()) not in found:
            found[block] = None
            pending += reversed(block.targets)
    return list(found)


def _prune(function: Function) -> None:
    function.blocks = _reachable(function.entry)
    causes: dict[Operand, list[Instruction]] = collections.defaultdict(list)
    pending: list[Instruction] = []
    for line in function.instructions():
        base = line.operands[0]
        if line.result is not None:
            causes[line.result].append(line)
        elif isinstance(base, Memory) and base.region == STACK and base.lent is None:
            causes[base].append(line)
        else:
            pending.append(line)
    for block in function.blocks:
        pending += causes.pop(block.condition, ())
    live = set()
    while pending:
        live.add(line := pending.pop())
        for operand in line.operands:
            pending += causes.pop((isinstance(operand, Memory) and operand.lent) or operand, ())
    for block in function.blocks:
        block.instructions = [line for line in block.instructions if line in live]


def _spilled(function: Function) -> list[Memory]:
    own = [each for each in function.memories() if each.region == STACK and not each.lent]
    total = 0
    for memory in sorted(own, key=lambda each: each.bytes):
        if (total := total + memory.bytes) > _LARGEST_STACK:
            memory.region = STATE
    return [each for each in own if each.region == STATE]


def _lay_out(memories: Iterable[Memory], end: int = 0) -> int:
    for memory in sorted(memories, key=lambda each: (each.bytes > 64, -each.dtype.itemsize)):
        memory.offset = end + -end % memory.dtype.itemsize
        end = memory.offset + memory.bytes
    return end


class Program:
    def __init__(self, functions: list[Function], state: Sequence[Memory]) -> None:
        self.functions = functions
        for function in functions:
            _prune(function)
        used = [each for function in functions for each in function.memories() if not each.lent]
        self._regions: dict[str, list[Memory]] = {STACK: [], STATE: [], TABLE: []}
        for memory in dict.fromkeys((*state, *used)):
            self._regions[memory.region].append(memory)
        self.state_bytes = lasting = _lay_out(self._regions[STATE])
        for function in functions:
            spilled = _spilled(function)
            self.state_bytes = max(self.state_bytes, _lay_out(spilled, lasting))
            self._regions[STATE] += spilled
        if problem := self._excess(_LARGEST_STATE):
            raise CompileError(f"{problem}; use smaller arrays, or slices of a fixed length")
        self.tables = bytearray(_lay_out(self._regions[TABLE]))
        for table in self._regions[TABLE]:
            self.tables[table.offset : table.offset + table.bytes] = table.content.tobytes()
        guards = (line for each in functions for line in each.instructions() if line.op == "guard")
        self.faults: list[str] = list(dict.fromkeys(line.detail for line in guards))

    def _excess(self, limit: int) -> str | None:
        if (total := self.state_bytes) <= limit:
            return None
        largest = max(self._regions[STATE], key=lambda each: each.bytes)
        return (
            f"{largest.where} has an array of {largest.bytes >> 10} KiB, which brings each copy to "
            f"{total >> 10} KiB, and the most is {limit >> 10}"
        )

    def why_not_on_gpu(self) -> str | None:
        return self._excess(_LARGEST_STATE_ON_GPU)

    def digest(self) -> str:
        """Equal for programs that are the same."""
        numbers: dict[object, int] = {}

        def name(part: object) -> object:
            if not isinstance(part, (Temp, Block)):
                return part
            number = numbers.setdefault(part, len(numbers))
            if isinstance(part, Memory):
                return number, part.region, part.offset, part.bytes, name(part.lent)
            return (number,)

        lines: list[object] = [self.state_bytes]
        for function in self.functions:
            lines += [function.name, *map(name, function.arguments)]
            for block in function.blocks:
                for line in block.instructions:
                    lines += [line.op, str(line.detail), *map(name, (line.result, *line.operands))]
                lines += map(name, (block, block.condition, *block.targets))
        return hashlib.sha256(repr(lines).encode() + self.tables).hexdigest()
