"""Stands in for torch_npu: a PyTorch device named npu, on which Triton's interpreter runs kernels.

Its functions have the names and parameters of torch_npu 2.13.0. Its tensors keep their values on
the host, and PyTorch dispatches on them as it does on a device's.
"""

from kernels.ops.attention.triton.tests import interpreter  # noqa: F401

# isort: split

import contextlib
import time
from types import SimpleNamespace

import torch
from torch.utils import backend_registration
from torch.utils._pytree import tree_leaves, tree_map_only

from tools.ops.tests.stand_in_cuda import NPU, relabel

__version__ = "2.13.0+stand-in"

ND, FRACTAL_NZ = 2, 29
aten = torch.ops.aten
# The names of the operators that made the host wait for the device.
waits = []


class Event:
    def __init__(self, enable_timing=False, blocking=False, interprocess=False):
        assert enable_timing

    def record(self, stream=None):
        self.seconds = time.perf_counter()

    def synchronize(self):
        pass

    def elapsed_time(self, end_event):
        return (end_event.seconds - self.seconds) * 1e3


class _Npu(backend_registration._DummyBackendModule):
    Event = Event

    def device(self, device):
        return contextlib.nullcontext()

    name = "Ascend910B2 (Triton's interpreter)"

    def current_stream(self):
        return SimpleNamespace(npu_stream=0)

    def is_current_stream_capturing(self):
        return False

    def get_device_properties(self, device_name=None):
        return SimpleNamespace(name=self.name, cube_core_num=3, L2_cache_size=1)


npu = _Npu()
backend_registration._setup_privateuseone_for_python_backend("npu", npu)


class Tensor(torch.Tensor):
    storage_format = ND
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        self = cls._make_subclass(cls, torch.from_dlpack(relabel(torch.to_dlpack(host), NPU)))
        self.host = host
        return self

    def set_(self, storage):
        return Tensor(self.host.set_(storage))

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), keywords=None):
        keywords = dict(keywords or {})
        if operator.namespace != "aten":
            device = torch.DispatchKeySet(torch.DispatchKey.PrivateUse1)
            return operator.redispatch(device, *arguments, **keywords)
        tensors = [x for x in tree_leaves((arguments, keywords)) if isinstance(x, torch.Tensor)]
        copies = operator in (aten._to_copy.default, aten.copy_.default)
        assert copies or all(isinstance(x, cls) or not x.ndim for x in tensors), "two devices"
        if not copies and not operator.is_view:
            assert all(x.dtype not in (torch.uint16, torch.float64) for x in tensors), operator
        leaves = torch.device(keywords.pop("device", None) or "npu").type == "cpu"
        leaves |= operator == aten.copy_.default and not isinstance(arguments[0], cls)
        if leaves or operator == aten._local_scalar_dense.default:
            waits.append(operator.name())
        hosts, host_keywords = tree_map_only(cls, lambda x: x.host, (arguments, keywords))
        result = operator(*hosts, **host_keywords)
        if operator._schema.is_mutable:
            return arguments[0]
        result = result if leaves else tree_map_only(torch.Tensor, cls, result)
        if operator.is_view and isinstance(result, cls):
            result.storage_format = arguments[0].storage_format
        return result


def _factory(operator):
    def make(*arguments, **keywords):
        host = operator(*arguments, **keywords | {"device": "cpu"})
        if "empty" in operator.name() and host.is_floating_point():
            host.fill_(torch.nan)
        return Tensor(host)

    return make


_library = torch.library.Library("aten", "IMPL")
for _operator in (aten.empty.memory_format, aten.empty_strided.default, aten.arange.default):
    _library.impl(_operator, _factory(_operator), "PrivateUse1")


_C = SimpleNamespace(
    _construct_storage_from_data_pointer=lambda address, _, size: (
        torch._C._construct_storage_from_data_pointer(address, torch.device("cpu"), size)
    )
)


def get_npu_format(tensor):
    return tensor.storage_format


def npu_format_cast(self, acl_format):
    """Here the fractal format is the reverse order."""
    result = Tensor(self.host.flip(-1) if acl_format != self.storage_format else self.host.clone())
    result.storage_format = acl_format
    return result


def npu_fusion_attention(
    query,
    key,
    value,
    head_num,
    input_layout,
    pse=None,
    padding_mask=None,
    atten_mask=None,
    scale=1.0,
):
    assert (input_layout, head_num) == ("BNSD", query.shape[1])
    attend = torch.nn.functional.scaled_dot_product_attention
    out = attend(*(x.host.float() for x in (query, key, value)), scale=scale, enable_gqa=True)
    return Tensor(out.to(query.dtype)), None, None, None, 0, 0, 0
