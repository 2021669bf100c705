"""The generator's rules against the compiler's verdicts.

KERNELS is `limits`, or a regular expression for the names to compile.
"""

import itertools
import os
import re
from concurrent.futures import ThreadPoolExecutor

from kernels.ops.attention.triton import compiler
from kernels.ops.attention.triton.tests.memories import capacity, planned
from kernels.ops.attention.triton.tests.names import COMPILER, broken_rules, build, instance_of
from kernels.triton import hivm
from tools.catlass.catalog import catalog

CANDIDATES = [
    f"{arch}_attention_{dtype}_d{size}_{queries}x{keys}_buffers{buffers}"
    for arch in compiler.CHIPS
    for dtype, size, queries, keys, buffers in itertools.product(
        ("fp16", "bf16"), *[[2**power for power in range(3, 11)]] * 3, (1, 2)
    )
]
SPACE = [name for name in CANDIDATES if not broken_rules(name) & {"head_size", "tile", "buffers"}]


def at_the_limits():
    """For each memory, the A2 tiles that come nearest to the limit from either side."""
    kernels = [catalog().parse_name(n) for n in SPACE if re.search("910b.*fp16.*buffers2", n)]
    for rule in catalog().family_of(kernels[0]).rules:
        if rule.needs:
            yield max(filter(rule.holds, kernels), key=rule.needs).name
            yield min(itertools.filterfalse(rule.holds, kernels), key=rule.needs).name


def verdict(instance, linalg):
    """As the ids of rules."""
    try:
        module = hivm.plan(linalg, COMPILER, compiler.chip_of(instance), instance.buffers == 2)
    except hivm.CompileError as error:
        return {memory.lower() for memory in error.overflows} or {str(error)}
    assert all(planned(module, x) <= capacity(module, x) for x in hivm.MEMORIES.values())
    return set() if module.is_double_buffered == (instance.buffers == 2) else {"double_buffering"}


def test_rules_and_compiler_agree():
    wanted = os.environ["KERNELS"]
    names = at_the_limits() if wanted == "limits" else filter(re.compile(wanted).search, SPACE)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        instances = map(instance_of, dict.fromkeys(names))
        jobs = {each.name: pool.submit(verdict, each, compiler.lower(each)) for each in instances}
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
