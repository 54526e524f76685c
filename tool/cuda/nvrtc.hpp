#pragma once

#include <string>

#include "image/kind.hpp"
#include "support/text.hpp"

namespace fatbin {

class Nvrtc {
 public:
  /// With an empty path, the library is looked for in the usual toolkits.
  explicit Nvrtc(const std::string& path);

  [[nodiscard]] Version version() const;
  /// The headers of the library's toolkit. NVRTC has no include path of its own.
  [[nodiscard]] const Strings& include_folders() const { return include_folders_; }

  /// The compiler's diagnostics go to stderr as it wrote them. `kernels` are instantiated.
  [[nodiscard]] Blob compile(const std::string& name, const std::string& source,
                             const Strings& options, Kind result, const Strings& kernels) const;

 private:
  void* library_ = nullptr;
  Strings include_folders_;
};

}  // namespace fatbin
