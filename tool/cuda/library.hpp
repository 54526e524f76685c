#pragma once

#include <string>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {

/// Calls a function of an NVIDIA library that was loaded at run time. The arguments must have the
/// types of its parameters, with `int` for an enumeration and `void*` for a handle.
template <typename... Arguments>
int call_library(void* library, const char* name, Arguments... arguments) {
  void* function = find_symbol(library, name);
  if (function == nullptr) {
    throw Error("the installed NVIDIA library has no {}; it must be from CUDA 12.0 or newer", name);
  }
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

}  // namespace fatbin
