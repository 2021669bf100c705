"""Registers a generated library's operators with PyTorch, as soon as anyone imports it."""

import ctypes
import functools
import importlib
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Backward:
    function: str | None = None
    operator: str | None = None
    saves: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class Operator:
    """`like_first` are the tensors that autocast converts, with the rank of any packed form."""

    function: Callable[..., Any]
    native: Callable[..., Any]
    shapes: Callable[..., list[tuple[list[Any], Any]]]
    schema: str
    inputs: tuple[str, ...]
    like_first: dict[str, int | None]
    results: tuple[str, ...]
    written: tuple[str, ...]
    switch: str | None
    optional_results: tuple[str, ...]
    autocast: str | None
    backward: Backward | None


class Framework(NamedTuple):
    """How the extension handles tensors. FrameworkTensors reads it by position."""

    tensor_class: type
    to_dlpack: Callable[[Any], Any]
    exchange_api: Any
    new_empty: Callable[[Any, Sequence[int], str], Any]
    copy: Callable[[Any], Any]
    thread_count: Callable[[], int]
    parallel: int


class Bridge:
    def __init__(self, namespace: str, package: str | None, device_keys: Sequence[str]):
        """The first of PyTorch's `device_keys` is the host's."""
        self.package, self.device_keys = package, device_keys
        self._namespace = namespace
        # These stay None until PyTorch is imported.
        self.torch: Any = None
        self.operators: Any = None
        self.framework: Any = None

    def register(self, *operators: Operator) -> None:
        if sys.modules.get("torch"):
            self._register_now(operators)
        else:
            sys.meta_path.insert(0, _TorchWatcher(lambda: self._register_now(operators)))

    def holds(self, *tensors: Any) -> bool:
        """Whether they are PyTorch's. It must see every call that writes to one."""
        kind = self.torch.Tensor if self.torch else ()
        return all(isinstance(tensor, kind) for tensor in tensors if tensor is not None)

    def needs_dispatcher(self, *tensors: Any) -> bool:
        """Whether PyTorch has to see a call. Its dispatcher costs more than a small kernel."""
        torch = self.torch
        if torch is None or not isinstance(tensors[0], torch.Tensor):
            return False
        needed: bool = (
            torch.compiler.is_compiling()
            or torch._C._len_torch_dispatch_stack() > 0
            or torch._C._is_torch_function_mode_enabled()
            or torch._C._are_functorch_transforms_active()
            or torch._C._is_tracing()
            or torch.is_autocast_enabled("cpu")
            or torch.autograd.forward_ad._current_level >= 0
        )
        for tensor in tensors:
            if tensor is None:
                continue
            if not isinstance(tensor, torch.Tensor):
                # The extension's refusal is the clearer one.
                return False
            needed = (
                needed
                or (type(tensor) is not torch.Tensor and type(tensor) is not torch.nn.Parameter)
                or not tensor.is_cpu
                or (tensor.requires_grad and torch.is_grad_enabled())
                or tensor.is_neg()
            )
        return needed

    def _register_now(self, operators: Sequence[Operator]) -> None:
        # A PyTorch that is too old must break neither its own import nor calls on NumPy arrays.
        try:
            torch = importlib.import_module("torch")
            self._library = torch.library.Library(self._namespace, "FRAGMENT")
            dtypes = vars(torch)
            self.framework = Framework(
                torch.Tensor,
                lambda tensor: torch.utils.dlpack.to_dlpack(tensor),
                getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
                lambda like, shape, dtype: like.new_empty(shape, dtype=dtypes[dtype]),
                lambda tensor: tensor.clone(memory_format=torch.contiguous_format),
                torch.get_num_threads,
                _openmp_entry(torch),
            )
            by_name = {
                item.function.__name__: _TorchOperator(self, torch, item) for item in operators
            }
            for operator in by_name.values():
                operator.add_to(self._library, by_name)
        except (AttributeError, ImportError, RuntimeError, TypeError) as error:
            warnings.warn(f"cannot register torch.ops.{self._namespace}: {error}", stacklevel=2)
            return
        os.register_at_fork(after_in_child=self._leave_openmp)
        self.operators = getattr(torch.ops, self._namespace)
        self.torch = torch

    def _leave_openmp(self) -> None:
        self.framework = self.framework._replace(parallel=0)


