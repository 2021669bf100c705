"""A CPU kernel: an algorithm, an instruction set, a cache tile and a register tile."""

from typing import NamedTuple


class InstructionSet(NamedTuple):
    lanes: int
    registers: int
    guard: str


INSTRUCTION_SETS = {
    "avx512": InstructionSet(16, 32, "defined(__x86_64__)"),
    "avx2": InstructionSet(8, 16, "defined(__x86_64__)"),
    "neon": InstructionSet(4, 32, "defined(__aarch64__)"),
    "portable": InstructionSet(4, 16, "1"),
}

PACKED = "cpu_gemm_packed"
STREAM = "cpu_gemm_stream"
DOT = "cpu_gemm_dot"
ATTENTION = "cpu_attention"


class CpuKernel(NamedTuple):
    """`cache` is M, N, K for a GEMM, and queries, keys for attention."""

    family: str
    isa: str
    cache: tuple[int, ...]
    rows: int
    columns: int

    @property
    def name(self) -> str:
        cache = "x".join(map(str, self.cache))
        return f"{self.family}_{self.isa}_{cache}_{self.rows}x{self.columns}"

    @property
    def vectors(self) -> int:
        """Accumulators in one row of the register tile. A dot tile has one for each column."""
        return self.columns // (1 if self.family == DOT else INSTRUCTION_SETS[self.isa].lanes)
