# find_package(kernelworks) gives kernelworks::kernelworks, the CPU library of a pip install.
if(NOT TARGET kernelworks::kernelworks)
  get_filename_component(_kernelworks_root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
  add_library(kernelworks::kernelworks SHARED IMPORTED)
  set_target_properties(kernelworks::kernelworks PROPERTIES
    IMPORTED_LOCATION "${_kernelworks_root}/libkernelworks.so"
    IMPORTED_SONAME libkernelworks.so
    INTERFACE_INCLUDE_DIRECTORIES "${_kernelworks_root}"
    # CMake's own run path is dropped when a program is installed.
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${_kernelworks_root}")
  unset(_kernelworks_root)
endif()
