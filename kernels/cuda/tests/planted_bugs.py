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


NOTHING = "void()"
_EMPTY_ROW = "ragged_sparse_with_empty_row"

SM80_BUGS = {
    "swizzle": Bug("across / 4 * 128", "across / 4 * 64", "ragged_dense", "FAIL"),
    "key_fragment": Bug("lane % 8 + lane / 16 * 8", "lane % 16", "ragged_dense", "FAIL"),
    "diagonal": Bug("start + Row(half)", "start + Row(half) + 1", "causal", "FAIL", ", task"),
    "kv_head": Bug("task.head / (heads / int(args.kv_heads))", "task.head % 2", "grouped", "FAIL"),
    "empty_row": Bug("sum == 0 ? 0 : pair", "pair", _EMPTY_ROW, "FAIL"),
    "gaps_ignored": Bug("task.may_have_gaps", "false", "gaps", "FAIL", " ?"),
    "descending_list": Bug("first < rest_.end", "false", "unchecked_malformed", "FAIL"),
    "row_past_the_end": Bug(
        "rows.end - rows.first", "rows.end - rows.first + 1", "ragged_dense", "AddressSanitizer"
    ),
    "short_wait": Bug(
        "ptx::WaitCopies<kStages - 2>()", "ptx::WaitCopies<kStages - 1>()", "ragged_dense", "FAIL"
    ),
    "no_barrier": Bug(
        "ptx::SyncBlock()", NOTHING, "many_tiles", "FAIL", ";\n    const int vacated"
    ),
    "no_warp_barrier": Bug(
        "ptx::SyncWarp()", NOTHING, _EMPTY_ROW, "FAIL", ";\n    KW_UNROLL\n    for (int done"
    ),
    "barrier_in_a_branch": Bug(
        "ptx::SyncWarp()",
        "ptx::Lane() ? void() : ptx::SyncWarp()",
        "ragged_dense",
        "the lanes of a warp diverged at a collective instruction",
        ";\n    if (ptx::Lane() == 0) stored = walk",
    ),
    "no_swizzle": Bug("chunk ^ row % 8", "chunk", "ragged_dense", "ldmatrix has a bank conflict"),
    "slot_too_far": Bug(
        "slot * kSlotBytes",
        "2 * slot * kSlotBytes",
        "many_tiles",
        "an address is outside shared memory",
    ),
    "odd_source": Bug(
        "(rows.first + row) * stride",
        "(rows.first + row) * stride + 1",
        "ragged_dense",
        "cp.async has a misaligned source",
    ),
    "copy_never_awaited": Bug(
        "ptx::WaitCopies<0>()",
        "ptx::CopyAsync(Slot(0), nullptr, false)",
        "no_keys",
        "a thread ended with copies in flight",
    ),
}

_DEADLOCK = "deadlock: every thread has ended or waits for good"
_AWAIT_Q = "ptx::Wait(s.q_full, 0)"
_AWAIT_V = "ptx::Wait(shared().v_full[at.stage], at.phase)"
_WEIGH = "band_.Weigh(scores_)"

