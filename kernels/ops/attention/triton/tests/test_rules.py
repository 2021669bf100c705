"""The generator's rules against the compiler's verdicts.

KERNELS is `limits`, or a regular expression for the names to compile.
"""

import itertools
import os
import re
from concurrent.futures import ThreadPoolExecutor

from kernels.ops.attention.triton.tests.memories import capacity, planned
from kernels.ops.attention.triton.tests.names import COMPILER, broken_rules, build, described
from kernels.triton import compiler, hivm
from tools.catlass.catalog import catalog

CANDIDATES = [
    f"{family}_{dtype}_d{size}_{queries}x{keys}_buffers{buffers}"
    for family in catalog().families
    if family.startswith("triton9")
    for dtype, size, queries, keys, buffers in itertools.product(
        ("fp16", "bf16"), *[[2**power for power in range(3, 11)]] * 3, (1, 2)
    )
]
SPACE = [name for name in CANDIDATES if not broken_rules(name) & {"head_size", "tile", "buffers"}]


def at_the_limits():
    """For each memory, the A2 tiles that come nearest to the limit from either side."""
    kernels = [
        catalog().parse_name(n) for n in SPACE if re.search("910b_attention_fp16.*buffers2", n)
    ]
    for rule in catalog().family_of(kernels[0]).rules:
        if rule.needs:
            yield max(filter(rule.holds, kernels), key=rule.needs).name
            yield min(itertools.filterfalse(rule.holds, kernels), key=rule.needs).name


def lowered(name, kind):
    for function in compiler.functions_of(described(name), kind):
        chip = hivm.CHIPS[function.chip]
        linalg = hivm.lower(function.source, function.types, function.constants, chip)
        yield linalg, COMPILER, chip, function.settings["multibuffer"]


def verdict(functions):
    """As the ids of rules."""
    for *arguments, doubles in functions:
        try:
            module = hivm.plan(*arguments, doubles)
        except hivm.CompileError as error:
            return {memory.lower() for memory in error.overflows} or {str(error)}
        assert all(planned(module, x) <= capacity(module, x) for x in hivm.MEMORIES.values())
        if module.multiplies and module.is_double_buffered != doubles:
            return {"double_buffering"}
    return set()


def test_rules_and_compiler_agree():
    wanted = os.environ["KERNELS"]
    names = at_the_limits() if wanted == "limits" else filter(re.compile(wanted).search, SPACE)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {
            name: pool.submit(verdict, [*lowered(name, "functions"), *lowered(name, "helpers")])
            for name in dict.fromkeys(names)
        }
        assert jobs
        disagreements = {}
        for name, job in jobs.items():
            found, foreseen = job.result(), broken_rules(name)
            print(name, sorted(found), sorted(foreseen), flush=True)
            # The compiler stops at the first memory of each core that overflows.
            overflows = foreseen - {"double_buffering"}
            if not (found and found <= overflows if overflows else found == foreseen):
                disagreements[name] = found, foreseen
    assert not disagreements


def test_a_tile_that_loses_its_double_buffering(invoke):
    name = "triton910b_attention_fp16_d256_16x512_buffers2"
    assert "only with single buffers" in build(invoke, name)
    assert broken_rules(name) == {"double_buffering"}
