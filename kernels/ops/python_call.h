// One call of a generated dispatcher from Python.
#ifndef KERNELS_OPS_PYTHON_CALL_H_
#define KERNELS_OPS_PYTHON_CALL_H_

#include <optional>

#include "kernels/ops/dispatch.h"
#include "kernels/ops/python_objects.h"

namespace kw::ops {

// Python passes `framework, stream, *arguments`, and the first of the arguments is a tensor.
// `framework` is None, or how to handle the tensors that are not NumPy's: the tuple
// `(tensor_class, to_dlpack(tensor), new_empty(like, shape, dtype_name))`.
class PythonCall final : public Caller {
 public:
  // `body` reads each of the operator's `expected` arguments, and then calls its dispatcher.
  static PyObject* Serve(const char* function, PyObject* const* given, Py_ssize_t count,
                         int expected, void (*body)(PythonCall&));

  template <class Value>
  Value Next(const char* name) {
    Value value{};
    Take(name, *next_++, value);
    return value;
  }

  Tensor NewResult(const Shape& shape, DType dtype) override;
  void WarnDeprecated(const char* message) override;
  void RunKernel(const std::function<void()>& kernel) override { WithoutGil(kernel); }
  void* stream() const override { return stream_; }

 private:
  explicit PythonCall(PyObject* const* given);

  template <class Value>
  void Take(const char* name, PyObject* object, Value& value) {
    Read(name, object, value);
  }
  template <class Value>
  void Take(const char* name, PyObject* object, std::optional<Value>& value) {
    if (object != Py_None) Take(name, object, value.emplace());
  }
  void Take(const char* name, PyObject* object, Tensor& tensor);

  Tensor ViewOfArray(const char* name, PyObject* array);
  Tensor ViewOfTensor(const char* name, PyObject* tensor);
  Reference Results();

  // Borrowed from the Python caller.
  PyObject* const framework_;
  PyObject* const first_;
  PyObject* const* next_;

  void* const stream_;
  const char* first_name_ = nullptr;
  Reference numpy_;  // Set if the tensors are NumPy's.
  Reference class_;  // What every tensor must be an instance of. Null if the first is no tensor.
  std::vector<Reference> exports_;  // They keep the views' memory alive.
  std::vector<Reference> results_;
};

}  // namespace kw::ops

#endif  // KERNELS_OPS_PYTHON_CALL_H_
