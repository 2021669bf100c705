// Stand-ins for the part of CATLASS that ascend-catlass-dsl ships: architectures, layouts, shapes,
// policies and tile operations. Used only when those real headers are not at hand.
#pragma once

#include "ascendc_shim.h"

namespace tla {
template <uint32_t Value>
using Int = std::integral_constant<uint32_t, Value>;
template <class... Sides>
struct Shape {};
}  // namespace tla

namespace Catlass {

enum class Status { kSuccess, kInvalid };

namespace Arch {
template <uint32_t L0CKiB, uint32_t UbKiB>
struct Memories {
  static constexpr uint32_t L1_SIZE = 512 << 10, L0A_SIZE = 64 << 10, L0B_SIZE = 64 << 10;
  static constexpr uint32_t L0C_SIZE = L0CKiB << 10, UB_SIZE = UbKiB << 10;
};
using AtlasA2 = Memories<128, 192>;
using Ascend950 = Memories<256, 248>;
}  // namespace Arch

namespace layout {
struct RowMajor;
struct ColumnMajor;
struct zN;
struct nZ;
struct VectorLayout;
}  // namespace layout

template <uint32_t Rows, uint32_t Columns, uint32_t Depth>
struct GemmShape {
  static constexpr uint32_t M = Rows, N = Columns, K = Depth;
};
template <uint32_t Rows, uint32_t Columns>
struct MatrixShape;

namespace Gemm {

template <class E, class L>
struct GemmType {
  using Element = E;
  using Layout = L;
};

template <bool UnitFlag>
struct MmadAtlasA2Pingpong {
  using ArchTag = Arch::AtlasA2;
  static constexpr uint32_t STAGES = 2;
};

template <bool UnitFlag, bool ShuffleK>
using MmadAtlasA2Preload = MmadAtlasA2Pingpong<UnitFlag>;

template <uint32_t Preload, uint32_t L1, uint32_t L0A, uint32_t L0B, uint32_t L0C, bool UnitFlag,
          bool ShuffleK>
struct MmadAtlasA2PreloadAsync {
  using ArchTag = Arch::AtlasA2;
  static constexpr uint32_t L1_STAGES = L1, L0A_STAGES = L0A, L0B_STAGES = L0B, L0C_STAGES = L0C;
};

template <auto... Parameters>
struct MmadAtlasA2PreloadAsyncWithCallback : MmadAtlasA2PreloadAsync<Parameters...> {};

template <class Architecture, bool UnitFlag, bool Hf32, uint32_t L0C, bool Resident, uint32_t L1A,
          uint32_t L1B, uint32_t L0A, uint32_t L0B>
struct MmadPingpong {
  using ArchTag = Architecture;
  static constexpr uint32_t L1A_STAGES = L1A, L0A_STAGES = L0A, L0B_STAGES = L0B, L0C_STAGES = L0C;
};

namespace helper {
template <class L1, class L0, class A, class B>
struct TileShapeAlignChecker {
  static_assert(((L1::M | L0::M | L1::K | L0::K) * sizeof(A) |
                 (L1::N | L0::N | L1::K | L0::K) * sizeof(B)) %
                        32 ==
                    0,
                "a side of a tile is not aligned");
};
}  // namespace helper

namespace Tile {
template <class...>
struct TileCopy {
  using CopyGmToL1A = char;
  using CopyGmToL1B = char;
  using CopyL1ToL0A = char;
  using CopyL1ToL0B = char;
  using CopyL0CToGm = char;
};
template <class ArchTag, class A, class LayoutA, class B, class LayoutB, class C, class LayoutC,
          class Bias>
struct PackedTileCopyTla {
  using LayoutTagA = LayoutA;
  using LayoutTagB = LayoutB;
  using LayoutTagC = LayoutC;
};
}  // namespace Tile

}  // namespace Gemm

namespace Epilogue {

template <uint32_t Stages>
struct EpilogueAtlasA2PerTokenDequant;
struct EpilogueAtlasA2ElemWiseNoSource;

namespace Tile {
template <class ArchTag, class Type, class Shape>
struct TileRowBroadcastMul {};
template <class ArchTag, class Type, uint32_t Length>
struct TileBroadcastOneBlk {};
template <class ArchTag, class Type, class Shape>
struct TileOneBlkColumnBroadcastMul {};
template <class ArchTag, class Type, uint32_t Length>
struct TileElemWiseGelu {};
template <class...>
struct TileCopy {};
struct EpilogueHorizontalTileSwizzle {};
}  // namespace Tile

}  // namespace Epilogue
}  // namespace Catlass
