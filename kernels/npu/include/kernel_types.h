// Stand-ins for CATLASS's block, kernel and device templates and its library API. They take memory
// sizes, stages, alignment and supported types from the base headers, real or not.
#pragma once

#include <vector>

#include "description.h"

#ifdef KERNELWORKS_REAL_BASE_HEADERS
#include "catlass/catlass.hpp"

#include "catlass/arch/arch.hpp"
#include "catlass/epilogue/dispatch_policy.hpp"
#include "catlass/gemm/dispatch_policy.hpp"
#include "catlass/gemm/gemm_type.hpp"
#include "catlass/gemm/helper.hpp"
#include "catlass/gemm_coord.hpp"
#include "catlass/layout/layout.hpp"
#include "catlass/status.hpp"

#include "catlass/epilogue/tile/tile_copy.hpp"
#include "catlass/gemm/tile/tile_copy.hpp"
#else
#include "base_types.h"
#endif

namespace Catlass::StandIn {

// A type or layout with no entry here is an error.
constexpr Dtype DtypeOf(float*) { return Dtype::kFp32; }
constexpr Dtype DtypeOf(half*) { return Dtype::kFp16; }
constexpr Dtype DtypeOf(bfloat16_t*) { return Dtype::kBf16; }
constexpr Dtype DtypeOf(int8_t*) { return Dtype::kInt8; }
constexpr Dtype DtypeOf(int32_t*) { return Dtype::kInt32; }
constexpr Layout LayoutOf(layout::RowMajor*) { return Layout::kRowMajor; }
constexpr Layout LayoutOf(layout::ColumnMajor*) { return Layout::kColumnMajor; }
constexpr Layout LayoutOf(layout::zN*) { return Layout::kZn; }
constexpr Layout LayoutOf(layout::nZ*) { return Layout::kNz; }

template <class Type>
constexpr Operand kOperand = {DtypeOf(static_cast<typename Type::Element*>(nullptr)),
                              LayoutOf(static_cast<typename Type::Layout*>(nullptr)), false};

// Policies name their stage counts in one of three ways.
struct Stages {
  int64_t l1, l0a, l0b, l0c;
};
template <class P, auto = P::STAGES>
constexpr Stages StagesOf(int) {
  return {P::STAGES, P::STAGES, P::STAGES, 1};
}
template <class P, auto = P::L1_STAGES>
constexpr Stages StagesOf(long) {
  return {P::L1_STAGES, P::L0A_STAGES, P::L0B_STAGES, P::L0C_STAGES};
}
template <class P>
constexpr Stages StagesOf(...) {
  return {P::L1A_STAGES, P::L0A_STAGES, P::L0B_STAGES, P::L0C_STAGES};
}

template <class Policy, class L1, class L0, class A, class B, class C>
struct Mmad
    : Gemm::helper::TileShapeAlignChecker<L1, L0, typename A::Element, typename B::Element> {
  using Sizes = typename Policy::ArchTag;
  static constexpr Stages kStages = StagesOf<Policy>(0);
  static constexpr int64_t kA = sizeof(typename A::Element), kB = sizeof(typename B::Element);

  static_assert(L1::M == L0::M && L1::N == L0::N, "L0 and L1 tiles differ in M or N");
  static_assert(L0::K <= L1::K, "the L0 tile is deeper than the L1 tile");
  static_assert((L1::M * kA + L1::N * kB) * L1::K * kStages.l1 <= Sizes::L1_SIZE, "L1 overflows");
  static_assert(kA * L0::M * L0::K * kStages.l0a <= Sizes::L0A_SIZE, "L0A overflows");
  static_assert(kB * L0::N * L0::K * kStages.l0b <= Sizes::L0B_SIZE, "L0B overflows");
  static_assert(kStages.l0c * L0::M * L0::N * 4 <= Sizes::L0C_SIZE, "L0C overflows");

  static constexpr Tile kL1 = {L1::M, L1::N, L1::K}, kL0 = {L0::M, L0::N, L0::K};
  static constexpr Description kDescription = {Kind::kPlain, kOperand<A>, kOperand<B>, kOperand<C>,
                                               kL1,          kL0,         0,           0};
};

template <class>
struct ShapeOf;
template <template <class...> class Tuple, class M, class N, class K>
struct ShapeOf<Tuple<M, N, K>> : GemmShape<M::value, N::value, K::value> {};

template <class Padder>
constexpr Operand Padded(Operand operand) {
  if constexpr (std::is_void_v<Padder>)
    return operand;
  else
    return {operand.dtype, LayoutOf(static_cast<Padder*>(nullptr)), true};
}

template <Kind Family, class Block, class Epilogue, class Swizzle, class PadderA = void,
          class PadderB = void>
struct Kernel {
  static constexpr Description Describe() {
    Description description = Block::kDescription;
    description.kind = Family;
    description.a = Padded<PadderA>(description.a);
    description.b = Padded<PadderB>(description.b);
    if constexpr (!std::is_void_v<Epilogue>) description.c = Epilogue::kOutput;
    description.swizzle_offset = Swizzle::kOffset;
    description.swizzle_direction = Swizzle::kDirection;
    return description;
  }
};

}  // namespace Catlass::StandIn

