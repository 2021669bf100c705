"""How much of each memory a planned module uses."""

import math
import re

from kernels.triton.hivm import MEMORIES

_BUFFER = re.compile(
    r"pointer_cast\((%\w+)\)[^\n]* : memref<((?:\d+x)+)[a-z]+(\d+),[^\n]*address_space<(\w+)>>"
)


def capacity(module, memory):
    return int(re.findall(rf'"{memory}_SIZE", (\d+)', module.text)[0]) // 8


def planned(module, memory):
    """The byte at which its last buffer ends."""
    ends = [0]
    for function in module.text.split("func.func"):
        found = re.findall(r"(%\w+) = (?:arith\.constant |llvm\.mlir\.constant\()(\d+)", function)
        constants = dict(found)
        for address, shape, bits, space in _BUFFER.findall(function):
            if MEMORIES.get(space) == memory:
                elements = math.prod(map(int, shape.split("x")[:-1]))
                ends.append(int(constants[address]) + math.ceil(elements * int(bits) / 8))
    return max(ends)
