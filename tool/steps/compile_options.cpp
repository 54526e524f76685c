#include "steps/compile_options.hpp"

#include <array>

#include "support/error.hpp"

namespace fatbin {
namespace {

/// NVRTC takes only the plain `flag` and `value`.
enum class Role : std::uint8_t { flag, value, nvcc_flag, nvcc_value, ptxas_value, refused };

struct NvccOption {
  std::string_view short_name;
  std::string_view long_name;
  Role role;
};

constexpr auto nvcc_options = std::to_array<NvccOption>({
    {"-G", "--device-debug", Role::flag},
    {"-lineinfo", "--generate-line-info", Role::flag},
    {"-use_fast_math", "--use_fast_math", Role::flag},
    {"-ewp", "--extensible-whole-program", Role::flag},
    {"-w", "--disable-warnings", Role::flag},
    {"-res-usage", "--resource-usage", Role::nvcc_flag},
    {"-dopt", "--dopt", Role::value},
    {"-rdc", "--relocatable-device-code", Role::value},
    {"-fmad", "--fmad", Role::value},
    {"-ftz", "--ftz", Role::value},
    {"-prec-div", "--prec-div", Role::value},
    {"-prec-sqrt", "--prec-sqrt", Role::value},
    {"-split-compile", "--split-compile", Role::value},
    {"-device-stack-protector", "--device-stack-protector", Role::value},
    {"-Werror", "--Werror", Role::nvcc_value},
    {"-Ofc", "--Ofast-compile", Role::value},
    {"-Xcompiler", "--compiler-options", Role::nvcc_value},
    {"-Xcudafe", "--cudafe-options", Role::nvcc_value},
    {"-Xlinker", "--linker-options", Role::nvcc_value},
    // The checking ptxas of `nvcc -ptx` warns about a register limit.
    {"-maxrregcount", "--maxrregcount", Role::ptxas_value},
    {"-Xptxas", "--ptxas-options", Role::ptxas_value},
    {"-arch", "--gpu-architecture", Role::refused},
    {"-code", "--gpu-code", Role::refused},
    {"-gencode", "--generate-code", Role::refused},
});

const NvccOption* find_option(std::string_view name) {
  for (const NvccOption& option : nvcc_options) {
    if (name == option.short_name || name == option.long_name) {
      return &option;
    }
  }
  return nullptr;
}

/// Expands CMake's `SHELL:` items, whose words may be quoted.
Strings without_shell_groups(const Strings& items) {
  Strings words;
  for (std::string_view item : items) {
    const bool is_group = consume(item, "SHELL:");
    char quote = '\0';
    words.emplace_back();
    for (const char c : item) {
      if (is_group && (c == quote || (quote == '\0' && (c == '"' || c == '\'')))) {
        quote = quote == '\0' ? c : '\0';
      } else if (is_group && quote == '\0' && is_space(c)) {
        words.emplace_back();
      } else {
        words.back() += c;
      }
    }
  }
  std::erase(words, "");
  return words;
}

}  // namespace

CompileOptions::CompileOptions(const Strings& grouped_words) {
  const Strings words = without_shell_groups(grouped_words);
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto first = word;
    const std::size_t equals = word->find('=');
    const NvccOption* option = find_option(std::string_view(*word).substr(0, equals));
    if (option == nullptr) {
      nvcc_.push_back(*word);
      nvrtc_.push_back(*word);
      continue;
    }
    if (option->role == Role::refused) {
      throw Error("'{}' cannot be a compile option; choose GPUs with ARCHITECTURES", *word);
    }
    std::string value;
    if (equals != std::string::npos) {
      value = word->substr(equals + 1);
    } else if (option->role != Role::flag && option->role != Role::nvcc_flag &&
               word + 1 != words.end()) {
      value = *++word;
    }
    if (option->role != Role::ptxas_value) {
      nvcc_.insert(nvcc_.end(), first, word + 1);
    }
    if (option->role == Role::flag || option->role == Role::value) {
      nvrtc_.push_back(value.empty() ? *first : first->substr(0, equals) + "=" + value);
    }
    if (option->short_name == "-Xptxas") {
      extend(ptxas_, split(value, ", "));
    } else if (option->short_name != "-Werror" || contains(value, "all-warnings")) {
      values_[std::string(option->short_name)] = value;
    }
  }
}

std::string CompileOptions::value(const std::string& name) const {
  return has(name) ? values_.at(name) : "";
}

Strings CompileOptions::for_jit() const {
  Strings options = ptxas_;
  const auto add_if = [&](bool condition, const Strings& more) {
    extend(options, condition ? more : Strings());
  };
  add_if(value("-rdc") == "true", {"--compile-only"});
  add_if(value("-fmad") == "false", {"--fmad", "false"});
  add_if(has("-maxrregcount"), {"-maxrregcount=" + value("-maxrregcount")});
  add_if(has("-split-compile"), {"-split-compile=" + value("-split-compile")});
  add_if(value("-device-stack-protector") == "true", {"--device-stack-protector=true"});
  add_if(debug(), {"-g", "--dont-merge-basicblocks", "--return-at-end"});
  add_if(line_info(), {"--generate-line-info"});
  return options;
}

Strings CompileOptions::for_ptxas() const {
  Strings options = for_jit();
  for (const auto& [name, mirrored] : {std::pair("-ewp", "-ewp"),
                                       {"-w", "-w"},
                                       {"-res-usage", "-v"},
                                       {"-Werror", "--warning-as-error"}}) {
    if (has(name)) {
      options.emplace_back(mirrored);
    }
  }
  if (has("-Ofc")) {
    options.push_back("--Ofast-compile=" + value("-Ofc"));
  }
  return options;
}

CompileOptions::Precision CompileOptions::precision() const {
  const auto is_on = [&](const std::string& name, bool usual) {
    return has(name) ? value(name) == "true" : usual;
  };
  return {.flushes_to_zero = is_on("-ftz", fast_math()),
          .exact_division = is_on("-prec-div", !fast_math()),
          .exact_roots = is_on("-prec-sqrt", !fast_math())};
}

Strings CompileOptions::for_llc() const {
  const Precision wanted = precision();
  Strings options;
  if (wanted.flushes_to_zero) {
    options.emplace_back("-denormal-fp-math-f32=preserve-sign");
  }
  if (!wanted.exact_division) {
    options.emplace_back(fast_math() ? "-nvptx-prec-divf32=0" : "-nvptx-prec-divf32=1");
  }
  if (!wanted.exact_roots) {
    options.emplace_back("-nvptx-prec-sqrtf32=0");
  }
  return options;
}

std::string CompileOptions::for_lto() const {
  const Precision wanted = precision();
  return formatted("{}{}-ftz={:d} -prec_div={:d} -prec_sqrt={:d} -fmad={:d} ",
                   has("-maxrregcount") ? "-maxreg " + value("-maxrregcount") + " " : "",
                   line_info() ? "-generate-line-info " : "", wanted.flushes_to_zero,
                   wanted.exact_division, wanted.exact_roots, value("-fmad") != "false");
}

}  // namespace fatbin
