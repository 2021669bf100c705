// References, exceptions and plain values, on CPython's stable ABI.
#ifndef KERNELS_OPS_PYTHON_OBJECTS_H_
#define KERNELS_OPS_PYTHON_OBJECTS_H_

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/ops/tensor.h"

namespace kw::ops {

// Thrown when a Python exception is already set.
struct PythonError {};

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, DropReference>;

// Takes the new reference that a function of the C API returned, or throws if it failed.
inline Reference Own(PyObject* object) {
  if (!object) throw PythonError();
  return Reference(object);
}

std::string TextOf(PyObject* object);
std::string TypeNameOf(PyObject* object);

// Each throws an error that begins with `name`.
void Read(const char* name, PyObject* object, bool& value);
void Read(const char* name, PyObject* object, int64_t& value);
void Read(const char* name, PyObject* object, double& value);
void Read(const char* name, PyObject* object, std::string& value);
void Read(const char* name, PyObject* object, std::vector<int64_t>& values);

// As in PyTorch, one integer stands for all of them.
template <size_t Size>
void Read(const char* name, PyObject* object, std::array<int64_t, Size>& values) {
  if (!PySequence_Check(object)) {
    Read(name, object, values[0]);
    return values.fill(values[0]);
  }
  std::vector<int64_t> given;
  Read(name, object, given);
  Require(given.size() == Size, name, ": expected ", Size, " integers, not ", given.size());
  std::copy(given.begin(), given.end(), values.begin());
}

void WithoutGil(const std::function<void()>& work);

// The body of a function that Python calls. C++ exceptions become Python's, and name `function`.
PyObject* Translated(const char* function, const std::function<Reference()>& body);

template <class Function>
PyMethodDef FastMethod(const char* name, Function* function) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
          METH_FASTCALL, nullptr};
}

inline PyModuleDef ModuleOf(const char* name, PyMethodDef* methods) {
  return {PyModuleDef_HEAD_INIT, name, nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};
}

}  // namespace kw::ops

#endif  // KERNELS_OPS_PYTHON_OBJECTS_H_
