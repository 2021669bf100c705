"""CUTLASS GEMM instances and our own kernels, for NVIDIA GPUs."""

import re
from pathlib import Path

from ...model import Backend
from . import attention_sm80, attention_sm90, gemm_simt, gemm_skinny, gemm_sm80, gemm_sm90
from .render import render

# One for each architecture, so that generating one leaves the other's files alone.
BACKENDS = tuple(
    Backend(
        archs=(arch,),
        families=families,
        spaces_file=Path(__file__).with_name("spaces.yaml"),
        render=render,
        owns=re.compile(rf"{arch}/(register_kernels|slot_[0-9]+\.cu)\.cc"),
        default_shards=16,
        default_cores=multiprocessors,
        default_filters={arch: default_filter},
    )
    for arch, families, multiprocessors, default_filter in (
        (
            "sm80",
            (gemm_sm80.FAMILY, attention_sm80.FAMILY, gemm_skinny.FAMILY, gemm_simt.FAMILY),
            108,
            "row_*_128x128x32_warp64x64_stages5_align8,128x64_warps4_stages3",
        ),
        (
            "sm90",
            (gemm_sm90.FAMILY, attention_sm90.FAMILY),
            132,
            "bf16_row_*_128x256x64_cluster2x1_stages4",
        ),
    )
)
