"""Run by test_registration.py in a Python that has PyTorch, on the two built libraries."""

import sys

import torch
import torch.fx.experimental.symbolic_shapes


def refuses(call, words):
    try:
        call()
    except RuntimeError as error:
        return words in str(error)
    return False


def meta(*size, dtype=torch.float16):
    return torch.empty(size, dtype=dtype, device="meta")


def facts(tensor):
    return tensor.device.type, tuple(tensor.shape), tensor.dtype


torch.ops.load_library(sys.argv[1])
ops = torch.ops.mine

assert facts(ops.halve(meta(2, 3), meta(3, dtype=torch.float32))) == ("meta", (2, 3), torch.float32)
x, out = meta(2, 3), meta(0)
assert ops.halve_(x, x) is x
assert ops.halve(x, x, out=out) is out
assert out.shape == (2, 3)
assert refuses(lambda: ops.halve(x, x, out=meta(0, dtype=torch.int8)), "dtype")
assert list(map(facts, ops.top([x, x, x], count=5))) == [
    ("meta", (6, 5), torch.float16),
    ("meta", (), torch.int64),
]
assert torch.Tag.nondeterministic_seeded in ops.top.default.tags
assert ops.top.default._schema.arguments[-1].default_value == "a\\b"
assert facts(ops.ramp(4, torch.device("meta"))) == ("meta", (4,), torch.float32)
assert refuses(lambda: ops.by_hand(x, x), "Meta")

# One trace must serve every number of rows.
mode = torch._subclasses.FakeTensorMode(shape_env=torch.fx.experimental.symbolic_shapes.ShapeEnv())
x, weight = mode.from_tensor(torch.empty(5, 7)), mode.from_tensor(torch.empty(7, 12))
with mode:
    rows, columns = ops.project(ops.halve(x, x), weight, 1).shape
    assert (str(rows), columns.node.hint) == (str(x.shape[0]), 7)
    assert not mode.shape_env.guards

# The NPU's kernels, reached with CPU tensors.
torch.ops.load_library(sys.argv[2])
npu = torch.DispatchKeySet(torch.DispatchKey.PrivateUse1)
x, out = torch.zeros(2, 3), torch.zeros(0)
assert ops.halve.default.redispatch(npu, x, torch.tensor(2.0)).tolist() == [[10] * 3] * 2
assert ops.halve.out.redispatch(npu, x, x, out=out) is out
assert out.tolist() == [[10] * 3] * 2
assert refuses(lambda: ops.halve.out.redispatch(npu, x, x, out=out.int()), "dtype")
assert refuses(lambda: ops.project.default.redispatch(npu, x, meta(3, 4)), "same device")
assert ops.by_hand.default.redispatch(npu, x, meta(1)) == 6
assert ops.ramp(2).tolist() == [9, 9]
print("all passed")
