"""block_sparse_attention on torch_npu's tensors. See docs/npu.md."""

import functools
import importlib
import os
import sys
from typing import Any

from ..common.native import devices

_NAME = "block_sparse_attention"
_TENSORS = ("q", "k", "v", "sabi", "key_range", "bias", "page_table", "mask_index", "block_masks")
# Any other argument that differs from its default is an option, which a kernel must name.
_NOT_OPTIONS = {"q", "k", "v", "block_shape", "scale", "causal_align", "return_lse", "layout"}
_NOT_OPTIONS |= {"threads", "no_wait"}


def enable_npu() -> None:
    """Runs `block_sparse_attention` on Ascend NPUs from now on, with torch_npu and triton-ascend.

    You have to ask for it, because the kernel has never run on one.
    """
    try:
        kernel = importlib.import_module("._folders.attention.triton.on_torch", __package__)
    except ModuleNotFoundError as error:
        raise ImportError(f"enable_npu: it needs torch_npu and triton-ascend: {error}") from error
    kernel.require_device()
    _register(kernel)


@functools.cache
def _register(kernel: Any) -> Any:
    """The cache keeps the registration alive."""
    library = kernel.torch.library.Library("kernelworks", "IMPL")
    library.impl(_NAME, _Attention(kernel), devices()["npu"].torch_key)
    return library


class _Attention:
    """The CPU library judges the arguments, so that both refuse the same in the same words."""

    def __init__(self, kernel: Any):
        self._kernel, self._torch = kernel, kernel.torch
        self._operator = getattr(self._torch.ops.kernelworks, _NAME)
        self._defaults = getattr(sys.modules[str(__package__)], _NAME).__kwdefaults__
        self._check_shapes = functools.lru_cache(256)(self._judge_shapes)
        self._checked = importlib.import_module("torch.utils.weak").WeakIdKeyDictionary()

    def __call__(self, q: Any, k: Any, v: Any, sabi: Any = None, **keywords: Any) -> Any:
        given = self._defaults | keywords | {"q": q, "k": k, "v": v, "sabi": sabi}
        tensors = {name: tensor for name in _TENSORS if (tensor := given.pop(name)) is not None}
        for name, tensor in tensors.items():
            if tensor.device != q.device:
                raise ValueError(
                    f"{_NAME}: {name}: it is on {tensor.device}, but q is on {q.device}"
                )
            reach = sum(
                (n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True)
            )
            needed = (tensor.storage_offset() + reach + 1) * tensor.element_size()
            if tensor.numel() and needed > tensor.untyped_storage().nbytes():
                raise ValueError(f"{_NAME}: {name}: its shape needs a storage of {needed} bytes")
        name = given.pop("kernel_name")
        given = {key: tuple(x) if isinstance(x, list) else x for key, x in given.items()}
        self._check_shapes(tuple((n, t.shape, t.dtype) for n, t in tensors.items()), **given)
        try:
            return self._run(tensors, name, given)
        except NotImplementedError as error:
            raise NotImplementedError(f"{_NAME}: {error}") from None

    def _run(self, tensors: dict[str, Any], name: str | None, given: dict[str, Any]) -> Any:
        kernel, sabi, key_range = self._kernel, tensors.get("sabi"), tensors.get("key_range")
        q, k, v = (kernel.strided(tensors[name]) for name in "qkv")
        result = q.new_empty((*q.shape[:3], v.shape[3]))
        q, k, v, out = (
            x.transpose(1, 2) if given["layout"] == "bsnd" else x for x in (q, k, v, result)
        )
        s_q, s_kv, causal = q.shape[2], k.shape[2], given["causal"]
        block_shape = given["block_shape"] or (128, 128)
        case = kernel.case_of(q, v, None if sabi is None else block_shape, causal)
        used = {*tensors, *(key for key, x in given.items() if x != self._defaults[key])}
        instance = kernel.library().choose(case, name, used - _NOT_OPTIONS)
        if out.numel():
            self._check_contents(q, s_kv, sabi, key_range, block_shape)
        if os.environ.get("KERNELWORKS_VERBOSE"):
            print(f"kernelworks: s_q={s_q} s_kv={s_kv}: {instance.name}", file=sys.stderr)
        bottom_right = given["causal_align"] == "bottom_right"
        band = kernel.Band.of(s_q, s_kv, causal, bottom_right, given["window"] or (None, None))
        scale = q.shape[3] ** -0.5 if given["scale"] is None else given["scale"]
        lse = kernel.attend(instance, q, k, v, out, sabi, block_shape, band, scale, key_range)
        return result, lse if given["return_lse"] else lse.new_empty(0)

    def _judge_shapes(self, tensors: tuple[tuple[str, Any, Any], ...], **options: Any) -> None:
        """Tensors with no memory have their shapes checked, and an empty batch all the rest."""
        empty = self._torch.empty
        self._operator(**{n: empty(s, dtype=t, device="meta") for n, s, t in tensors}, **options)
        # Only the library compares the batch of k with that of q, so a difference must remain.
        differs = tensors[0][1][0] != tensors[1][1][0]
        hollow = {
            n: empty(int(differs and n in "kv"), *s[1:], dtype=t, device="cpu")
            for n, s, t in tensors
            if n != "bias"
        }
        try:
            self._operator(**hollow, **options)
        except ValueError:
            # Again with the true batch, which the message may quote. A list of -1 is all padding.
            full = functools.partial(self._torch.full, device="cpu")
            rows = {n: full(s[-1:], -int(n == "sabi")).to(t).expand(s) for n, s, t in tensors}
            self._operator(**rows, **options)
            raise

    def _check_contents(
        self, q: Any, s_kv: int, sabi: Any, key_range: Any, block_shape: tuple[int, int]
    ) -> None:
        """Looks on the device, and waits for it. Only a faulty tensor is copied to the host.

        A tensor that has passed and is unchanged is not read again, so that launches can queue up.
        """
        torch, faults = self._torch, []
        # An inference tensor does not count its changes.
        stamps = [
            (x, object() if x.is_inference() else (x._version, s_kv, block_shape))
            for x in (sabi, key_range)
            if x is not None
        ]
        if all(self._checked.get(x) == stamp for x, stamp in stamps):
            return
        if sabi is not None:
            narrow = sabi.dtype == torch.uint16
            blocks = sabi.view(torch.int16).int() & 0xFFFF if narrow else sabi
            listed = blocks != (0xFFFF if narrow else -1)
            ascends = listed[..., :-1] & (blocks[..., :-1] < blocks[..., 1:])
            faults.append(listed & ((blocks < 0) | (blocks >= -(-s_kv // block_shape[1]))))
            faults.append(listed[..., 1:] & ~ascends)
        if key_range is not None:
            faults.append((key_range < 0) | (key_range > s_kv))
        if torch.stack([fault.any() for fault in faults]).any():
            zero = torch.zeros(1, dtype=q.dtype, device="cpu")
            queries, keys = zero.expand(*q.shape[:3], 1), zero.expand(q.shape[0], 1, s_kv, 1)
            sabi, key_range = (x if x is None else x.cpu() for x in (sabi, key_range))
            self._operator(queries, keys, keys, sabi, block_shape=block_shape, key_range=key_range)
        for x, stamp in stamps:
            self._checked[x] = stamp
