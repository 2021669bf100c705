"""The table of instruction sets. The build loads it, and the generator reads it as a literal.

cpu        the architecture, or "" for any
vectors    the section of simd.h that it uses, with its lanes of fp32 and its registers
features   what the machine must have; each is a probe in machine.cc, and defines KW_HAS_<name>
flags      for this set's sources alone, never for a whole library
operands   the types whose tile steps (steps.h) it offers; the first is for families with no choice
"""

INSTRUCTION_SETS = {
    "avx512": {
        "cpu": "x86_64",
        "vectors": ["AVX512", 16, 32],
        "features": ["avx2", "avx512f"],
        "flags": ["-mavx512f", "-mfma", "-mf16c"],
        "operands": ["fp32", "fp16", "bf16"],
    },
    "avx512_bf16": {
        "cpu": "x86_64",
        "vectors": ["AVX512", 16, 32],
        "features": ["avx2", "avx512f", "avx512bw", "avx512bf16"],
        "flags": ["-mavx512f", "-mfma", "-mf16c", "-mavx512bw", "-mavx512bf16"],
        "operands": ["bf16"],
    },
    "avx512_vnni": {
        "cpu": "x86_64",
        "vectors": ["AVX512", 16, 32],
        "features": ["avx2", "avx512f", "avx512bw", "avx512vnni"],
        "flags": ["-mavx512f", "-mfma", "-mf16c", "-mavx512bw", "-mavx512vnni"],
        "operands": ["int8"],
    },
    "avx2": {
        "cpu": "x86_64",
        "vectors": ["AVX2", 8, 16],
        "features": ["avx2"],
        "flags": ["-mavx2", "-mfma", "-mf16c"],
        "operands": ["fp32", "fp16", "bf16", "int8"],
    },
    "neon": {
        "cpu": "aarch64",
        "vectors": ["NEON", 4, 32],
        "features": ["asimd"],
        "flags": [],
        "operands": ["fp32", "fp16", "bf16"],
    },
    "neon_bf16": {
        "cpu": "aarch64",
        "vectors": ["NEON", 4, 32],
        "features": ["asimd", "bf16"],
        "flags": ["-march=armv8.2-a+bf16"],
        "operands": ["bf16"],
    },
    "neon_dot": {
        "cpu": "aarch64",
        "vectors": ["NEON", 4, 32],
        "features": ["asimd", "asimddp"],
        "flags": ["-march=armv8.2-a+dotprod"],
        "operands": ["int8"],
    },
    "portable": {
        "cpu": "",
        "vectors": ["PORTABLE", 4, 16],
        "features": [],
        "flags": [],
        "operands": ["fp32", "fp16", "bf16", "int8"],
    },
}
