"""Tells whether the helpers of CATLASS's script, which our rules replace, have been edited."""

import ast
import zlib
from collections.abc import Iterator

# Every form that each has had in CATLASS's releases, from 1.2.0 to 1.6.3, and on its main branch.
_FINGERPRINTS: dict[str, tuple[int, ...]] = {
    "generate_tile_shape_default": (0x83F6C07A, 0xE71B8A52),
    "generate_tile_shapes": (0x58CBBC3A, 0xFFE7F677),
    "register_custom_kernel": (0x19345107, 0xF191083F),
    "tile_shape_constraint_for_gelu": (0x5613FE08, 0xFAE2B4AB),
    "tile_shape_constraint_for_pingpong": (0xE838C7EC, 0x55DDBA7F),
    "tile_shape_constraint_for_preload_async": (0x38CCBEBB, 0x65343D7C),
    "tile_shape_constraint_for_tla_pingpong": (0x90119F3E,),
}


def edited_helpers(module: ast.Module) -> Iterator[ast.FunctionDef]:
    for node in module.body:
        if (
            isinstance(node, ast.FunctionDef)
            and node.name in _FINGERPRINTS
            and _fingerprint(node) not in _FINGERPRINTS[node.name]
        ):
            yield node


def _fingerprint(function: ast.FunctionDef) -> int:
    """Of the logic alone, not of comments or layout. Unlike `ast.dump`, the same in any Python."""
    logic = (each for each in function.body if not _is_docstring(each))
    words = [
        f"{type(node).__name__} {getattr(node, key, '')}"
        for statement in logic
        for node in ast.walk(statement)
        for key in ("value" if isinstance(node, ast.Constant) else "id", "attr", "arg")
    ]
    return zlib.crc32(" ".join(words).encode(errors="replace"))


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
