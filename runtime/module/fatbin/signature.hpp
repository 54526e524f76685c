// Compares the signature that a program gives with the parameters of a kernel.
#pragma once

#include <typeinfo>

#include "names.hpp"

namespace fatbin {
inline namespace module1 {
namespace detail {

using Sizes = std::vector<size_t>;

/// Integers and pointers may stand for each other, as CUdeviceptr does.
enum class Kind : std::uint8_t { other, floating, integer_or_pointer };

template <typename T>
constexpr Kind kind_of() {
  if (std::is_floating_point_v<T>) {
    return Kind::floating;
  }
  return std::is_integral_v<T> || std::is_pointer_v<T> ? Kind::integer_or_pointer : Kind::other;
}

/// For a demangled list of parameters.
inline std::vector<Kind> kinds_of(std::string_view parameters) {
  std::vector<Kind> kinds;
  Strings type;
  int depth = 0;
  for (const std::string& token : essential_tokens(std::string(parameters) + ",")) {
    depth += nesting_step(token[0]);
    if (depth != 0 || token != ",") {
      type.push_back(token);
    } else if (!type.empty()) {
      const bool is_integer = is_integer_word(type.back()) || is_among(type.back(), {"bool", "*"});
      const Kind otherwise = is_integer ? Kind::integer_or_pointer : Kind::other;
      kinds.push_back(is_among(type.back(), {"float", "double"}) ? Kind::floating : otherwise);
      type.clear();
    }
  }
  return kinds;
}

inline std::string describe_sizes(const Sizes& sizes) {
  Strings numbers;
  for (const size_t size : sizes) {
    numbers.push_back(std::to_string(size));
  }
  return sizes.empty() ? "no parameters" : "parameters of " + join(numbers, ", ") + " bytes";
}

struct Signature {
  Sizes sizes;
  std::vector<Kind> kinds;
  /// Null without RTTI.
  const char* mangled;

  template <typename... Parameters>
  static Signature of() {
#if defined(__cpp_rtti) || defined(__GXX_RTTI)
    const char* const mangled = typeid(void(Parameters...)).name();
#else
    const char* const mangled = nullptr;
#endif
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a parameter may be a pointer to a struct.
    return {{sizeof(Parameters)...}, {kind_of<Parameters>()...}, mangled};
  }

  std::string shown() const {
    return mangled ? "the signature " + demangle(mangled) : "the signature";
  }

  /// An int has the size of a float, but the kernel would compute with other numbers.
  bool has_kinds(const std::vector<Kind>& others) const {
    const auto agree = [](Kind a, Kind b) {
      return a == b || a == Kind::other || b == Kind::other;
    };
    return others.size() != kinds.size() ||
           std::equal(kinds.begin(), kinds.end(), others.begin(), agree);
  }

  bool has_types_of(const Symbol& kernel) const {
    return mangled && kernel.source.parameters &&
           canonical(Declaration(demangle(mangled)).parameters.value_or("?")) ==
               canonical(*kernel.source.parameters);
  }
};

}  // namespace detail
}  // namespace module1
}  // namespace fatbin
