"""Reads the SASS of the library that ships."""

import functools
import os
import re
from pathlib import Path

import pytest

from kernels.tests import abi

from .support import run

LIBRARY = abi.built("libkernelworks_cuda.so")
# Each family, by a part of its kernels' symbols.
SYMBOLS = {
    "sm80_attention": "Sm80Attention",
    "sm80_gemm": "MmaMultistage",
    "sm80_simt": "SimtGemm",
    "sm80_skinny": "SkinnyGemm",
    "sm90_attention": "Sm90Attention",
    "sm90_gemm": "Sm90Tma",
}
SM80_CODE = ["sm_80", "sm_86", "sm_90", "sm_100"]


@functools.cache
def cuobjdump(*flags):
    tool = Path(os.environ["CUOBJDUMP"]).absolute()
    done = run(tool, *flags, LIBRARY, NVDISASM_PATH=str(tool.parent))
    assert done.returncode == 0, done.stderr
    return done.stdout


def of_family(functions, family):
    """One function for each of the family's kernels in the registry."""
    library = abi.Library(LIBRARY)
    names = library.kernels(abi.GEMM) + library.kernels(abi.ATTENTION)
    found = {symbol: value for symbol, value in functions if SYMBOLS[family] in symbol}
    assert len(found) == sum(name.startswith(family) for name in names) > 0
    return found


@functools.cache
def instructions_of(family):
    """Each kernel's in order, by architecture and symbol. Disassembling all four would be slow."""
    pattern, found = re.compile(r"/\*[0-9a-f]+\*/\s+(?:@\S+ )?([A-Z][^;]*?) ?;"), {}
    # To cuobjdump, sm_90 includes sm_90a, so one listing serves both.
    for arch in ["sm_80", "sm_90"] if family.startswith("sm80") else ["sm_90"]:
        listings = cuobjdump("-sass", f"-arch={arch}").split("Function : ")[1:]
        for symbol, text in of_family(
            (each.split(maxsplit=1) for each in listings), family
        ).items():
            found[arch, symbol] = pattern.findall(text)
    return found


def mnemonics(instructions):
    return {re.split(r"[. ]", instruction)[0] for instruction in instructions}


@pytest.mark.parametrize(
    ("family", "wanted"),
    [
        ("sm80_attention", "HMMA LDSM LDGSTS"),
        ("sm80_gemm", "HMMA LDSM LDGSTS"),
        ("sm80_skinny", "HMMA LDSM LDGSTS"),
        ("sm80_simt", "FFMA"),
        ("sm90_attention", "HGMMA UTMALDG USETMAXREG"),
        ("sm90_gemm", "HGMMA UTMALDG UTMASTG"),
    ],
)
def test_kernels_use_their_architectures_instructions(family, wanted):
    for instructions in instructions_of(family).values():
        assert set(wanted.split()) <= mnemonics(instructions)


@pytest.mark.parametrize("family", SYMBOLS)
def test_every_architecture_has_code_of_its_own_with_no_spills(family):
    sections = cuobjdump("-res-usage").split("arch = ")
    for arch in SM80_CODE if family.startswith("sm80") else ["sm_90a"]:
        text = "".join(section for section in sections if section.startswith(f"{arch}\n"))
        stacks = of_family(re.findall(r"Function (\S+):\s+REG:\d+ STACK:(\d+)", text), family)
        assert set(stacks.values()) == {"0"}, arch


def test_a_kernel_that_trades_registers_starts_with_those_that_it_trades():
    """56 + 2 * 224 is 3 * 168. With fewer, setmaxnreg would wait for good."""
    usage = re.findall(r"Function (\S+):\s+REG:(\d+)", cuobjdump("-res-usage"))
    assert set(of_family(usage, "sm90_attention").values()) == {"168"}


@pytest.mark.parametrize("family", ["sm90_attention", "sm90_gemm"])
def test_ptxas_did_not_serialise_wgmma(family):
    """Where it warns that it has, every product ends a group (gsb0), and is waited for."""
    for instructions in instructions_of(family).values():
        products = [text for text in instructions if text.startswith("HGMMA")]
        assert 4 * sum("gsb0" in text for text in products) <= len(products)


def test_the_softmax_overlaps_the_products_in_the_schedule_that_says_so():
    overlapping = 0
    for instructions in instructions_of("sm90_attention").values():
        _, _, after = "\n".join(instructions).partition("WARPGROUP.DEPBAR.LE gsb0, 0x1")
        # A thread's 64 weights come last, after their maxima.
        hidden = after.partition("WARPGROUP.DEPBAR.LE gsb0, 0x0")[0].partition("SHFL.BFLY")[2]
        overlapping += hidden.count("MUFU.EX2") >= 64
    assert overlapping == sum(
        "overlap" in name for name in abi.Library(LIBRARY).kernels(abi.ATTENTION)
    )


@pytest.mark.parametrize("family", ["sm80_attention", "sm80_skinny", "sm90_attention"])
def test_our_kernels_round_to_the_type_that_they_multiply(family):
    """The emulator replaces the inline PTX, so only here can a wrong type in it show."""
    for (_, symbol), instructions in instructions_of(family).items():
        typed = [text for text in instructions if text.startswith(("HMMA", "HGMMA", "F2FP"))]
        assert mnemonics(typed) == {"HGMMA" if family.startswith("sm90") else "HMMA", "F2FP"}
        assert {"BF16" in text for text in typed} == {f"{SYMBOLS[family]}ILi2E" in symbol}


def test_values_are_read_transposed_and_keys_are_not():
    for instructions in instructions_of("sm80_attention").values():
        assert {"LDSM.16.M88.4", "LDSM.16.MT88.4"} <= {text.split()[0] for text in instructions}
    for instructions in instructions_of("sm90_attention").values():
        for text in (text for text in instructions if text.startswith("HGMMA")):
            assert ("tnspB" in text) == bool(re.search(r"R\d+, R\d+, gdesc", text))
