#include "kernels/runtime/loader.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>

#include "kernels/runtime/error.h"

namespace kw {
namespace {

std::string Locate(const std::string& name, const LibraryPlace& place) {
  std::string variable = place.stem + "_" + name + "_LIBRARY";
  for (char& letter : variable) letter = std::toupper(letter);
  if (const char* path = std::getenv(variable.c_str()); path && *path) return path;
  const std::string file = "lib" + place.stem + "_" + name + ".so",
                    path = place.folder + "/" + file;
  if (access(path.c_str(), F_OK) == 0) return path;
  throw Error(KW_UNAVAILABLE, Join("the ", name, " back end has no library at ", path, "; build ",
                                   place.stem == "kernelworks" ? "//kernels:" : ":", file,
                                   ", and set ", variable, " to its path"));
}

Library Open(const std::string& path) {
  std::unique_ptr<void, int (*)(void*)> handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL),
                                               dlclose);
  if (!handle) throw Error(KW_UNAVAILABLE, Join("cannot load the library: ", dlerror()));
  const auto find = [&](auto* like, const char* symbol) {
    if (void* found = dlsym(handle.get(), symbol)) return reinterpret_cast<decltype(like)>(found);
    throw Error(KW_UNAVAILABLE, Join(path, " is not a Kernelworks library: it has no ", symbol));
  };
#define KW_FIND(function) find(function, #function)
  const auto last_error = KW_FIND(kw_last_error);
  const int version = KW_FIND(kw_abi_version)();
  if (version < KW_ABI_VERSION) {
    throw Error(KW_UNAVAILABLE, Join(path, " has ABI version ", version, ", and version ",
                                     KW_ABI_VERSION, " is needed; build it again"));
  }
  const Library library = {last_error,           KW_FIND(kw_kernel_name),   KW_FIND(kw_run),
                           KW_FIND(kw_plan_run), KW_FIND(kw_use_selection), KW_FIND(kw_backend)()};
#undef KW_FIND
  handle.release();
  return library;
}

struct Loaded {
  std::string name;
  Library library;
  const Loaded* next;
};
std::atomic<const Loaded*> newest{nullptr};
// Null until one is chosen, and empty for no file.
std::atomic<const char*> chosen_selection{nullptr};

}  // namespace

void Library::Check(kw_status status) const {
  if (status != KW_OK) throw Error(status, last_error());
}

const Library& LinkedLibrary() {
  static const Library library = {kw_last_error, kw_kernel_name,   kw_run,
                                  kw_plan_run,   kw_use_selection, kw_backend()};
  return library;
}

// Takes no lock, so that a fork cannot leave one held. A failure is tried again by the next call.
const Library& FindLibrary(const std::string& name, LibraryPlace (*place)()) {
  if (name == LinkedLibrary().backend->name) return LinkedLibrary();
  for (const Loaded* loaded = newest; loaded; loaded = loaded->next) {
    if (loaded->name == name) return loaded->library;
  }
  const Library library = Open(Locate(name, place()));
  if (const char* path = chosen_selection) {
    library.Check(library.use_selection(*path ? path : nullptr));
  }
  auto* const loaded = new Loaded{name, library, newest};
  while (!newest.compare_exchange_weak(loaded->next, loaded)) continue;
  return loaded->library;
}

void UseSelectionEverywhere(const char* path) {
  LinkedLibrary().Check(kw_use_selection(path));
  for (const Loaded* loaded = newest; loaded; loaded = loaded->next) {
    loaded->library.Check(loaded->library.use_selection(path));
  }
  chosen_selection = path ? realpath(path, nullptr) : "";
}

}  // namespace kw
