#pragma once

#include <string>

#include "image/kind.hpp"
#include "support/text.hpp"

namespace fatbin {

/// The options of one NVRTC compilation. They are checked when made, and cannot change.
class NvrtcOptions {
 public:
  struct Settings {
    /// `sm_N` for a cubin, or `compute_N` for PTX.
    std::string architecture;
    bool line_info = false;
    bool device_debug = false;
    bool fast_math = false;
    bool relocatable = false;
    bool lto = false;
    Strings definitions = {};
    Strings include_folders = {};
    /// In NVRTC's spelling. One that repeats a switch above just sets it.
    Strings further = {};
  };

  /// Throws if the settings contradict one another.
  explicit NvrtcOptions(Settings settings);

  /// In the order of the members of Settings.
  [[nodiscard]] const Strings& words() const { return words_; }
  [[nodiscard]] Kind result() const { return result_; }

 private:
  Strings words_;
  Kind result_;
};

}  // namespace fatbin
