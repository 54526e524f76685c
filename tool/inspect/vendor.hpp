// NVIDIA's own libraries hold modules for each GPU, and pick among them at run time.
#pragma once

#include <string>

#include "support/bytes.hpp"

namespace fatbin {

/// Such as `cublas`, going by the soname. An archive or a DLL has none, so its file name counts.
/// Empty for any other file.
std::string nvidia_library(const std::string& path, Bytes file);

}  // namespace fatbin
