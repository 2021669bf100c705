"""Registers a generated library's operators with PyTorch, as soon as anyone imports it."""

import importlib
import inspect
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Operand:
    """`dtypes` holds dtypes' names, or that of the argument whose dtype this one has."""

    name: str
    axes: tuple[str, ...]
    dtypes: tuple[str, ...]
    when: str | None = None


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Any]
    native: Callable[..., Any]
    schema: str
    inputs: tuple[Operand, ...]
    results: tuple[Operand, ...]
    backward: str | None


class Bridge:
    def __init__(self, namespace: str, package: str | None):
        self._namespace = namespace
        self._package = package
        self._torch: Any = None
        # Both stay None until PyTorch is imported. See PythonCall for the second.
        self.operators: Any = None
        self.framework: Any = None

    def register(self, *operators: Operator) -> None:
        if sys.modules.get("torch"):
            self._register_now(operators)
        else:
            sys.meta_path.insert(0, _TorchWatcher(lambda: self._register_now(operators)))

    def needs_dispatcher(self, *tensors: Any) -> bool:
        """Whether PyTorch has to see a call. Its dispatcher costs more than a small kernel."""
        torch = self._torch
        if torch is None or not isinstance(tensors[0], torch.Tensor):
            return False
        needed: bool = (
            torch.compiler.is_compiling()
            or torch._C._len_torch_dispatch_stack() > 0
            or torch._C._is_torch_function_mode_enabled()
            or torch._C._are_functorch_transforms_active()
            or torch._C._is_tracing()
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
            framework = (
                torch.Tensor,
                lambda tensor: torch.utils.dlpack.to_dlpack(tensor),
                lambda like, shape, dtype: like.new_empty(shape, dtype=dtypes[dtype]),
            )
            for operator in operators:
                _TorchOperator(torch, operator, framework, self._package).add_to(self._library)
        except (AttributeError, ImportError, RuntimeError, TypeError) as error:
            warnings.warn(f"cannot register torch.ops.{self._namespace}: {error}", stacklevel=2)
            return
        self.operators = getattr(torch.ops, self._namespace)
        self.framework = framework
        self._torch = torch


class _TorchOperator:
    """What PyTorch calls: the kernels, the shape function and the gradient."""

    def __init__(self, torch: Any, operator: Operator, framework: object, package: str | None):
        self._torch = torch
        self._operator = operator
        self._framework = framework
        self._package = package
        self._name = operator.function.__name__
        parameters = inspect.signature(operator.function).parameters
        self._defaults = {name: parameter.default for name, parameter in parameters.items()}

    def add_to(self, library: Any) -> None:
        torch, full_name = self._torch, f"{library.ns}::{self._name}"
        library.define(self._operator.schema, tags=[torch.Tag.pt2_compliant_tag])
        library.impl(self._name, self._on_cpu, "CPU")
        library.impl(self._name, self._on_cuda, "CUDA")
        torch.library.register_fake(full_name, self._fake, lib=library)
        torch.library.register_autograd(
            full_name, self._backward, setup_context=self._save, lib=library
        )

    def _bind(self, positional: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
        """Every argument, in order. PyTorch leaves out those that have their defaults."""
        return self._defaults | dict(zip(self._defaults, positional, strict=False)) | keywords

    def _run(self, stream: int, positional: Sequence[Any], keywords: dict[str, Any]) -> Any:
        # PyTorch would drop the tangents in silence.
        if self._torch.autograd.forward_ad._current_level >= 0:
            raise NotImplementedError(f"{self._name}: forward-mode gradients are not supported")
        return self._operator.native(
            self._framework, stream, *self._bind(positional, keywords).values()
        )

    def _on_cpu(self, /, *positional: Any, **keywords: Any) -> Any:
        return self._run(0, positional, keywords)

    def _on_cuda(self, /, *positional: Any, **keywords: Any) -> Any:
        cuda = self._torch.cuda
        with cuda.device(positional[0].get_device()):
            return self._run(cuda.current_stream().cuda_stream, positional, keywords)

    def _fake(self, /, *positional: Any, **keywords: Any) -> Any:
        arguments = self._bind(positional, keywords)
        shapes = _Shapes(self._torch, self._name, arguments)
        for operand in self._operator.inputs:
            if arguments[operand.name] is not None:
                shapes.match(operand, positional[0].device)
        results = tuple(
            positional[0].new_empty(shapes.shape_of(result), dtype=shapes.dtypes_of(result)[0])
            for result in self._operator.results
        )
        return results if len(results) > 1 else results[0]

    def _save(
        self, ctx: Any, inputs: Sequence[Any], output: Any, keyword_only_inputs: Any = None
    ) -> None:
        if self._operator.backward:
            ctx.arguments = self._bind(inputs, keyword_only_inputs or {})
            ctx.save_for_backward(*(ctx.arguments.pop(item.name) for item in self._operator.inputs))

    def _backward(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        if not self._operator.backward:
            raise NotImplementedError(
                f"{self._name} has no gradient; call it under torch.no_grad(), or detach its inputs"
            )
        module, function = self._operator.backward.split(".")
        module = f"{self._package}.{module}" if self._package else module
        names = [item.name for item in self._operator.inputs]
        saved = dict(zip(names, ctx.saved_tensors, strict=True))
        found = getattr(importlib.import_module(module), function)(
            *gradients, **saved, **ctx.arguments
        )
        by_name = dict(zip(names, found, strict=True))
        return tuple(by_name.get(name) for name in self._defaults)[: len(ctx.needs_input_grad)]


class _Shapes:
    """The dispatcher's checks, for tensors that have no memory and may have symbolic sizes."""

    def __init__(self, torch: Any, function: str, arguments: dict[str, Any]):
        self._torch = torch
        self._function = function
        self._arguments = arguments
        self._stack: Sequence[Any] = ()
        # None stands for an optional axis that was left out.
        self._sizes: dict[str, Any] = {
            name: value for name, value in arguments.items() if type(value) is int
        }

    def dtypes_of(self, operand: Operand) -> list[Any]:
        like = self._arguments.get(operand.dtypes[0])
        if isinstance(like, self._torch.Tensor):
            return [like.dtype]
        return [getattr(self._torch, name) for name in operand.dtypes]

    def match(self, operand: Operand, device: Any) -> None:
        tensor, place = self._arguments[operand.name], f"{self._function}: {operand.name}"
        if tensor.device != device:
            raise ValueError(f"{place}: it is on {tensor.device}, not on {device}")
        if tensor.dtype not in (dtypes := self.dtypes_of(operand)):
            expected = " or ".join(map(str, dtypes))
            raise TypeError(f"{place}: expected dtype {expected}, not {tensor.dtype}")

        def misfit() -> str:
            return f"{place}: expected shape ({', '.join(operand.axes)}), not {tuple(tensor.shape)}"

        axes = [axis for axis in operand.axes if axis != "..."]
        if tensor.ndim == len(axes) - 1:
            self._sizes |= {axis[:-1]: None for axis in axes if axis.endswith("?")}
            axes = [axis for axis in axes if not axis.endswith("?")]
        leading = tensor.ndim - len(axes)
        if leading < 0 or (leading and "..." not in operand.axes):
            raise ValueError(misfit())
        self._stack = self._torch.broadcast_shapes(self._stack, tensor.shape[:leading])
        for axis, size in zip(axes, tensor.shape[leading:], strict=True):
            known = int(axis) if axis.isdigit() else self._sizes.setdefault(axis.rstrip("?"), size)
            self._torch._check_value(size == known, misfit)

    def shape_of(self, result: Operand) -> list[Any]:
        if result.when and not self._arguments[result.when]:
            return [0]
        shape = list(self._stack) if "..." in result.axes else []
        sizes = (int(a) if a.isdigit() else self._sizes[a] for a in result.axes if a != "...")
        return shape + [size for size in sizes if size is not None]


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
