"""Copies the attention kernel with bugs in it, each switched on by KW_PLANTED_BUG."""

import sys
from pathlib import Path
from typing import NamedTuple


class Bug(NamedTuple):
    right: str
    wrong: str
    case: str
    symptom: str
    followed_by: str = ""


BUGS = {
    "swizzle": Bug("across / 4 * 128", "across / 4 * 64", "ragged_dense", "FAIL"),
    "key_fragment": Bug(
        "Swizzled(Lane() % 8 + Lane() / 16 * 8, Lane() / 8 % 2)",
        "Swizzled(Lane() % 16, Lane() / 16)",
        "ragged_dense",
        "FAIL",
    ),
    "diagonal": Bug("seen_by_first + query", "seen_by_first + query + 1", "causal", "FAIL"),
    "kv_head": Bug(
        "head / params.heads_per_kv_head", "head % params.heads_per_kv_head", "grouped", "FAIL"
    ),
    "empty_row": Bug("sum == 0 ? 0 : pair", "pair", "empty_row", "FAIL"),
    "row_past_the_end": Bug(
        "done < span.count - row", "done <= span.count - row", "ragged_dense", "AddressSanitizer"
    ),
    "short_wait": Bug(
        "ptx::WaitCopies<kStages - 2>()", "ptx::WaitCopies<kStages - 1>()", "ragged_dense", "FAIL"
    ),
    "no_barrier": Bug(
        "ptx::SyncBlock()", "void()", "ragged_dense", "emulator:", ";\n    const int vacated"
    ),
    "no_warp_barrier": Bug(
        "ptx::SyncWarp()", "void()", "empty_row", "FAIL", ";\n    KW_UNROLL\n    for (int done"
    ),
    "no_swizzle": Bug("chunk ^ row % 8", "chunk", "ragged_dense", "bank conflict"),
}

_SWITCH = """\
#include <cstdlib>
#include <cstring>
inline bool Planted(const char* name) {
  static const char* const chosen = std::getenv("KW_PLANTED_BUG");
  return chosen && !std::strcmp(chosen, name);
}
"""


def main() -> None:
    """The copy keeps the include guards, so including it first hides the originals."""
    text = "".join(Path(path).read_text(encoding="utf-8") for path in sys.argv[1:])
    for name, bug in BUGS.items():
        if text.count(place := bug.right + bug.followed_by) != 1:
            sys.exit(f"bug '{name}': the kernel no longer has {place!r} exactly once")
        switched = f'(Planted("{name}") ? ({bug.wrong}) : ({bug.right}))'
        text = text.replace(place, switched + bug.followed_by)
    sys.stdout.write(_SWITCH + text)


if __name__ == "__main__":
    main()
