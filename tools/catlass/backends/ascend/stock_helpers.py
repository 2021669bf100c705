"""Finds edits to the helpers and limits of CATLASS's script, which our rules replace."""

import ast
import zlib
from collections.abc import Iterable, Iterator

# Every form that each has had in CATLASS's releases, from 1.2.0 to 1.6.3, and on its main branch.
_FINGERPRINTS: dict[str, tuple[int, ...]] = {
    "ARCH_INFO_MAP": (0x738D19F4,),
    "ASCEND_950_INFO": (0x7A8B4E26,),
    "ATLAS_A2_INFO": (0xF2F99711,),
    "L0A_SIZE_MAX": (0xBB4F3D62,),
    "L0B_SIZE_MAX": (0xBB4F3D62,),
    "L0C_SIZE_MAX": (0xFD584AB8,),
    "L1_SIZE_MAX": (0xAF2F3ACB,),
    "UB_SIZE_MAX": (0xBF0D3BE1,),
    "generate_tile_shape_default": (0xE71B8A52, 0x83F6C07A),
    "generate_tile_shapes": (0x04222A4F, 0x9E2F50A0),
    "register_custom_kernel": (0xF191083F, 0x19345107),
    "tile_shape_constraint_for_gelu": (0xFAE2B4AB, 0x5613FE08),
    "tile_shape_constraint_for_pingpong": (0x55DDBA7F, 0xE838C7EC),
    "tile_shape_constraint_for_preload_async": (0x65343D7C, 0x38CCBEBB),
    "tile_shape_constraint_for_tla_pingpong": (0x90119F3E,),
}


def edited_helpers(module: ast.Module) -> Iterator[tuple[str, int]]:
    """The name and line of each."""
    for node in module.body:
        match node:
            case ast.FunctionDef(name=name):
                logic = [*node.args.defaults, *(s for s in node.body if not _is_docstring(s))]
            case ast.Assign(targets=[ast.Name(id=name)]):
                logic = [node.value]
            case _:
                continue
        if name in _FINGERPRINTS and _fingerprint(logic) not in _FINGERPRINTS[name]:
            yield name, node.lineno


def _fingerprint(logic: Iterable[ast.AST]) -> int:
    """Not of comments or layout. Unlike `ast.dump`, the same in any Python."""
    words = [
        f"{type(node).__name__} {getattr(node, key, '')}"
        for statement in logic
        for node in ast.walk(statement)
        for key in ("value" if isinstance(node, ast.Constant) else "id", "attr", "arg")
    ]
    return zlib.crc32(" ".join(words).encode(errors="replace"))


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
