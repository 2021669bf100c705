from pathlib import Path

PREFIX = "catlass_gemm_00_basic_matmul_fp16xRowMajor_fp16xRowMajor_fp16xRowMajor"

SHORT_FORM = {
    "family": "00_basic_matmul",
    "arch": "a2",
    "dtypes": "[fp16, fp16, fp16]",
    "layouts": "[RowMajor, RowMajor, RowMajor]",
    "l1": "{m: [32, 128], n: [128, 256], k: [128, 256]}",
    "swizzle": "[3, 0]",
}


def space(*entries, path="space.yaml"):
    """Writes a file of short-form entries, each with the given keys changed. None drops a key."""
    lines = ["spaces:"]
    for changes in entries:
        values = {k: v for k, v in {**SHORT_FORM, **changes}.items() if v is not None}
        lines += [f"  {'  ' if i else '- '}{k}: {v}" for i, (k, v) in enumerate(values.items())]
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def basic(m, n=128, k=128, l0_k=32):
    return f"{PREFIX}_{m}x{n}x{k}_{m}x{n}x{l0_k}_swizzle3x0"


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
