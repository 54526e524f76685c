#pragma once

#if __cplusplus < 201703L && (!defined(_MSVC_LANG) || _MSVC_LANG < 201703L)
#error "A .fatbin.hpp header needs C++17. The .fatbin.h header beside it does not."
#endif

#include <stdexcept>
#include <string>

// For functions with state, of which each shared library keeps its own. Types stay visible, so
// that they can be members of visible classes.
#if defined(__GNUC__) && !defined(_WIN32)
#define FATBIN_HIDDEN __attribute__((visibility("hidden")))
#else
#define FATBIN_HIDDEN
#endif

// A program may hold libraries from several releases. Give the inner namespace a new number, in
// all files of this folder, in each release that changes one of them.
namespace fatbin {
inline namespace module2 {

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& text, int code = 0) : std::runtime_error(text), code_(code) {}

  /// The driver's CUresult, or 0 for a mistake that the driver did not report.
  int code() const noexcept { return code_; }

 private:
  int code_;
};

}  // namespace module2
}  // namespace fatbin
