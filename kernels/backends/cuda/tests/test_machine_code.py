"""Reads the SASS of the library that ships."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from kernels.tests import abi

from .support import run

LIBRARY = abi.built("libkernelworks_cuda.so")
# Each family, by a part of its kernels' symbols.
SYMBOLS = {"sm80_attention": "AttentionTile", "sm80_gemm": "MmaMultistage", "sm90_gemm": "Sm90Tma"}


@pytest.fixture(scope="module")
def functions():
    """The opcodes of each function, by architecture and symbol."""
    tool = Path(os.environ["CUOBJDUMP"]).absolute()
    done = run(tool, "-sass", LIBRARY, NVDISASM_PATH=str(tool.parent))
    assert done.returncode == 0, done.stderr
    found, arch, opcodes = {}, None, None
    for line in done.stdout.splitlines():
        if match := re.match(r"\s+/\*[0-9a-f]+\*/\s+(?:@\S+ )?([A-Z][\w.]*)", line):
            opcodes[match[1]] += 1
        elif "code for " in line:
            arch = line.split()[-1]
        elif "Function :" in line:
            opcodes = found[arch, line.split()[-1]] = Counter()
    return found


def kernels_of(functions, family, arch):
    """One function for each of the family's kernels in the registry."""
    library = abi.Library(LIBRARY)
    names = library.kernels(abi.GEMM) + library.kernels(abi.ATTENTION)
    found = [
        ops for (a, symbol), ops in functions.items() if a == arch and SYMBOLS[family] in symbol
    ]
    assert len(found) == sum(name.startswith(family) for name in names) > 0
    return found


def mnemonics(opcodes):
    return {opcode.split(".")[0] for opcode in opcodes}


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
@pytest.mark.parametrize("family", ["sm80_gemm", "sm80_attention"])
def test_sm80_kernels_use_tensor_cores_and_asynchronous_copies(functions, family, arch):
    for opcodes in kernels_of(functions, family, arch):
        assert {"HMMA", "LDSM", "LDGSTS"} <= mnemonics(opcodes)


def test_sm90_gemms_use_wgmma_and_tma(functions):
    for opcodes in kernels_of(functions, "sm90_gemm", "sm_90a"):
        assert {"HGMMA", "UTMALDG", "UTMASTG"} <= mnemonics(opcodes)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_attention_does_not_spill(functions, arch):
    for opcodes in kernels_of(functions, "sm80_attention", arch):
        assert not {"STL", "LDL"} & mnemonics(opcodes)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_attention_rounds_its_weights_to_the_type_that_it_multiplies(functions, arch):
    """The emulator replaces the inline PTX, so only here can a wrong type in it show."""
    for opcodes in kernels_of(functions, "sm80_attention", arch):
        typed = [opcode for opcode in opcodes if opcode.startswith(("HMMA", "F2FP"))]
        assert mnemonics(typed) == {"HMMA", "F2FP"}
        assert len({"BF16" in opcode for opcode in typed}) == 1
        assert {"LDSM.16.M88.4", "LDSM.16.MT88.4"} <= opcodes.keys()
