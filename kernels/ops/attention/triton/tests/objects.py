"""What an AMD code object or an NVIDIA cubin holds."""

import re
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import triton

SHARED_BYTES = {
    "gfx90a": 64 << 10,
    "gfx942": 64 << 10,
    "gfx950": 160 << 10,
    "sm80": 163 << 10,
    "sm90": 227 << 10,
}
# The last byte of an ELF header's flags names an AMD chip.
_AMD_CHIPS = {0x3F: "gfx90a", 0x4C: "gfx942", 0x4F: "gfx950"}
_NVIDIAS_TOOLS = Path(triton.__file__).parent / "backends/nvidia/bin"


class Contents(NamedTuple):
    chip: str
    matrix_instructions: int
    wide_loads: int
    spilt: int
    atomics: int


def read(path):
    return _of_amd(path.read_bytes()) if path.suffix == ".hsaco" else _of_nvidia(path)


def _of_amd(elf):
    """Counts words by the encodings of AMD's CDNA manuals, as the wheel has no disassembler."""
    (table,), (count,) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<H", elf, 60)
    sections = [struct.unpack_from("<IIQQQQ", elf, table + 64 * n) for n in range(count)]
    ((start, size),) = (section[4:] for section in sections if section[2] & 4)
    words = np.frombuffer(elf, "<u4", size // 4, start)
    packed, memory, opcode = words >> 23 == 0b110100111, words >> 26 == 0b110111, words >> 18 & 127
    mfma = packed & (words >> 16 & 127 > 0x33) & ~np.isin(words >> 16 & 127, (0x58, 0x59))
    # global_load_dwordx4, and gfx950's that writes to shared memory.
    wide = memory & np.isin(opcode, (23, 125)) & (words >> 14 & 3 == 2)
    atomics = memory & (opcode >= 64) & (opcode < 112) & (words >> 14 & 3 == 2)
    # In MessagePack, a first byte of 0 is the number 0.
    spilt = elf.partition(b".vgpr_spill_count")[2][0]
    return Contents(
        _AMD_CHIPS[elf[48]], int(mfma.sum()), int(wide.sum()), spilt, int(atomics.sum())
    )


def _of_nvidia(path):
    def dump(flag):
        command = [_NVIDIAS_TOOLS / "cuobjdump", flag, path]
        return subprocess.check_output(command, env={"PATH": str(_NVIDIAS_TOOLS)}, text=True)

    code = dump("-sass")
    return Contents(
        "sm" + re.search(r"code for sm_(\d+)", code)[1],
        len(re.findall(r"\bHG?MMA\.", code)),
        len(re.findall(r"\bLDG(STS)?\.E[.\w]*\.128\b", code)),
        int(re.search(r"STACK:(\d+)", dump("-res-usage"))[1]),
        len(re.findall(r"\b(ATOMG?|REDG?)\.", code)),
    )
