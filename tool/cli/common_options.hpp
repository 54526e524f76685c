// The values of options that several commands take.
#pragma once

#include <optional>
#include <vector>

#include "cli/arguments.hpp"
#include "image/gpus.hpp"
#include "support/error.hpp"

namespace fatbin {

/// Replaces `native` by this machine's GPUs. A GPU that the table lacks must be named by a toolkit,
/// or by an image in `paths`.
std::vector<GpuSpelling> read_gpus(std::string_view text, const Strings& paths);
/// The GPUs of an option, for the files that are the command's operands.
std::vector<GpuSpelling> gpus_of(const Arguments& arguments, std::string_view option);
/// The same, with each architecture once.
std::vector<Arch> architectures(const Arguments& arguments, std::string_view option);
std::optional<Version> driver_version(const Arguments& arguments);

}  // namespace fatbin
