// References, exceptions and plain values, on CPython's stable ABI.
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/python/tensor.h"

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

inline Reference Attribute(PyObject* object, PyObject* name) {
  return Own(PyObject_GetAttr(object, name));
}

template <class... Objects>
Reference Call(PyObject* function, Objects*... arguments) {
  return Own(PyObject_CallFunctionObjArgs(function, arguments..., nullptr));
}

inline bool IsInstance(PyObject* object, PyObject* type) {
  return PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(type));
}

template <class Contents>
const Contents& Open(PyObject* capsule, const char* label) {
  const void* contents = PyCapsule_GetPointer(capsule, label);
  if (!contents) throw PythonError();
  return *static_cast<const Contents*>(contents);
}

inline std::string TextOf(PyObject* object) {
  const Reference text = Own(PyObject_Str(object));
  const Reference bytes = Own(PyUnicode_AsEncodedString(text.get(), "utf-8", "backslashreplace"));
  return {PyBytes_AsString(bytes.get()), static_cast<size_t>(PyBytes_Size(bytes.get()))};
}

inline std::string TypeNameOf(PyObject* object) {
  return TextOf(
      Own(PyObject_GetAttrString(reinterpret_cast<PyObject*>(Py_TYPE(object)), "__name__")).get());
}

// The first line of the exception that is set, which this clears.
inline std::string TakeErrorText() {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  const Reference owned[] = {Reference(type), Reference(value), Reference(traceback)};
  const std::string text = TextOf(value);
  return text.substr(0, text.find('\n'));
}

[[noreturn]] inline void ThrowWrongType(const char* name, const char* expected, PyObject* object) {
  PyErr_Clear();
  throw TypeError(Join(name, ": expected ", expected, ", not ", TypeNameOf(object)));
}

// Each of these throws an error that begins with `name`.
inline void Read(const char* name, PyObject* object, bool& value) {
  // NumPy's own bool is no subclass of Python's.
  if (!PyBool_Check(object) && TypeNameOf(object) != "bool" && TypeNameOf(object) != "bool_") {
    ThrowWrongType(name, "True or False", object);
  }
  const int truth = PyObject_IsTrue(object);
  if (truth < 0) throw PythonError();
  value = truth;
}

inline void Read(const char* name, PyObject* object, int64_t& value) {
  int overflow;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (value == -1 && PyErr_Occurred()) ThrowWrongType(name, "an integer", object);
  Require(!overflow, name, ": it does not fit in 64 bits");
}

inline void Read(const char* name, PyObject* object, double& value) {
  value = PyFloat_AsDouble(object);
  if (value == -1 && PyErr_Occurred()) ThrowWrongType(name, "a float", object);
}

inline void Read(const char* name, PyObject* object, std::string& value) {
  if (!PyUnicode_Check(object)) ThrowWrongType(name, "a string", object);
  value = TextOf(Own(PyUnicode_FromObject(object)).get());
  Require(value.find('\0') == std::string::npos, name, ": it holds a null character");
}

inline void Read(const char* name, PyObject* object, std::optional<int64_t>& value) {
  if (object != Py_None) Read(name, object, value.emplace());
}

template <class Item>
void Read(const char* name, PyObject* object, std::vector<Item>& values) {
  const bool listed = PySequence_Check(object) && !PyUnicode_Check(object);
  const Reference items(listed ? PySequence_Tuple(object) : nullptr);
  if (!items) ThrowWrongType(name, "a sequence of integers", object);
  values.resize(PyTuple_Size(items.get()));
  for (size_t i = 0; i < values.size(); ++i) Read(name, PyTuple_GetItem(items.get(), i), values[i]);
}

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

inline void WithoutGil(const std::function<void()>& work) {
  std::exception_ptr error;
  PyThreadState* const thread = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // An exiting interpreter ends a daemon thread by unwinding it, which would drop our references
    // without the GIL. Wait for the process to end instead.
    for (;;) pause();
  }
  if (error) std::rethrow_exception(error);
}

inline PyObject* ExceptionFor(const Error& error) {
  if (dynamic_cast<const TypeError*>(&error)) return PyExc_TypeError;
  if (error.status() == KW_INVALID_ARGUMENT) return PyExc_ValueError;
  if (error.status() == KW_UNSUPPORTED) return PyExc_NotImplementedError;
  return error.status() == KW_OUT_OF_MEMORY ? PyExc_MemoryError : PyExc_RuntimeError;
}

// The body of a function that Python calls. C++ exceptions become Python's, and name `function`.
inline PyObject* Translated(const char* function, const std::function<Reference()>& body) {
  try {
    return body().release();
  } catch (const PythonError&) {
    return nullptr;
  } catch (const Error& error) {
    return PyErr_Format(ExceptionFor(error), "%s: %s", function, error.what());
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_RuntimeError, "%s: %s", function, error.what());
  }
}

template <class Function>
PyMethodDef FastMethod(const char* name, Function* function) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
          METH_FASTCALL, nullptr};
}

inline PyModuleDef ModuleOf(const char* name, PyMethodDef* methods) {
  return {PyModuleDef_HEAD_INIT, name, nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};
}

}  // namespace kw::ops
