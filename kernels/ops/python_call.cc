#include "kernels/ops/python_call.h"

#include "kernels/ops/dlpack.h"

namespace kw::ops {
namespace {

enum FrameworkItem { kTensorClass, kToDLPack, kNewEmpty };

// What `__array_struct__` holds. Unlike NumPy's `__dlpack__`, it also describes bfloat16 arrays,
// and read-only ones in every release.
struct ArrayStruct {
  int version, rank;
  char kind;
  int element_bytes, flags;
  const int64_t *sizes, *strides_in_bytes;
  char* data;
};
constexpr int kNativeByteOrder = 0x200;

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
  PyObject* mask = Intern("mask");
};

Reference Attribute(PyObject* object, PyObject* name) {
  return Own(PyObject_GetAttr(object, name));
}

PyTypeObject* AsType(PyObject* type) { return reinterpret_cast<PyTypeObject*>(type); }

template <class Contents>
const Contents& Open(const Reference& capsule, const char* label) {
  const void* contents = PyCapsule_GetPointer(capsule.get(), label);
  if (!contents) throw PythonError();
  return *static_cast<const Contents*>(contents);
}

// DLPack's code for an array's elements, or one that stands for no type.
uint8_t TypeCode(PyObject* array, const ArrayStruct& described) {
  constexpr uint8_t kUnknown = 0xFF;
  if (described.element_bytes > 8) return kUnknown;
  switch (described.kind) {
    case 'i':
      return 0;
    case 'u':
      return 1;
    case 'f':
      return 2;
    case 'b':
      return 6;
  }
  const Names& names = Names::Get();
  const Reference scalar = Attribute(Attribute(array, names.dtype).get(), names.type);
  return TextOf(Own(PyType_GetName(AsType(scalar.get()))).get()) == "bfloat16" ? 4 : kUnknown;
}

void RequireKnownDType(const char* name, PyObject* object, const DLPackTensor& tensor) {
  if (DTypeName(tensor.dtype())) return;
  const std::string dtype = TextOf(Attribute(object, Names::Get().dtype).get());
  throw TypeError(Join(name, ": dtype ", dtype, " is not supported"));
}

// The first line of the exception that is set, which this clears.
std::string TakeErrorText() {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  const Reference owned[] = {Reference(type), Reference(value), Reference(traceback)};
  const std::string text = TextOf(value);
  return text.substr(0, text.find('\n'));
}

}  // namespace

PyObject* PythonCall::Serve(const char* function, PyObject* const* given, Py_ssize_t count,
                            int expected, void (*body)(PythonCall&)) {
  return Translated(function, [&] {
    if (count != expected + 2) throw TypeError(Join("expected ", expected + 2, " arguments"));
    PythonCall call(given);
    body(call);
    return call.Results();
  });
}

PythonCall::PythonCall(PyObject* const* given)
    : framework_(given[0]),
      first_(given[2]),
      next_(given + 2),
      stream_(PyLong_AsVoidPtr(given[1])) {
  if (PyErr_Occurred()) throw PythonError();
  exports_.reserve(8);
  if (framework_ != Py_None) {
    Reference tensor_class = Own(PySequence_GetItem(framework_, kTensorClass));
    if (PyObject_TypeCheck(first_, AsType(tensor_class.get()))) {
      class_ = std::move(tensor_class);
      return;
    }
  }
  // Whoever has an array has imported NumPy, so it is never imported here.
  PyObject* numpy = PyDict_GetItem(PyImport_GetModuleDict(), Names::Get().numpy);
  if (!numpy || numpy == Py_None) return;
  numpy_.reset(Py_NewRef(numpy));
  class_ = Attribute(numpy, Names::Get().ndarray);
}

void PythonCall::Take(const char* name, PyObject* object, Tensor& tensor) {
  if (!class_ || !PyObject_TypeCheck(object, AsType(class_.get()))) {
    const std::string expected =
        !first_name_ ? "a NumPy array or a PyTorch tensor"
                     : Join(numpy_ ? "a NumPy array" : "a PyTorch tensor", " like ", first_name_);
    throw TypeError(Join(name, ": expected ", expected, ", not ", TypeNameOf(object)));
  }
  if (!first_name_) first_name_ = name;
  tensor = numpy_ ? ViewOfArray(name, object) : ViewOfTensor(name, object);
}