def _openmp_entry(torch: Any) -> int:
    """GOMP_parallel's address. 0 in a forked child, where OpenMP would await its lost threads."""
    forked_without_exec = 0x40
    try:
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        entry = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    except (AttributeError, OSError):
        return 0
    return 0 if flags & forked_without_exec else ctypes.cast(entry, ctypes.c_void_p).value or 0


def _strided(name: str, tensor: Any, entry: Operator) -> Any:
    """torch_npu may store a tensor in fractals, of which its strides say nothing."""
    torch_npu, nchw, nd = sys.modules["torch_npu"], 0, 2
    if (
        tensor is None
        or tensor.device.type != "npu"
        or torch_npu.get_npu_format(tensor) in (nchw, nd)
    ):
        return tensor
    if name in entry.written:
        raise ValueError(f"{name}: it is written in place, so its format must be ND")
    return torch_npu.npu_format_cast(tensor, nd)


class _TorchOperator:
    """What PyTorch calls: the kernels, the shape function, autocast and autograd."""

    def __init__(self, bridge: Bridge, torch: Any, entry: Operator):
        self.bridge, self.torch, self.entry = bridge, torch, entry
        self.name = entry.function.__name__
        parameters = inspect.signature(entry.function).parameters
        self.defaults = {name: parameter.default for name, parameter in parameters.items()}

    def add_to(self, library: Any, others: dict[str, "_TorchOperator"]) -> None:
        torch = self.torch
        library.define(self.entry.schema, tags=[torch.Tag.pt2_compliant_tag])
        self.overload = getattr(getattr(torch.ops, library.ns), self.name).default
        keys = self.bridge.device_keys
        for key in keys:
            on_device = functools.partial(self._on_device, key.lower())
            library.impl(self.name, self._on_host if key == keys[0] else on_device, key)
        library.impl(self.name, _Autograd(self, others), "Autograd", with_keyset=True)
        torch.library.register_fake(self.overload, self._fake, lib=library)
        autocast = [f"Autocast{key}" for key in keys]
        sets = (torch.DispatchKeySet(getattr(torch.DispatchKey, key)) for key in autocast)
        self._autocast_keys = functools.reduce(lambda one, other: one | other, sets)
        for key in autocast if self.entry.autocast else ():
            library.impl(self.name, self._autocast, key)

    def bind(self, positional: Sequence[Any], keywords: Arguments) -> Arguments:
        """Every argument, in order. PyTorch leaves out those that have their defaults."""
        return self.defaults | dict(zip(self.defaults, positional, strict=False)) | keywords

    def _run(self, framework: Framework, stream: int, arguments: Arguments) -> Any:
        # PyTorch would drop the tangents in silence.
        if self.torch.autograd.forward_ad._current_level >= 0:
            raise NotImplementedError(f"{self.name}: forward-mode gradients are not supported")
        for name in self.entry.written:
            if arguments[name] is not None:
                self.torch.autograd.graph.increment_version(arguments[name])
        return self.entry.native(framework, stream, *arguments.values())

    def _on_host(self, /, *positional: Any, **keywords: Any) -> Any:
        return self._run(self.bridge.framework, 0, self.bind(positional, keywords))

    def _on_device(self, kind: str, /, *positional: Any, **keywords: Any) -> Any:
        arguments = self.bind(positional, keywords)
        if kind == "privateuse1":
            kind = self.torch._C._get_privateuse1_backend_name()
        if kind == "npu":
            arguments |= {
                name: _strided(name, arguments[name], self.entry) for name in self.entry.inputs
            }
        module = getattr(self.torch, kind)
        with module.device(positional[0].get_device()):
            stream = getattr(module.current_stream(), f"{kind}_stream")
            return self._run(self.bridge.framework, stream, arguments)

    def _fake(self, /, *positional: Any, **keywords: Any) -> Any:
        first, arguments = positional[0], self.bind(positional, keywords)
        shapes = self.entry.shapes(_Checks(self.torch, self.name, first.device), **arguments)
        results = tuple(
            first.new_empty([size for size in shape if size is not None], dtype=dtype)
            for shape, dtype in shapes
        )
        return results if len(results) > 1 else next(iter(results), None)

    def _autocast(self, /, *positional: Any, **keywords: Any) -> Any:
        """Converts the first tensor, and those that are declared to have its dtype."""
        torch, arguments = self.torch, self.bind(positional, keywords)
        ranks = self.entry.like_first
        given = {name: arguments[name] for name in ranks if arguments[name] is not None}
        floats = torch.float32, torch.float16, torch.bfloat16
        tensors = {name: tensor for name, tensor in given.items() if tensor.dtype in floats}
        wanted = torch.get_autocast_dtype(positional[0].device.type)
        # A packed tensor cannot be converted, so the operator runs in its dtype.
        packed = [tensor for name, tensor in given.items() if tensor.ndim == ranks[name]]
        dtype = packed[0].dtype if packed and packed[0].is_floating_point() else wanted
        if self.entry.autocast == "mixed" and len({t.dtype for t in tensors.values()}) < 2:
            tensors = {}
        with torch._C._ExcludeDispatchKeyGuard(self._autocast_keys):
            result = self.overload(**arguments | {n: t.to(dtype) for n, t in tensors.items()})
            return result.to(wanted) if packed and torch.is_tensor(result) else result


