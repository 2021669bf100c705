"""What CATLASS's headers assert about an instance."""

from collections.abc import Callable, Mapping

from ....common.grouping import grouped
from ...model import Rule, budget
from .kernel import AscendKernel
from .vocabulary import ACCUMULATOR_BYTES, ALIGNMENT_BYTES, ARCHS, BYTES, EVENTS, Policy, Recipe

_FLOATS = ("fp16", "bf16", "fp32")
_FLOAT_OUTPUTS = dict.fromkeys(_FLOATS, _FLOATS)

# By kind of family: the output types that each input type may have.
_OUTPUTS: dict[str, Mapping[str, tuple[str, ...]]] = {
    "quant": {"int8": ("fp16", "bf16")},
    "gelu": _FLOAT_OUTPUTS,
    "tla": {**_FLOAT_OUTPUTS, "int8": ("int32", "fp16", "bf16")},
}
_PLAIN_OUTPUTS = {**_FLOAT_OUTPUTS, "int8": ("int32",)}

# By memory: what must fit it, and how many bytes that is.
_BUDGETS: dict[str, tuple[str, Callable[[AscendKernel], int]]] = {
    "l1": (
        "all stages of the A and B tiles fit L1",
        lambda k: (k.m * BYTES[k.dtypes[0]] + k.n * BYTES[k.dtypes[1]]) * k.k * k.stages.l1,
    ),
    "l0a": (
        "all {} of M x L0.K fit L0A",
        lambda k: k.l0_m * k.l0_k * BYTES[k.dtypes[0]] * k.stages.l0a,
    ),
    "l0b": (
        "all {} of N x L0.K fit L0B",
        lambda k: k.l0_n * k.l0_k * BYTES[k.dtypes[1]] * k.stages.l0b,
    ),
    "l0c": ("M x N accumulators fit L0C", lambda k: k.m * k.n * ACCUMULATOR_BYTES * k.stages.l0c),
    "ub": (
        "half a tile of the epilogue's input, scratch and output fits UB",
        lambda k: k.l0_m * k.l0_n // 2 * (2 * ACCUMULATOR_BYTES + BYTES[k.dtypes[2]]),
    ),
}


def _aligned(kernel: AscendKernel) -> bool:
    a, b = BYTES[kernel.dtypes[0]], BYTES[kernel.dtypes[1]]
    narrowest = a if a < b else b
    sides = (kernel.m | kernel.l0_m) * a | (kernel.n | kernel.l0_n) * b
    # Sizes and the alignment are powers of two, so one test of the low bits covers every side.
    return not (sides | (kernel.k | kernel.l0_k) * narrowest) % ALIGNMENT_BYTES


def _dtype_rule(recipe: Recipe) -> Rule[AscendKernel]:
    outputs = _OUTPUTS.get(recipe.kind, _PLAIN_OUTPUTS)
    allowed = {(given, given, output) for given in outputs for output in outputs[given]}
    inputs_by_outputs = grouped(outputs, outputs.__getitem__)
    text = "; ".join(f"{'|'.join(i)} in, {'|'.join(o)} out" for o, i in inputs_by_outputs.items())
    return Rule("dtype", f"A and B have one dtype: {text}", lambda k: k.dtypes in allowed)


def _layout_rule(recipe: Recipe) -> Rule[AscendKernel]:
    layouts = ("RowMajor", "ColumnMajor", "zN", "nZ")
    listed = ", ".join(layouts)
    if recipe.kind == "tla":
        statement, allowed = "A and B are RowMajor", {("RowMajor", "RowMajor")}
    elif recipe.kind == "optimized":
        statement, allowed = f"A and B have one layout, of {listed}", {(x, x) for x in layouts}
    else:
        statement = f"A and B are each one of {listed}"
        allowed = {(a, b) for a in layouts for b in layouts}
    return Rule("layout_ab", statement, lambda k: k.layouts[:2] in allowed)


def _stages_rule(policy: Policy) -> Rule[AscendKernel]:
    if not policy.takes_stages:
        return Rule("stages", "this family's stages are fixed", lambda k: k.stages == policy.stages)
    l1 = range(policy.least_l1_stages, EVENTS // 2 + 1)
    return Rule(
        "stages",
        f"L1 has {l1[0]} to {l1[-1]} stages; L0A with L0B, and L0C, have at most {EVENTS}",
        lambda k: k.stages.l1 in l1 and k.stages.l0a + k.stages.l0b <= EVENTS >= k.stages.l0c,
    )


def rules_for(recipe: Recipe) -> tuple[Rule[AscendKernel], ...]:
    stages = "'stages' (a key of the space)" if recipe.policy.takes_stages else "stages"
    budgets = (
        budget(memory, says.format(stages), needs, getattr(ARCHS[recipe.arch], memory))
        for memory, (says, needs) in _BUDGETS.items()
        if memory != "ub" or recipe.kind == "gelu"
    )
    return (
        Rule("mn_equal", "L0.M = L1.M and L0.N = L1.N", lambda k: k.m == k.l0_m and k.n == k.l0_n),
        Rule("k_order", "L0.K <= L1.K", lambda k: k.l0_k <= k.k),
        *budgets,
        Rule("align", f"every side of a tile is a multiple of {ALIGNMENT_BYTES} bytes", _aligned),
        _dtype_rule(recipe),
        Rule("layout_c", "the output is RowMajor", lambda k: k.layouts[2] == "RowMajor"),
        _layout_rule(recipe),
        _stages_rule(recipe.policy),
    )
