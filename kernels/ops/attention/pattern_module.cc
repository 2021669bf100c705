// The extension behind kernelworks.ops.random_index_list.
#include "kernels/ops/attention/block_shape.h"
#include "kernels/ops/attention/pattern.h"
#include "kernels/python/objects.h"

namespace kw::ops {
namespace {

int64_t ReadAtLeast(int64_t least, const char* name, PyObject* object) {
  int64_t value;
  Read(name, object, value);
  Require(value >= least, name, ": must be at least ", least, ", and is ", value);
  return value;
}

Frame ReadFrame(PyObject* object, const std::array<int64_t, 2>& block_shape) {
  if (object == Py_None) return {};
  if (PyUnicode_Check(object)) {
    Require(TextOf(object) == "default", "frame: expected four integers, 'default' or None, not '",
            TextOf(object), "'");
    return Frame::Default(block_shape[0], block_shape[1]);
  }
  std::array<int64_t, 4> sides;
  Read("frame", object, sides);
  return {sides[0], sides[1], sides[2], sides[3]};
}

// (batch, heads, s_q, s_kv, sparsity, block_shape, frame, seed) -> (bytearray, shape)
Reference Draw(PyObject* const* given) {
  const int64_t batch = ReadAtLeast(0, "batch", given[0]),
                heads = ReadAtLeast(0, "heads", given[1]);
  const int64_t s_q = ReadAtLeast(1, "s_q", given[2]), s_kv = ReadAtLeast(1, "s_kv", given[3]);
  const Sparsity sparsity = Sparsity::Parse(TextOf(given[4]));
  std::array<int64_t, 2> block_shape;
  Read("block_shape", given[5], block_shape);
  const auto [rows, columns] = BlockGrid(s_q, s_kv, block_shape);
  const Pattern pattern(rows, columns, sparsity, ReadFrame(given[6], block_shape));
  const int64_t seed = ReadAtLeast(0, "seed", given[7]);

  int64_t grids, size;
  if (__builtin_mul_overflow(batch, heads, &grids) ||
      __builtin_mul_overflow(grids, rows * columns * 2, &size)) {
    throw std::bad_alloc();
  }
  const Reference bytes = Own(PyByteArray_FromStringAndSize(nullptr, 0));
  if (PyByteArray_Resize(bytes.get(), size)) throw PythonError();
  auto* const sabi = reinterpret_cast<uint16_t*>(PyByteArray_AsString(bytes.get()));
  WithoutGil([&] { pattern.Fill(sabi, grids, seed); });
  return Own(Py_BuildValue("O(nnnn)", bytes.get(), batch, heads, rows, columns));
}

PyObject* Serve(PyObject*, PyObject* const* given, Py_ssize_t count) {
  return Translated("random_index_list", [&] {
    if (count != 8) throw TypeError("expected 8 arguments");
    return Draw(given);
  });
}

PyMethodDef methods[] = {FastMethod("draw", Serve), {}};
PyModuleDef definition = ModuleOf("_pattern", methods);

}  // namespace
}  // namespace kw::ops

PyMODINIT_FUNC PyInit__pattern() { return PyModuleDef_Init(&kw::ops::definition); }
