#pragma once

#include "cli/arguments.hpp"
#include "cli/image_spec.hpp"
#include "container/pack_options.hpp"

namespace fatbin {

struct PackRequest {
  PackOptions options;
  std::vector<ImageSpec> images;
  std::string identifier;
  std::string ptx_options;
  std::string ltoir_options;
  std::string tileir_options;
  /// In a CMake build, a doubtful fatbin is a failed build.
  bool strict = false;
};

Options fatbinary_options();
PackRequest read_pack_request(const Arguments& arguments);
Rope pack(const PackRequest& request);
/// Writes the files that `arguments` name.
void write_packed(const Rope& fatbin, const Arguments& arguments);

}  // namespace fatbin
