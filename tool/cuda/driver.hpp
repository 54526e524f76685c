#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/arch.hpp"
#include "support/bytes.hpp"
#include "support/text.hpp"

namespace fatbin {

struct Gpu {
  int device;
  std::string name;
  std::uint32_t sm;
};

/// The CUDA driver, loaded at run time.
class Driver {
 public:
  /// With no driver or no usable GPU, gpus() is empty.
  Driver();

  [[nodiscard]] const std::vector<Gpu>& gpus() const { return gpus_; }
  [[nodiscard]] const std::string& why_none() const { return why_none_; }
  [[nodiscard]] Version version() const { return version_; }

  /// Loads a module and resolves `kernels` in it. Throws the driver's error with its JIT log.
  void load(const Gpu& gpu, Bytes image, const Strings& kernels) const;
  /// The cubin that the driver's own linker makes of relocatable fatbins.
  [[nodiscard]] std::string link(const Gpu& gpu, const Strings& fatbins) const;

  /// Reports that there is no GPU, and returns the exit status for that: 77, which CTest takes
  /// for a skip. Throws if `FATBIN_REQUIRE_GPU` is set.
  [[nodiscard]] int skip() const;

 private:
  void use(const Gpu& gpu) const;
  template <typename... Arguments>
  void call(const char* function, Arguments... arguments) const;

  void* library_;
  std::vector<Gpu> gpus_;
  Version version_;
  std::string why_none_ = "the driver lists none";
};

inline constexpr int skip_status = 77;
bool gpu_is_required();

}  // namespace fatbin
