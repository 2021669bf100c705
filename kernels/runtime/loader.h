// Finds the library of a back end by its name.
#pragma once

#include <string>

#include "kernels/kernelworks.h"
#include "kernels/runtime/backend.h"

namespace kw {

struct Library {
  decltype(&kw_last_error) last_error;
  decltype(&kw_kernel_name) kernel_name;
  decltype(&kw_run) run;
  decltype(&kw_plan_run) plan_run;
  decltype(&kw_use_selection) use_selection;
  const Backend* backend;

  // Throws kw::Error with the library's own message, unless the status is KW_OK.
  void Check(kw_status status) const;
};

// The library that is linked into this program or extension.
const Library& LinkedLibrary();

// A back end's library is FOLDER/libSTEM_BACKEND.so.
struct LibraryPlace {
  std::string folder, stem;
};

// The linked library if its back end has this name. Otherwise the file that the variable
// <STEM>_<NAME>_LIBRARY names, or else the one in its place. Throws KW_UNAVAILABLE if there is
// none, or if its ABI is too old. A library that was found stays loaded, and finding it again is
// quick.
const Library& FindLibrary(const std::string& name, LibraryPlace (*place)());

// As kw_use_selection, in every library that is loaded, now or later.
void UseSelectionEverywhere(const char* path);

}  // namespace kw
