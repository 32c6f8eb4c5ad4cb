"""Where the paths of a function meet again after a branch.

The threads of a GPU's warp step their environments together. Threads that a branch has parted wait
for each other at the first block that all of its paths pass. A fault that returned at once would
make that the function's end, and each thread would go on alone. So a fault leaves by way of the
meetings around it.
"""

from __future__ import annotations

import collections

from .ir import Block, Instruction
from .program import Function


def _always_faults(line: Instruction) -> bool:
    return line.op == "guard" and line.operands[0] is False


def _post_dominators(blocks: list[Block]) -> tuple[dict[Block, Block], dict[Block, int]]:
    """Of the blocks that can reach a return: the next that all their paths pass, and their ranks.

    That next block has a higher rank. Cooper, Harvey and Kennedy (2001), "A simple, fast dominance
    algorithm".
    """
    end = Block()
    sources = collections.defaultdict(list)
    for block in blocks:
        if not any(map(_always_faults, block.instructions)):
            for target in block.targets or (end,):
                sources[target].append(block)
    ranks: dict[Block, int] = {}
    seen, path = {end}, [(end, iter(sources[end]))]
    while path:
        if (source := next(path[-1][1], None)) is None:
            ranks[path.pop()[0]] = len(ranks)
        elif source not in seen:
            seen.add(source)
            path.append((source, iter(sources[source])))
    after, changed = {end: end}, True
    while changed:
        changed = False
        for block in list(ranks)[-2::-1]:
            found, *others = (each for each in block.targets or (end,) if each in after)
            for other in others:
                while found is not other:
                    lower, other = sorted((found, other), key=ranks.__getitem__)
                    found = after[lower]
            changed |= after.get(block) is not found
            after[block] = found
    return {block: meeting for block, meeting in after.items() if meeting is not end}, ranks


def of_faults(function: Function) -> dict[Block, Block]:
    """For each block that lies between a branch and its meeting, the innermost such meeting."""
    after, ranks = _post_dominators(function.blocks)
    forks = [
        block
        for block in after
        if not block.same_for_all and sum(each in ranks for each in block.targets) > 1
    ]
    meetings: dict[Block, Block] = {}
    for fork in sorted(forks, key=lambda each: ranks[after[each]]):
        seen, pending = {after[fork]}, list(fork.targets)
        while pending:
            if (block := pending.pop()) not in seen:
                seen.add(block)
                meetings.setdefault(block, after[fork])
                pending += block.targets
    return meetings