Tensor PythonCall::ViewOfArray(const char* name, PyObject* array) {
  if (Py_TYPE(array) != AsType(class_.get()) && PyObject_HasAttr(array, Names::Get().mask)) {
    throw TypeError(Join(name, ": its mask would be ignored; pass ", name, ".filled(...)"));
  }
  exports_.push_back(Attribute(array, Names::Get().array_struct));
  const auto& described = Open<ArrayStruct>(exports_.back(), nullptr);
  const int bytes = described.element_bytes;
  const DLPackTensor source{described.data,
                            Device{},
                            described.rank,
                            TypeCode(array, described),
                            static_cast<uint8_t>(bytes * 8),
                            1,
                            described.sizes,
                            described.strides_in_bytes,
                            0};
  RequireKnownDType(name, array, source);
  Require(described.flags & kNativeByteOrder, name,
          ": its byte order is not this machine's; convert it");
  Tensor tensor = ViewOf(name, source);
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    Require(tensor.strides[axis] % bytes == 0 || tensor.size(axis) == 1 || tensor.empty(), name,
            ": its elements are not aligned; copy it");
    tensor.strides[axis] /= bytes;
  }
  return tensor;
}

Tensor PythonCall::ViewOfTensor(const char* name, PyObject* tensor) {
  const Reference to_dlpack = Own(PySequence_GetItem(framework_, kToDLPack));
  Reference capsule(PyObject_CallFunctionObjArgs(to_dlpack.get(), tensor, nullptr));
  if (!capsule) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) throw PythonError();
    throw TypeError(Join(name, ": expected a dense tensor (", TakeErrorText(), ")"));
  }
  // The capsule is never marked as consumed, so dropping it runs the producer's deleter.
  exports_.push_back(std::move(capsule));
  const auto& source = Open<DLPackTensor>(exports_.back(), "dltensor");
  RequireKnownDType(name, tensor, source);
  Tensor view = ViewOf(name, source);
  // Page-locked host memory has a device type of its own, and is read like any other.
  constexpr int kCudaHost = 3;
  if (view.device.type == kCudaHost || view.device.type == Device::kCpu) view.device = Device{};
  return view;
}

Tensor PythonCall::NewResult(const Shape& shape, DType dtype) {
  const Reference sizes = Own(PyTuple_New(shape.rank));
  for (int axis = 0; axis < shape.rank; ++axis) {
    PyTuple_SetItem(sizes.get(), axis, Own(PyLong_FromLongLong(shape.sizes[axis])).release());
  }
  const Reference type = Own(PyUnicode_FromString(DTypeName(dtype)));
  if (numpy_) {
    const Reference empty = Attribute(numpy_.get(), Names::Get().empty);
    results_.push_back(
        Own(PyObject_CallFunctionObjArgs(empty.get(), sizes.get(), type.get(), nullptr)));
    return ViewOfArray("the result", results_.back().get());
  }
  const Reference empty = Own(PySequence_GetItem(framework_, kNewEmpty));
  results_.push_back(
      Own(PyObject_CallFunctionObjArgs(empty.get(), first_, sizes.get(), type.get(), nullptr)));
  return ViewOfTensor("the result", results_.back().get());
}

void PythonCall::WarnDeprecated(const char* message) {
  // Level 1 is the generated entry point.
  if (PyErr_WarnEx(PyExc_DeprecationWarning, message, 2)) throw PythonError();
}

Reference PythonCall::Results() {
  if (results_.size() == 1) return std::move(results_[0]);
  Reference tuple = Own(PyTuple_New(results_.size()));
  for (size_t i = 0; i < results_.size(); ++i)
    PyTuple_SetItem(tuple.get(), i, results_[i].release());
  return tuple;
}

}  // namespace kw::ops
