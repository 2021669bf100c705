// One call of a generated dispatcher from Python.
#pragma once

#include <optional>

#include "kernels/python/arrays.h"
#include "kernels/python/dispatch.h"

namespace kw::ops {

struct Needs {
  Contiguous contiguous = Contiguous::kNothing;
  bool written = false;
};

// Python passes `framework, stream, *arguments`, and the first of the arguments is a tensor.
// `framework` is None until PyTorch is imported.
class PythonCall final : public Caller {
 public:
  // `body` reads each of the operator's `expected` arguments, and then calls its dispatcher.
  static PyObject* Serve(const char* function, PyObject* const* given, Py_ssize_t count,
                         int expected, void (*body)(PythonCall&)) {
    return Translated(function, [&] {
      if (count != expected + 2) throw TypeError(Join("expected ", expected + 2, " arguments"));
      PythonCall call(given);
      body(call);
      call.WriteBack();
      return call.Results();
    });
  }

  template <class Value>
  Value Next(const char* name, Needs needs = {}) {
    Value value{};
    Take(name, *next_++, needs, value);
    return value;
  }

  Tensor NewResult(const Shape& shape, DType dtype, bool aligned) override {
    results_.push_back(!numpy_   ? framework_.New(first_, shape, dtype)
                       : aligned ? numpy_->NewAligned(shape, dtype)
                                 : numpy_->New(shape, dtype));
    return View("the result", results_.back().get()).view;
  }

  void Gather(const char* name, Tensor& view, Contiguous needs) override {
    if (view.empty() || Meets(view, needs)) return;
    Source& source = *std::find_if(sources_.begin(), sources_.end(), [&](const Source& each) {
      return std::string_view(each.name) == name;
    });
    const Reference spread =
        numpy_ ? numpy_->Strided(source.object, view) : framework_.Strided(source.object, view);
    view = Kept(View(name, source.object = Copy(spread.get())));
  }

  void WarnDeprecated(const char* message) override {
    // Level 1 is the generated entry point.
    if (PyErr_WarnEx(PyExc_DeprecationWarning, message, 2)) throw PythonError();
  }

  void RunKernel(const std::function<void()>& kernel) override { WithoutGil(kernel); }

  Launch LaunchOn(Device device) override {
    Launch launch{device, stream_, numpy_ ? HostThreads{} : framework_.Threads()};
    if (!IsHost(device)) launch.scratch = [this](size_t bytes) { return Scratch(bytes); };
    return launch;
  }

 private:
  explicit PythonCall(PyObject* const* given)
      : framework_(given[0]),
        first_(given[2]),
        next_(given + 2),
        stream_(PyLong_AsVoidPtr(given[1])) {
    if (PyErr_Occurred()) throw PythonError();
    if (!framework_.Holds(first_)) numpy_.emplace();
    sources_.reserve(8);
  }

  template <class Value>
  void Take(const char* name, PyObject* object, Needs, Value& value) {
    Read(name, object, value);
  }

  template <class Value>
  void Take(const char* name, PyObject* object, Needs needs, std::optional<Value>& value) {
    if (object != Py_None) Take(name, object, needs, value.emplace());
  }

  void Take(const char* name, PyObject* object, Needs needs, Tensor& tensor) {
    if (!(numpy_ ? numpy_->Holds(object) : framework_.Holds(object))) {
      const std::string expected =
          !first_name_ ? "a NumPy array or a PyTorch tensor"
                       : Join(numpy_ ? "a NumPy array" : "a PyTorch tensor", " like ", first_name_);
      throw TypeError(Join(name, ": expected ", expected, ", not ", TypeNameOf(object)));
    }
    if (!first_name_) first_name_ = name;
    Export found = View(name, object);
    if (!numpy_) framework_.RequireStorage(name, object, found.view);
    if (needs.written) {
      Require(found.writable, name, ": it is written in place, and is read-only");
      RequireOwnElements(name, found.view);
    }
    Source& source = sources_.emplace_back(Source{name, object, needs.written ? object : nullptr});
    if (!found.view.empty() && !(found.aligned && Meets(found.view, needs.contiguous))) {
      found = View(name, source.object = Copy(object));
    }
    tensor = Kept(std::move(found));
  }

  // Where the kernel wrote to a copy. That may have more axes, of size 1.
  void WriteBack() {
    for (const Source& source : sources_) {
      if (!source.written || source.written == source.object) continue;
      const Reference shape = Own(PyObject_GetAttrString(source.written, "shape"));
      const Reference values =
          Own(PyObject_CallMethod(source.object, "reshape", "(O)", shape.get()));
      if (PyObject_SetItem(source.written, Py_Ellipsis, values.get())) throw PythonError();
    }
  }

  PyObject* Copy(PyObject* object) {
    return kept_.emplace_back(numpy_ ? numpy_->Copy(object) : framework_.Copy(object)).get();
  }

  Tensor Kept(Export found) {
    if (found.owner) kept_.push_back(std::move(found.owner));
    return found.view;
  }

  // Kernels call this, and so without the GIL.
  void* Scratch(size_t bytes) {
    struct WithGil {
      ~WithGil() { PyGILState_Release(state); }
      const PyGILState_STATE state = PyGILState_Ensure();
    } gil;
    kept_.push_back(framework_.New(first_, {1, {int64_t(bytes)}}, DType::kUint8));
    return View("the workspace", kept_.back().get()).view.data;
  }

  static bool Meets(const Tensor& tensor, Contiguous needs) {
    if (needs == Contiguous::kNothing || tensor.rank() == 0) return true;
    if (needs == Contiguous::kRows) return tensor.stride(-1) == 1 || tensor.size(-1) == 1;
    return tensor.contiguous();
  }

  Export View(const char* name, PyObject* object) const {
    return numpy_ ? numpy_->View(name, object) : framework_.View(name, object);
  }

  Reference Results() {
    if (results_.empty()) return Own(Py_NewRef(Py_None));
    if (results_.size() == 1) return std::move(results_[0]);
    Reference tuple = Own(PyTuple_New(results_.size()));
    for (size_t i = 0; i < results_.size(); ++i) {
      PyTuple_SetItem(tuple.get(), i, results_[i].release());
    }
    return tuple;
  }

  const FrameworkTensors framework_;
  std::optional<NumpyArrays> numpy_;  // Set unless the first tensor is the framework's.
  // Borrowed from the Python caller.
  PyObject* const first_;
  PyObject* const* next_;

  void* const stream_;
  const char* first_name_ = nullptr;
  std::vector<Reference> kept_;  // They keep the views' memory alive.
  std::vector<Reference> results_;
  struct Source {
    const char* name;
    PyObject* object;   // The argument, or its latest copy.
    PyObject* written;  // The argument, if it is written in place.
  };
  std::vector<Source> sources_;
};

}  // namespace kw::ops
