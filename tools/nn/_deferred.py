"""Tensors that attention reads in a smaller form, and that are made only if others need them."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only


class Deferred(torch.Tensor):  # type: ignore[misc]
    """Some models compute with such a tensor before attention sees it, so any operator turns it
    into the real one. That may then be edited, so from then on attention uses it.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl
    is_handed_out = False
    _full: torch.Tensor | None = None

    def _make(self) -> torch.Tensor:
        raise NotImplementedError

    def full(self) -> torch.Tensor:
        """Made once, and shared by the layers, as the stock one is."""
        if self._full is None:
            self._full = self._make()
        return self._full

    def _hand_out(self) -> torch.Tensor:
        self.is_handed_out = True
        return self.full()

    @classmethod
    def __torch_dispatch__(
        cls, operator: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        args, kwargs = tree_map_only(Deferred, Deferred._hand_out, (args, kwargs or {}))
        return operator(*args, **kwargs)

    # These three are no operators.
    def numpy(self, **options: Any) -> Any:
        return self._hand_out().numpy(**options)

    def tolist(self) -> Any:
        return self.full().tolist()

    def __deepcopy__(self, memo: Any) -> torch.Tensor:
        return self.full().clone()


def real(tensor: torch.Tensor | None) -> Any:
    return tensor.full() if isinstance(tensor, Deferred) else tensor
