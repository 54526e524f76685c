// Compares the signature that a program gives with the parameters of a kernel.
#pragma once

#include <typeinfo>

#include "names.hpp"

namespace fatbin {
inline namespace module2 {
namespace detail {

using Sizes = std::vector<size_t>;

/// Leaves out the differences that change no value: `const`, and the two names of one integer.
inline std::string plain_type(std::string_view type) {
  Strings kept;
  for (const std::string& token : tokens_of(canonical(type))) {
    const bool is_second_long = sizeof(long) == sizeof(long long) && token == "long" &&
                                !kept.empty() && kept.back() == "long";
    if (!is_second_long && !is_among(token, {"const", "volatile", "restrict", "signed"})) {
      kept.push_back(token);
    }
  }
  return canonical(join(kept, " "));
}

/// Without RTTI, `?` stands for a class or an enumeration.
template <typename T>
std::string name_of_type() {
#if defined(__cpp_rtti) || defined(__GXX_RTTI)
  return demangle(typeid(T).name());
#else
  using Base = std::remove_pointer_t<T>;
#ifdef __GNUC__
  if constexpr (std::is_fundamental_v<std::remove_pointer_t<Base>>) {
    const std::string_view text = __PRETTY_FUNCTION__;
    const size_t start = text.find("T = ") + 4;
    return std::string(text.substr(start, text.find_first_of(";]", start) - start));
  }
#endif
  return std::is_same_v<Base, T> ? "?" : "?*";
#endif
}

/// In a template, `T::type` may be another name for any type.
inline bool may_be_alias(const std::string& type, const std::string& kernel) {
  const size_t arguments = kernel.find('<');
  const size_t member = type.rfind("::");
  if (arguments == std::string::npos || type.find("decltype") != std::string::npos) {
    return arguments != std::string::npos;
  }
  const std::string owner = type.substr(0, member);
  const auto is_argument = [&](const char* end) {
    return kernel.find(owner + end, arguments) != std::string::npos;
  };
  // So may one with an expression among its arguments.
  return type.find(">::") != std::string::npos || type.find("<(") != std::string::npos ||
         type.find(",(") != std::string::npos ||
         (member != std::string::npos && (is_argument(",") || is_argument(">")));
}

/// Those that its name gives. One that cannot be told is empty.
inline Strings parameter_types(const Symbol& kernel) {
  Strings types;
  std::string type;
  int depth = 0;
  for (const char c : kernel.source.parameters.value_or("") + ",") {
    depth += nesting_step(c);
    if (depth != 0 || c != ',') {
      type += c;
    } else if (!type.empty()) {
      types.push_back(may_be_alias(canonical(type), kernel.key) ? "" : plain_type(type));
      type.clear();
    }
  }
  return types;
}

inline bool can_stand_for(const std::string& given, const std::string& wanted) {
  const auto is_pointer = [](const std::string& type) {
    return type.back() == '*' || type.find("(*)") != std::string::npos;
  };
  if (wanted.empty() || given == wanted) {
    return true;
  }
  // CUdeviceptr and void* say nothing of what they point to.
  const std::string address = plain_type("unsigned long long");
  if (is_pointer(wanted) && (given == "void*" || given == address)) {
    return true;
  }
  if (is_pointer(given) && (wanted == "void*" || wanted == address)) {
    return true;
  }
  const std::string first = tokens_of(wanted).front();
  return starts_with(given, "?") && is_pointer(given) == is_pointer(wanted) &&
         !is_integer_word(first) && !is_among(first, {"bool", "float", "double"});
}

inline std::string describe_sizes(const Sizes& sizes) {
  Strings numbers;
  for (const size_t size : sizes) {
    numbers.push_back(detail::decimal(size));
  }
  return sizes.empty() ? "no parameters" : "parameters of " + join(numbers, ", ") + " bytes";
}

struct Signature {
  Sizes sizes;
  Strings types;

  template <typename... Parameters>
  static Signature of() {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a parameter may be a pointer to a struct.
    return {{sizeof(Parameters)...}, {name_of_type<std::remove_cv_t<Parameters>>()...}};
  }

  std::string shown() const { return "the signature void (" + join(types, ", ") + ")"; }

  /// An int has the size of a float, but the kernel would compute with other numbers.
  bool fits(const Strings& wanted) const {
    return wanted.size() != types.size() ||
           std::equal(types.begin(), types.end(), wanted.begin(),
                      [](const std::string& given, const std::string& other) {
                        return can_stand_for(plain_type(given), other);
                      });
  }

  bool has_types_of(const Symbol& kernel) const {
    return kernel.source.parameters &&
           canonical(join(types, ",")) == canonical(*kernel.source.parameters);
  }
};

}  // namespace detail
}  // namespace module2
}  // namespace fatbin
