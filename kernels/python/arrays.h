// The two kinds of tensor that Python passes: how to view, copy and make one.
#pragma once

#include "kernels/python/dlpack.h"
#include "kernels/python/objects.h"

namespace kw::ops {

struct Names {
  static const Names& Get() {
    static const Names names;
    return names;
  }
  static PyObject* Intern(const char* text) {
    return Own(PyUnicode_InternFromString(text)).release();
  }

  PyObject* numpy = Intern("numpy");
  PyObject* ndarray = Intern("ndarray");
  PyObject* empty = Intern("empty");
  PyObject* array_struct = Intern("__array_struct__");
  PyObject* dtype = Intern("dtype");
  PyObject* type = Intern("type");
  PyObject* name = Intern("__name__");
  PyObject* mask = Intern("mask");
  PyObject* untyped_storage = Intern("untyped_storage");
  PyObject* storage_offset = Intern("storage_offset");
  PyObject* nbytes = Intern("nbytes");
};

// The first `count` values, each times `factor`.
inline Reference TupleOf(const std::array<int64_t, kMaxRank>& values, int count, int factor = 1) {
  Reference tuple = Own(PyTuple_New(count));
  for (int i = 0; i < count; ++i) {
    PyTuple_SetItem(tuple.get(), i, Own(PyLong_FromLongLong(values[i] * factor)).release());
  }
  return tuple;
}

inline Reference TupleOf(const Shape& shape) { return TupleOf(shape.sizes, shape.rank); }

// `owner` keeps the memory alive, where the tensor itself does not.
struct Export {
  Tensor view;
  bool aligned;
  Reference owner;
  bool writable = true;
};

inline Export Exported(const char* name, PyObject* object, const DLTensor& source,
                       Reference owner) {
  if (!DTypeName(DTypeOf(source.dtype))) {
    const std::string dtype = TextOf(Attribute(object, Names::Get().dtype).get());
    throw TypeError(Join(name, ": dtype ", dtype, " is not supported"));
  }
  const Tensor view = ViewOf(name, source);
  const bool aligned = reinterpret_cast<uintptr_t>(view.data) % ElementBytes(view.dtype) == 0;
  return {view, aligned, std::move(owner)};
}

class NumpyArrays {
 public:
  // Whoever has an array has imported NumPy, so it is never imported here.
  NumpyArrays() {
    PyObject* numpy = PyDict_GetItem(PyImport_GetModuleDict(), Names::Get().numpy);
    if (!numpy || numpy == Py_None) return;
    numpy_.reset(Py_NewRef(numpy));
    class_ = Attribute(numpy, Names::Get().ndarray);
  }

  bool Holds(PyObject* object) const { return class_ && IsInstance(object, class_.get()); }

  Export View(const char* name, PyObject* array) const {
    const bool subclass = reinterpret_cast<PyObject*>(Py_TYPE(array)) != class_.get();
    if (subclass && PyObject_HasAttr(array, Names::Get().mask)) {
      throw TypeError(Join(name, ": its mask would be ignored; pass ", name, ".filled(...)"));
    }
    Reference capsule = Attribute(array, Names::Get().array_struct);
    const auto& described = Open<ArrayStruct>(capsule.get(), nullptr);
    const int bytes = described.element_bytes;
    const DLDataType type{TypeCode(array, described), static_cast<uint8_t>(bytes * 8), 1};
    const DLTensor source{described.data,
                          {kDLCPU, 0},
                          described.rank,
                          type,
                          described.sizes,
                          described.strides_in_bytes,
                          0};
    Export found = Exported(name, array, source, std::move(capsule));
    Require(described.flags & kNativeByteOrder, name,
            ": its byte order is not this machine's; convert it");
    found.writable = described.flags & kWritable;
    for (int axis = 0; axis < described.rank; ++axis) {
      found.aligned &= found.view.strides[axis] % bytes == 0 || found.view.size(axis) == 1;
      found.view.strides[axis] /= bytes;
    }
    return found;
  }

  Reference Copy(PyObject* array) const {
    return Own(PyObject_CallMethod(class_.get(), "copy", "O", array));
  }

  // The array's memory, with the sizes and strides of `view`.
  Reference Strided(PyObject* array, const Tensor& view) const {
    // as_strided knows no type of ml_dtypes, so it gets bytes of the same size.
    const Reference tricks = Own(PyImport_ImportModule("numpy.lib.stride_tricks"));
    const std::string opaque = Join("V", ElementBytes(view.dtype));
    const Reference bytes = Own(PyObject_CallMethod(array, "view", "s", opaque.c_str()));
    const Reference strides = TupleOf(view.strides, view.rank(), ElementBytes(view.dtype));
    const Reference spread = Own(PyObject_CallMethod(tricks.get(), "as_strided", "OOO", bytes.get(),
                                                     TupleOf(view.shape).get(), strides.get()));
    return Own(
        PyObject_CallMethod(spread.get(), "view", "O", Attribute(array, Names::Get().dtype).get()));
  }

  // NumPy aligns only to 16 bytes, so this is a part of a longer array.
  Reference NewAligned(const Shape& shape, DType dtype) const {
    constexpr int64_t kLine = 64;
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (__builtin_mul_overflow(count, shape.sizes[axis], &count)) throw std::bad_alloc();
    }
    const Reference longer = New({1, {std::min(count, INT64_MAX - kLine) + kLine}}, dtype);
    const auto address = reinterpret_cast<uintptr_t>(View("the result", longer.get()).view.data);
    const int64_t first = -address % kLine / ElementBytes(dtype);
    const Reference part = Own(PySequence_GetSlice(longer.get(), first, first + count));
    return Own(PyObject_CallMethod(part.get(), "reshape", "(O)", TupleOf(shape).get()));
  }

