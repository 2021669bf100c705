#include "kernels/ops/gemm/op.h"

#include "kernels/runtime/api.h"

namespace kw {
namespace {

void CheckProduct(Product& g) {
  CheckSize("m", g.m);
  CheckSize("n", g.n);
  CheckSize("k", g.k);
  CheckMatrix("a", g.a, kFloats, g.m, g.k, Use::kRead);
  CheckMatrix("b", g.b, kFloats, g.k, g.n, Use::kRead);
  CheckMatrix("c", g.c, kFloats, g.m, g.n, Use::kWritten);
  const bool writes = g.m && g.n && g.k;
  Require(!writes || (g.c.data != g.a.data && g.c.data != g.b.data), "c: it is also an input");
}

void CheckStacked(const char* name, const kw_matrix& matrix, int64_t rows, int64_t columns,
                  const kw_matmul_args& given, int64_t kw_stack_axis::* stride, Use use) {
  Axis axes[KW_MAX_STACK_AXES + 2] = {{rows, matrix.row_stride}, {columns, matrix.column_stride}};
  for (int axis = 0; axis < given.stack_axes; ++axis) {
    axes[axis + 2] = {given.stack[axis].count, given.stack[axis].*stride};
  }
  CheckArray(name, matrix.data, matrix.dtype, axes, given.stack_axes + 2, use);
}

// A dimension of 1 has no stride to speak of, so such a matrix has both layouts.
std::string Spelling(const kw_matrix& matrix, int64_t rows, int64_t columns) {
  const bool row = matrix.column_stride == 1 || columns == 1;
  const bool column = matrix.row_stride == 1 || rows == 1;
  return NameOf(matrix.dtype) + (row && column ? std::string{':', kAnything}
                                 : row         ? ":row"
                                 : column      ? ":column"
                                               : ":strided");
}

Fields CaseOfProduct(const Product& g) {
  Fields fields;
  fields.Number("m", g.m).Number("n", g.n).Number("k", g.k);
  fields.Text("A", Spelling(g.a, g.m, g.k)).Text("B", Spelling(g.b, g.k, g.n));
  fields.Text("C", Spelling(g.c, g.m, g.n));
  return fields;
}

}  // namespace

Product Gemm::Args::At(int64_t index) const {
  Product g = *this;
  for (int axis = axes; axis-- > 0; index /= stack[axis].count) {
    Advance(g, stack[axis], index % stack[axis].count);
  }
  return g;
}

Gemm::Args Gemm::Validated(const void* pointer) {
  const auto given = ReadSized<kw_matmul_args>("args", pointer, KW_END_OF(kw_matmul_args, stack));
  Args args({given.m, given.n, given.k, given.alpha, given.beta, given.a, given.b, given.c});
  CheckRange("stack_axes", given.stack_axes, 0, KW_MAX_STACK_AXES);
  Require(given.stack || !given.stack_axes, "stack: the pointer is null");
  for (int axis = 0; axis < given.stack_axes; ++axis) {
    CheckSize("stack", given.stack[axis].count);
    if (given.stack[axis].count == 0) args.m = args.n = args.count = 0;
  }
  CheckProduct(args);
  if (given.stack_axes == 0 || IsEmpty(args)) return args;

  CheckStacked("a", args.a, args.m, args.k, given, &kw_stack_axis::a_stride, Use::kRead);
  CheckStacked("b", args.b, args.k, args.n, given, &kw_stack_axis::b_stride, Use::kRead);
  CheckStacked("c", args.c, args.m, args.n, given, &kw_stack_axis::c_stride, Use::kWritten);
  for (int axis = 0; axis < given.stack_axes; ++axis) {
    kw_stack_axis next = given.stack[axis];
    if (next.count == 1) continue;
    if (args.k == 0) next.a_stride = next.b_stride = 0;
    args.count *= next.count;
    if (const kw_stack_axis* outer = args.axes ? &args.stack[args.axes - 1] : nullptr;
        outer && outer->a_stride == next.count * next.a_stride &&
        outer->b_stride == next.count * next.b_stride &&
        outer->c_stride == next.count * next.c_stride) {
      next.count *= args.stack[--args.axes].count;
    }
    args.stack[args.axes++] = next;
  }
  return args;
}

Fields Gemm::CaseOf(const Args& args) {
  Fields fields = CaseOfProduct(args);
  fields.Any("group_count");
  if (args.count > 1) fields.Number("stack", args.count);
  return fields;
}

GroupedMatmul::Args GroupedMatmul::Validated(const void* given) {
  auto args = ReadSized<Args>("args", given, KW_END_OF(Args, b_group_stride));
  CheckSize("groups", args.groups);
  Require(args.groups || !args.m, "group_ends: it is empty, and a has ", args.m, " rows");
  CheckArray("group_ends", args.group_ends, KW_INT64, {{args.groups, 1}}, Use::kRead);
  Product whole = {args.m, args.groups ? args.n : 0, args.k, 1, 0, args.a, args.b, args.c};
  CheckProduct(whole);
  CheckArray("b", args.b.data, args.b.dtype,
             {{args.groups, args.b_group_stride},
              {args.k, args.b.row_stride},
              {args.n, args.b.column_stride}},
             Use::kRead);
  args.a = whole.a;
  args.b = whole.b;
  args.c = whole.c;
  return args;
}

Fields GroupedMatmul::CaseOf(const Args& args) {
  return CaseOfProduct(RowsOf(args, 0, 0, args.m)).Number("groups", args.groups);
}

void GroupedMatmul::CheckGroupEnds(const Args& args, const int64_t* ends) {
  for (int64_t group = 0, start = 0; group < args.groups; start = ends[group++]) {
    Require(ends[group] >= start && ends[group] <= args.m, "group_ends[", group, "]: must be from ",
            start, ", where the group starts, to the ", args.m, " rows of a, and is ", ends[group]);
    Require(group + 1 < args.groups || ends[group] == args.m, "group_ends[", group,
            "]: the last group ends at row ", ends[group], ", and a has ", args.m, " rows");
  }
}

Product GroupedMatmul::RowsOf(const Args& args, int64_t group, int64_t first, int64_t rows) {
  const kw_matrix b = Shifted(args.b, group * args.b_group_stride);
  return {rows, args.n, args.k, 1, 0, From(args.a, first, 0), b, From(args.c, first, 0)};
}

KW_ADD_OPERATION(Gemm);
KW_ADD_OPERATION(GroupedMatmul);

}  // namespace kw