namespace Catlass::Gemm::Block {

template <class Policy, class L1, class L0, class A, class B, class C>
struct BlockMmad : StandIn::Mmad<Policy, L1, L0, A, B, C> {
  // The real copies fail to instantiate for a type or layout that the hardware lacks.
  using Copies = Tile::TileCopy<typename Policy::ArchTag, A, B, C>;
  static_assert(sizeof(typename Copies::CopyGmToL1A) && sizeof(typename Copies::CopyGmToL1B) &&
                sizeof(typename Copies::CopyL1ToL0A) && sizeof(typename Copies::CopyL1ToL0B) &&
                sizeof(typename Copies::CopyL0CToGm));
};

template <class Policy, class L1, class L0, class A, class B, class C, class Bias, class Copy>
struct BlockMmadTla
    : StandIn::Mmad<Policy, StandIn::ShapeOf<L1>, StandIn::ShapeOf<L0>,
                    GemmType<A, typename Copy::LayoutTagA>, GemmType<B, typename Copy::LayoutTagB>,
                    GemmType<C, typename Copy::LayoutTagC>> {};

template <uint32_t Offset, uint32_t Direction>
struct GemmIdentityBlockSwizzle {
  static constexpr int64_t kOffset = Offset, kDirection = Direction;
};

}  // namespace Catlass::Gemm::Block

namespace Catlass::Epilogue::Block {

template <class Policy, class... Parts>
struct BlockEpilogue;

template <uint32_t Stages, class Sums, class Scale, class TokenScale, class Output, class... Steps>
struct BlockEpilogue<EpilogueAtlasA2PerTokenDequant<Stages>, Sums, Scale, TokenScale, Output,
                     Steps...> {
  static_assert(sizeof...(Steps) == 5 && (sizeof(Steps) && ...));
  static_assert(std::is_same_v<typename Scale::Element, typename Output::Element>);
  static constexpr StandIn::Operand kOutput = StandIn::kOperand<Output>;
};

template <class Sums, class Output, class Activation, class Copy>
struct BlockEpilogue<EpilogueAtlasA2ElemWiseNoSource, Sums, Output, Activation, Copy> {
  static_assert(sizeof(Activation) && sizeof(Copy));
  static constexpr StandIn::Operand kOutput = StandIn::kOperand<Output>;
};

}  // namespace Catlass::Epilogue::Block

namespace Catlass::Gemm::Kernel {

enum class PaddingTag { NO_PADDING, PADDING_NZ };

// The layout before padding stands in for the padder.
template <PaddingTag Tag, class ArchTag, class Element, class Layout, uint32_t Length>
struct PaddingBuilder {
  using Padding = std::conditional_t<Tag == PaddingTag::NO_PADDING, void, Layout>;
  using LayoutAfterPadding = std::conditional_t<
      Tag == PaddingTag::NO_PADDING, Layout,
      std::conditional_t<std::is_same_v<Layout, layout::RowMajor>, layout::zN, layout::nZ>>;
};

template <class Block, class Epilogue, class Swizzle>
using BasicMatmul = StandIn::Kernel<StandIn::Kind::kPlain, Block, Epilogue, Swizzle>;
template <class Block, class Epilogue, class Swizzle>
using BasicMatmulTla = BasicMatmul<Block, Epilogue, Swizzle>;
template <class Block, class Epilogue, class Swizzle, class GroupListElement>
using GroupedMatmulSliceM = StandIn::Kernel<StandIn::Kind::kSliceM, Block, Epilogue, Swizzle>;
template <class Block, class Epilogue, class Swizzle>
using GroupedMatmul = StandIn::Kernel<StandIn::Kind::kGrouped, Block, Epilogue, Swizzle>;
template <class PadderA, class PadderB, class Block, class Epilogue, class Swizzle>
using OptimizedMatmul =
    StandIn::Kernel<StandIn::Kind::kPadded, Block, Epilogue, Swizzle, PadderA, PadderB>;
template <class Block, class Epilogue, class Swizzle, uint32_t WorkspaceStages>
using QuantMatmulMultiStageWorkspace =
    StandIn::Kernel<StandIn::Kind::kDequantize, Block, Epilogue, Swizzle>;
template <class Block, class Epilogue, class Swizzle>
using MatmulActivation = StandIn::Kernel<StandIn::Kind::kGelu, Block, Epilogue, Swizzle>;

}  // namespace Catlass::Gemm::Kernel

namespace Catlass::Gemm::Device {

template <class Kernel>
struct DeviceGemm {
  static constexpr StandIn::Description kDescription = Kernel::Describe();
};

}  // namespace Catlass::Gemm::Device

namespace Catlass::Library {

struct Operation {
  char const* name;
  StandIn::Description description;
};

class Manifest;
void RegisterAllKernels(Manifest& manifest);

class Manifest {
 public:
  Status Initialize() {
    RegisterAllKernels(*this);
    return Status::kSuccess;
  }
  void Append(Operation* operation) { operations_.push_back(operation); }
  std::vector<Operation*> const& GetOperations() const { return operations_; }

 private:
  std::vector<Operation*> operations_;
};

template <StandIn::Kind Family, class Instance>
struct Wrapper : Operation {
  static_assert(Instance::kDescription.kind == Family, "the wrapper is another family's");
  explicit Wrapper(char const* name) : Operation{name, Instance::kDescription} {}
};

template <class Instance>
using BasicMatmulGemmOperation = Wrapper<StandIn::Kind::kPlain, Instance>;
template <class Instance>
using BasicMatmul950GemmOperation = Wrapper<StandIn::Kind::kPlain, Instance>;
template <class Instance>
using GroupedMatmulSliceMGemmOperation = Wrapper<StandIn::Kind::kSliceM, Instance>;
template <class Instance>
using GroupedMatmulGemmOperation = Wrapper<StandIn::Kind::kGrouped, Instance>;
template <class Instance>
using OptimizedMatmulGemmOperation = Wrapper<StandIn::Kind::kPadded, Instance>;
template <class Instance>
using QuantMatmulGemmOperation = Wrapper<StandIn::Kind::kDequantize, Instance>;
template <class Instance>
using MatmulGeluGemmOperation = Wrapper<StandIn::Kind::kGelu, Instance>;

}  // namespace Catlass::Library
