"""Synthetic results in the three formats. None of these times was measured."""

import json
import re

HEADER = (
    "block_shape H B s_q s_kv D frame(L,R,T,B) sparsity Outputs_equal "
    "Ref_Latency_[usec] Our_Latency_[usec]"
)


def row(sparsity, ours, reference="N/A", *, block="128x128", h=3, b=1, s=4096, d=64, **more):
    cells = [block, h, b, s, more.get("s_kv", s), d, more.get("frame", "-"), sparsity]
    cells += [more.get("equal", "yes"), reference, ours]
    return " ".join(f"{c:9.2f}" if isinstance(c, float) else f"{c:>7}" for c in cells)


def line(scale=1.0, **shape):
    """Speedups of 0.8, 2 and 8, divided by `scale`."""
    return [
        row(0.0, 1250.0 * scale, 1000.0, **shape),
        row(0.5, 500.0 * scale, **shape),
        row(0.9, 125.0 * scale, **shape),
    ]


def log(*rows, header=HEADER, banner="DTYPE=torch.bfloat16  INPUT_LAYOUT='BNSD'"):
    return "\n".join(["=" * 80, banner, "=" * 80, header, "-" * 80, *rows, "=" * 80, ""])


def gemm(samples, *, m=64, **changes):
    return {
        "operation": "gemm",
        "backend": "cpu",
        "implementation": "kernelworks",
        "kernel": "tile_a",
        "case": {"m": m, "n": 50, "k": 100, "threads": 1} | dict.fromkeys("ABC", "fp32:row"),
        "status": "passed",
        "operations": 2 * m * 50 * 100,
        "samples_us": list(samples),
    } | changes


def attention(implementation, sparsity, time):
    case = {"b": 1, "h": 3, "s_q": 512, "s_kv": 512, "d": 64, "block_q": 128, "block_kv": 128}
    return gemm(
        [time],
        operation="attention",
        implementation=implementation,
        case=case | {"sparsity": sparsity},
    )


def document(*results, **machine):
    return json.dumps({"format_version": 1, "machine": machine, "results": results})


def tuner_csv(**durations):
    rows = [
        f"{number},{time:.3f},0,Gemm,{kernel},64,50,100,fp32:row,fp32:row,fp32:row\n"
        for number, (kernel, time) in enumerate(durations.items(), 1)
    ]
    return "case_id,task_duration(us),device_id,operation,description,m,n,k,A,B,C\n" + "".join(rows)


def look(drawn_line):
    return drawn_line.get_color(), str(drawn_line._unscaled_dash_pattern), drawn_line.get_marker()


def data_lines(axes):
    return [item for item in axes.get_lines() if "block_shape" in item.get_label()]


def column(page, name):
    names = re.findall(r'<th scope="col"[^>]*>(.*?)</th>', page)
    rows = [re.findall(r"<td[^>]*>(.*?)</td>", each) for each in re.findall("<tr><td.*", page)]
    return [re.sub("<.*?>", "", cells[names.index(name)]).replace("\xd7", "x") for cells in rows]