  Reference New(const Shape& shape, DType dtype) const {
    // Importing it teaches NumPy the name.
    if (std::count(std::begin(kOfMlDtypes), std::end(kOfMlDtypes), dtype) &&
        !PyDict_GetItemString(PyImport_GetModuleDict(), "ml_dtypes")) {
      Own(PyImport_ImportModule("ml_dtypes"));
    }
    const Reference type = Own(PyUnicode_FromString(DTypeName(dtype)));
    return Call(Attribute(numpy_.get(), Names::Get().empty).get(), TupleOf(shape).get(),
                type.get());
  }

 private:
  // What `__array_struct__` holds. Unlike NumPy's `__dlpack__`, it also describes bfloat16 arrays,
  // and read-only ones in every release.
  struct ArrayStruct {
    int version, rank;
    char kind;
    int element_bytes, flags;
    int64_t *sizes, *strides_in_bytes;
    char* data;
  };
  static constexpr int kNativeByteOrder = 0x200, kWritable = 0x400;
  static constexpr DType kOfMlDtypes[] = {DType::kBfloat16, DType::kFloat8E4M3, DType::kFloat8E5M2};

  static uint8_t TypeCode(PyObject* array, const ArrayStruct& described) {
    if (described.element_bytes > 8) return kDLOpaqueHandle;
    switch (described.kind) {
      case 'i':
        return kDLInt;
      case 'u':
        return kDLUInt;
      case 'f':
        if (described.element_bytes > 1) return kDLFloat;
        break;
      case 'b':
        return kDLBool;
    }
    const Names& names = Names::Get();
    const Reference scalar = Attribute(Attribute(array, names.dtype).get(), names.type);
    const std::string name = TextOf(Attribute(scalar.get(), names.name).get());
    for (const DType dtype : kOfMlDtypes) {
      if (name == DTypeName(dtype)) return static_cast<int>(dtype) >> 8;
    }
    return kDLOpaqueHandle;
  }

  Reference numpy_, class_;
};

// PyTorch's tensors, through the `Framework` tuple of the generated `_torch` module.
class FrameworkTensors {
 public:
  explicit FrameworkTensors(PyObject* framework) : framework_(framework) {}

  bool Holds(PyObject* object) const {
    return framework_ != Py_None && IsInstance(object, Item(kClass));
  }

  Export View(const char* name, PyObject* tensor) const {
    if (Item(kExchange) != Py_None) {
      const auto& api = Open<DLPackExchangeAPI>(Item(kExchange), "dlpack_exchange_api");
      if (api.header.version.major == DLPACK_MAJOR_VERSION && api.dltensor_from_py_object_no_sync) {
        DLTensor source;
        if (api.dltensor_from_py_object_no_sync(tensor, &source) == 0) {
          return Exported(name, tensor, source, nullptr);
        }
        PyErr_Clear();  // The slower way says more.
      }
    }
    Reference capsule(PyObject_CallFunctionObjArgs(Item(kToDLPack), tensor, nullptr));
    if (!capsule) {
      if (!PyErr_ExceptionMatches(PyExc_Exception)) throw PythonError();
      throw TypeError(Join(name, ": expected a dense tensor (", TakeErrorText(), ")"));
    }
    // The capsule is never marked as consumed, so dropping it runs the producer's deleter.
    const DLTensor& source = Open<DLManagedTensor>(capsule.get(), "dltensor").dl_tensor;
    return Exported(name, tensor, source, std::move(capsule));
  }

  Reference Copy(PyObject* tensor) const { return Call(Item(kCopy), tensor); }

  // A storage can be resized under its tensors, and DLPack does not say how large it is.
  void RequireStorage(const char* name, PyObject* tensor, const Tensor& view) const {
    if (view.empty()) return;
    const Names& names = Names::Get();
    const auto ask = [](PyObject* object, PyObject* method) {
      return Own(PyObject_CallMethodObjArgs(object, method, nullptr));
    };
    int64_t last, bytes;
    Read(name, ask(tensor, names.storage_offset).get(), last);
    Read(name, ask(ask(tensor, names.untyped_storage).get(), names.nbytes).get(), bytes);
    for (int axis = 0; axis < view.rank(); ++axis)
      last += (view.size(axis) - 1) * view.stride(axis);
    const int64_t needed = (last + 1) * ElementBytes(view.dtype);
    Require(needed <= bytes, name, ": its shape needs a storage of ", needed, " bytes, and it has ",
            bytes);
  }

  Reference Strided(PyObject* tensor, const Tensor& view) const {
    return Own(PyObject_CallMethod(tensor, "as_strided", "OO", TupleOf(view.shape).get(),
                                   TupleOf(view.strides, view.rank()).get()));
  }

  Reference New(PyObject* like, const Shape& shape, DType dtype) const {
    const Reference type = Own(PyUnicode_FromString(DTypeName(dtype)));
    return Call(Item(kNewEmpty), like, TupleOf(shape).get(), type.get());
  }

  HostThreads Threads() const {
    HostThreads host;
    Read("the thread count", Call(Item(kThreadCount)).get(), host.count);
    host.parallel = reinterpret_cast<decltype(host.parallel)>(PyLong_AsVoidPtr(Item(kParallel)));
    return host;
  }

 private:
  enum Position { kClass, kToDLPack, kExchange, kNewEmpty, kCopy, kThreadCount, kParallel };

  PyObject* Item(Position position) const {
    PyObject* item = PyTuple_GetItem(framework_, position);
    if (!item) throw PythonError();
    return item;
  }

  PyObject* const framework_;
};

}  // namespace kw::ops
