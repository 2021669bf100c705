#include "kernels/ops/python_objects.h"

#include <unistd.h>

#include <exception>

namespace kw::ops {
namespace {

[[noreturn]] void ThrowWrongType(const char* name, const char* expected, PyObject* object) {
  PyErr_Clear();
  throw TypeError(Join(name, ": expected ", expected, ", not ", TypeNameOf(object)));
}

PyObject* ExceptionFor(const Error& error) {
  if (dynamic_cast<const TypeError*>(&error)) return PyExc_TypeError;
  if (error.status() == KW_INVALID_ARGUMENT) return PyExc_ValueError;
  if (error.status() == KW_UNSUPPORTED) return PyExc_NotImplementedError;
  return error.status() == KW_OUT_OF_MEMORY ? PyExc_MemoryError : PyExc_RuntimeError;
}

}  // namespace

std::string TextOf(PyObject* object) {
  const Reference text = Own(PyObject_Str(object));
  const Reference bytes = Own(PyUnicode_AsEncodedString(text.get(), "utf-8", "backslashreplace"));
  return {PyBytes_AsString(bytes.get()), static_cast<size_t>(PyBytes_Size(bytes.get()))};
}

std::string TypeNameOf(PyObject* object) {
  return TextOf(Own(PyType_GetName(Py_TYPE(object))).get());
}

void Read(const char* name, PyObject* object, bool& value) {
  // NumPy's own bool is no subclass of Python's.
  if (!PyBool_Check(object) && TypeNameOf(object) != "bool" && TypeNameOf(object) != "bool_") {
    ThrowWrongType(name, "True or False", object);
  }
  const int truth = PyObject_IsTrue(object);
  if (truth < 0) throw PythonError();
  value = truth;
}

void Read(const char* name, PyObject* object, int64_t& value) {
  int overflow;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (value == -1 && PyErr_Occurred()) ThrowWrongType(name, "an integer", object);
  Require(!overflow, name, ": it does not fit in 64 bits");
}

void Read(const char* name, PyObject* object, double& value) {
  value = PyFloat_AsDouble(object);
  if (value == -1 && PyErr_Occurred()) ThrowWrongType(name, "a float", object);
}

void Read(const char* name, PyObject* object, std::string& value) {
  if (!PyUnicode_Check(object)) ThrowWrongType(name, "a string", object);
  value = TextOf(Own(PyUnicode_FromObject(object)).get());
  Require(value.find('\0') == std::string::npos, name, ": it holds a null character");
}

void Read(const char* name, PyObject* object, std::vector<int64_t>& values) {
  const bool listed = PySequence_Check(object) && !PyUnicode_Check(object);
  const Reference items(listed ? PySequence_Tuple(object) : nullptr);
  if (!items) ThrowWrongType(name, "a sequence of integers", object);
  values.resize(PyTuple_Size(items.get()));
  for (size_t i = 0; i < values.size(); ++i) Read(name, PyTuple_GetItem(items.get(), i), values[i]);
}

void WithoutGil(const std::function<void()>& work) {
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

PyObject* Translated(const char* function, const std::function<Reference()>& body) {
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

}  // namespace kw::ops