class _Autograd:
    """PyTorch's own register_autograd refuses keyword-only tensors, and cannot ask for a result."""

    def __init__(self, operator: _TorchOperator, others: dict[str, _TorchOperator]):
        self._operator, self._torch, self._rule = operator, operator.torch, operator.entry.backward
        self._inputs, self._results = operator.entry.inputs, operator.entry.results
        self._gradient = others.get(self._rule.operator or "") if self._rule else None
        self._saves = self._rule.saves if self._rule else ()
        if self._gradient:
            self._saves = tuple(name for name in self._results if name in self._gradient.defaults)
        methods = {"forward": staticmethod(self._forward), "backward": staticmethod(self._backward)}
        self._function: Any = type(operator.name, (self._torch.autograd.Function,), methods)

    def __call__(self, keyset: Any, /, *positional: Any, **keywords: Any) -> Any:
        torch, operator = self._torch, self._operator
        tracked = torch.is_grad_enabled() and torch._C._any_requires_grad(*positional, **keywords)
        if tracked and operator.entry.written:
            raise NotImplementedError(
                f"{operator.name} writes in place, and has no gradient; "
                "call it under torch.no_grad(), or detach its inputs"
            )
        if not tracked or self._rule == Backward():
            return self._below(keyset, positional, keywords)
        arguments = operator.bind(positional, keywords)
        tensors = [arguments.pop(name) for name in self._inputs]
        if self._gradient:
            given = self._gradient.entry.results
            for name, tensor in zip(self._inputs, tensors, strict=True):
                if tensor is not None and tensor.requires_grad and f"d_{name}" not in given:
                    raise NotImplementedError(
                        f"{operator.name}: {name}: it has no gradient; detach it"
                    )
        switch, optional = operator.entry.switch, operator.entry.optional_results
        if switch is None or arguments[switch] or set(optional).isdisjoint(self._saves):
            return self._function.apply(keyset, arguments, *tensors)
        # The backward needs a result that the caller did not ask for.
        results = self._function.apply(keyset, arguments | {switch: True}, *tensors)
        asked = len(results) - len(optional)
        return *results[:asked], *(result.new_empty(0) for result in results[asked:])

    def _below(self, keyset: Any, positional: Sequence[Any], keywords: Arguments) -> Any:
        rest = keyset & self._torch._C._after_autograd_keyset
        with self._torch._C._AutoDispatchBelowAutograd():
            return self._operator.overload.redispatch(rest, *positional, **keywords)

    def _forward(self, ctx: Any, keyset: Any, arguments: Arguments, *tensors: Any) -> Any:
        result = self._below(keyset, (), arguments | dict(zip(self._inputs, tensors, strict=True)))
        if self._rule:
            results = result if len(self._results) > 1 else (result,)
            ctx.arguments = arguments
            ctx.save_for_backward(*tensors, *(results[self._results.index(n)] for n in self._saves))
        return result

    def _backward(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        if not self._rule:
            raise NotImplementedError(
                f"{self._operator.name} has no gradient; "
                "call it under torch.no_grad(), or detach its inputs"
            )
        known = dict(zip([*self._inputs, *self._saves], ctx.saved_tensors, strict=True))
        known |= ctx.arguments
        if not self._gradient:
            module, function = str(self._rule.function).rsplit(".", 1)
            package = self._operator.bridge.package
            module = f"{package}.{module}" if package else module
            found = getattr(importlib.import_module(module), function)(*gradients, **known)
            return None, None, *found
        known |= {f"d_{name}": value for name, value in zip(self._results, gradients, strict=True)}
        wanted = self._gradient.defaults.keys() - self._rule.without
        found = self._gradient.overload(**{n: value for n, value in known.items() if n in wanted})
        names = self._gradient.entry.results
        by_name = dict(zip(names, found if len(names) > 1 else (found,), strict=True))
        return None, None, *(by_name.get(f"d_{name}") for name in self._inputs)


class _Checks:
    """What generated shape functions call. Tensors have no memory, and sizes may be symbolic."""

    def __init__(self, torch: Any, function: str, device: Any):
        self._torch, self._function, self._device = torch, function, device
        self.dtypes = vars(torch)
        self.stack: Sequence[Any] = ()

    def chosen(self, name: str, word: str, words: list[str]) -> str:
        if word not in words:
            expected = " or ".join(map(repr, words))
            raise ValueError(f"{self._function}: {name}: expected {expected}, not {word!r}")
        return word

    def take(self, name: str, tensor: Any, dtypes: list[Any]) -> None:
        """The calls that follow are about this tensor."""
        self._place, self._shape = f"{self._function}: {name}", tensor.shape
        if tensor.device != self._device:
            raise ValueError(f"{self._place}: it is on {tensor.device}, not on {self._device}")
        if tensor.dtype not in dtypes:
            expected = " or ".join(map(str, dtypes))
            raise TypeError(f"{self._place}: expected dtype {expected}, not {tensor.dtype}")

    def named_axes(self, layout: str, shape: Sequence[Any], count: int, stacked: bool) -> Any:
        """The last `count` sizes. Those before them join the stack."""
        self._layout, leading = layout, len(shape) - count
        self.fits(leading >= 0 if stacked else leading == 0)
        self.stack = self._torch.broadcast_shapes(self.stack, shape[:leading])
        return shape[leading:]

    def fits(self, condition: Any) -> None:
        place, layout, shape = self._place, self._layout, self._shape
        self._torch._check_value(
            condition, lambda: f"{place}: expected shape {layout}, not {tuple(shape)}"
        )

    def divided(self, word: str, size: Any, divisor: int) -> Any:
        if divisor <= 0:
            raise ValueError(f"{self._function}: the divisor of {word} must be above 0")
        return (size + divisor - 1) // divisor


class _TorchWatcher:
    """An import hook that finds nothing itself, and calls back once `import torch` has finished."""

    def __init__(self, callback: Callable[[], None]):
        self._callback = callback

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader:
                    spec.loader = _CallingLoader(spec.loader, self._finish)  # type: ignore[assignment]
                return spec
        return None

    def _finish(self) -> None:
        # A new list, since another thread's import may be going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        self._callback()


class _CallingLoader:
    def __init__(self, loader: Any, callback: Callable[[], None]):
        self._loader = loader
        self._callback = callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._callback()
