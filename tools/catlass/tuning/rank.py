"""Shortlists kernels for one shape, by their back end's estimate."""

from dataclasses import replace

from ...common.diagnostics import ToolError
from ..model import Problem
from ..spaces.sources import Sources


def rank(sources: Sources, problem: Problem, top: int) -> list[dict[str, object]]:
    # Costs of different operations do not compare, so unless told otherwise rank plain matmuls.
    own, ranked = sources.has_users_files, []
    if own and not sources.filter_text:
        sources = replace(sources, entries=sources.user_entries)
    for kernel in sources.kernels:
        family = sources.catalog.family_of(kernel)
        wanted = sources.filter_text or own or family.plain_matmul
        if wanted and family.estimate and (estimate := family.estimate(kernel, problem)):
            ranked.append((estimate, kernel.name))
    if not ranked:
        raise ToolError("none of these kernels is a GEMM that accepts this shape; widen --kernels")
    ranked = sorted(ranked, key=lambda pair: (pair[0].cost, pair[0].bytes_moved))[:top]
    return [
        {
            "name": name,
            "bytes_moved": estimate.bytes_moved,
            "padding_waste": round(estimate.padding_waste, 3),
            "occupancy": round(estimate.occupancy, 3),
            "estimated_cost": round(estimate.cost / ranked[0][0].cost, 3),
        }
        for estimate, name in ranked
    ]
