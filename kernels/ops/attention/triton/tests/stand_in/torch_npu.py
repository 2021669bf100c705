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

__version__ = "0+stand-in"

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

    def get_device_name(self, device_name=None):
        return "Ascend910B2 (Triton's interpreter)"

    def get_device_properties(self, device_name=None):
        return SimpleNamespace(cube_core_num=3, L2_cache_size=1)


npu = _Npu()
backend_registration._setup_privateuseone_for_python_backend("npu", npu)


class Tensor(torch.Tensor):
    storage_format = ND
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        self = cls._make_wrapper_subclass(
            cls, host.shape, host.stride(), host.storage_offset(), dtype=host.dtype, device="npu:0"
        )
        self.host = host
        return self

    def data_ptr(self):
        assert self.storage_format == ND, "a kernel was given fractals"
        return self.host.data_ptr()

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


def get_npu_format(tensor):
    return tensor.storage_format


def npu_format_cast(self, acl_format):
    result = Tensor(self.host.clone())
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