SM90_BUGS = {
    "wrong_phase": Bug("group ^ 1", "group & 0", "many_tiles", _DEADLOCK, "; AwaitKeys"),
    "arrival_missing": Bug("ArriveAsWarp(s.q_free)", NOTHING, "no_keys", _DEADLOCK),
    "too_many_bytes": Bug("sizeof panels", "sizeof panels + 16", "no_keys", _DEADLOCK),
    "too_few_bytes": Bug(
        "sizeof panels",
        "sizeof panels / 2",
        "no_keys",
        "the bytes that an mbarrier expected are not those that landed",
    ),
    "two_arrivals": Bug(
        _AWAIT_Q,
        "ptx::Arrive(s.q_full)",
        "no_keys",
        "an mbarrier has more arrivals in a phase than it counts",
    ),
    "never_initialised": Bug(
        "ptx::InitBarrier(s.q_full, 1)", NOTHING, "no_keys", "an mbarrier was never initialised"
    ),
    "initialised_unfenced": Bug(
        "ptx::FenceAsyncProxy()",
        NOTHING,
        "no_keys",
        "TMA reports to an mbarrier with no proxy fence since its initialisation",
        ";\n  }",
    ),
    "zeros_unfenced": Bug(
        "ptx::FenceAsyncProxy()",
        NOTHING,
        "padded_keys",
        "wgmma reads what a thread wrote, with no proxy fence between",
        ";\n    ptx::SyncWarp",
    ),
    "values_untrimmed": Bug("keys.size() < kKeys", "false", "padded_keys", "FAIL"),
    "no_map": Bug(
        "params.q_map", "params.k_map", "no_keys", "a tensor map is not one of swizzled panels"
    ),
    "tile_misaligned": Bug(
        "&panels[panel][0]",
        "&panels[panel][8]",
        "no_keys",
        "an address in shared memory is misaligned",
    ),
    "queries_never_awaited": Bug(
        _AWAIT_Q, NOTHING, "no_keys", "a block ended with a TMA load in flight"
    ),
    "values_never_awaited": Bug(_AWAIT_V, NOTHING, "many_tiles", "FAIL"),
    "stage_refilled_early": Bug(
        "ptx::Wait(s.v_free[at.stage], at.phase ^ 1)", NOTHING, "many_tiles", "emulator:"
    ),
    "output_over_live_queries": Bug("ptx::Wait(s.q_free, 0)", NOTHING, "huge_scores", "emulator:"),
    "too_many_registers": Bug(
        "ptx::AcquireRegisters<kConsumerRegisters>()",
        "ptx::AcquireRegisters<kConsumerRegisters + 8>()",
        "no_keys",
        _DEADLOCK,
    ),
    "leading_offset": Bug("kRows * kRowBytes", "8 * kRowBytes", "many_tiles", "FAIL", ", 8"),
    "swizzle_mode": Bug(
        "q(0)",
        "q(0) ^ uint64_t{3} << 62",
        "many_tiles",
        "a descriptor has other bits than those of the 128-byte swizzle",
    ),
    "rows_for_each_warp": Bug(
        "warp_ / 4 * 64",
        "warp_ % 2 * 64",
        "many_tiles",
        "the warps of a warpgroup started different products",
    ),
    "no_product_fence": Bug(
        "ptx::FenceProducts()",
        NOTHING,
        "many_tiles",
        "wgmma has no fence since the registers were last the thread's",
        ";\n    KW_UNROLL",
    ),
    "scores_read_early": Bug(
        _WEIGH,
        f"kLaterGroups ? void(scores_[0][0] = band_.output[0][0]) : void(), {_WEIGH}",
        "many_tiles",
        "FAIL",
    ),
    "output_rescaled_early": Bug(
        _WEIGH,
        f"{_WEIGH}, band_.Rescale()",
        "many_tiles",
        "a thread changed wgmma's accumulators before its wait",
    ),
    "weights_replaced_early": Bug(
        _WEIGH,
        f"{_WEIGH}, Band::Round(scores_, 0, weights_[0])",
        "many_tiles",
        "a thread changed wgmma's operand before its wait",
    ),
    "products_never_awaited": Bug(
        "ptx::WaitProducts<0>()",
        "ptx::WaitProducts<1>()",
        "huge_scores",
        "a warp ended with products in flight",
    ),
}

BUGS = SM80_BUGS | SM90_BUGS

_SWITCH = """\
#include <cstdlib>
#include <cstring>
inline bool Planted(const char* name) {
  static const char* const chosen = std::getenv("KW_PLANTED_BUG");
  return chosen && !std::strcmp(chosen, name);
}
"""


def main() -> None:
    """These headers have guards, which the copy keeps, so including it first hides them."""
    text = "".join(Path(path).read_text(encoding="utf-8") for path in sys.argv[1:])
    # The slow path for what is not finite would also mend the NaN that marks a wrong read.
    text = text.replace("MendOutput<", "if (false) MendOutput<")
    switches: dict[tuple[int, int], str] = {}
    for name, bug in BUGS.items():
        if text.count(place := bug.right + bug.followed_by) != 1:
            sys.exit(f"bug '{name}': the kernels no longer have {place!r} exactly once")
        span = text.index(place), text.index(place) + len(bug.right)
        switches[span] = f'(Planted("{name}") ? ({bug.wrong}) : ({switches.get(span, bug.right)}))'
    for (start, end), switch in sorted(switches.items(), reverse=True):
        text = text[:start] + switch + text[end:]
    sys.stdout.write(_SWITCH + text)


if __name__ == "__main__":
    main()
