#include "steps/compile_options.hpp"

#include <algorithm>

#include "steps/clang_options.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace fatbin {
namespace {

Strings without_shell_groups(const Strings& items) {
  Strings words;
  for (std::string_view item : items) {
    extend(words, consume(item, "SHELL:") ? split_command_line(item) : Strings{std::string(item)});
  }
  std::erase(words, "");
  return words;
}

}  // namespace

CompileOptions::CompileOptions(const Settings& settings)
    : linked_(settings.linked || settings.lto), lto_(settings.lto), for_clang_(settings.for_clang) {
  if (for_clang_) {
    add(without_shell_groups(settings.items), true, 0);
    const Strings implied =
        implied_by_clang(options_, settings.is_language, settings.ptxas_options);
    if (!implied.empty()) {
      options_.push_back({"", implied.front(), NvccOption::Use::any_stage, implied});
    }
    return;
  }
  // nvcc cuts its variables at every blank, even between quotes.
  about("NVCC_PREPEND_FLAGS", [&] { add(split(settings.before, white_space), false, 0); });
  add(without_shell_groups(settings.items), true, 0);
  about("NVCC_APPEND_FLAGS", [&] { add(split(settings.after, white_space), false, 0); });
}

void CompileOptions::add(const Strings& words, bool seen_by_cmake, int depth) {
  for (NvccOption& option : for_clang_ ? parse_clang_options(words) : parse_nvcc_options(words)) {
    const std::string& name = option.name;
    const std::string spelled = join(option.words, " ");
    if (option.use == NvccOption::Use::result || (name == "-x" && option.value != "cu")) {
      throw Error("'{}' cannot be a compile option, since Fatbin chooses what {} makes and where",
                  spelled, for_clang_ ? "clang" : "nvcc");
    }
    if (option.use == NvccOption::Use::gpus) {
      extend(overruled_, seen_by_cmake ? Strings() : Strings{spelled});
    } else if (name == "-optf") {
      for (const std::string& path : split_quoted_list(option.value)) {
        add_file(path, depth + 1);
      }
    } else if (name == "-rdc" && option.value != "true" && option.value != "false") {
      throw Error("'{}' takes true or false", spelled);
    } else if (name == "-rdc" || name == "-dc" || name == "-dw") {
      asks_for_relocatable_ = name == "-dc" || option.value == "true";
    } else if (name != "-dlto" && name != "-lto") {
      keep(std::move(option));
    } else if (!lto_) {
      throw Error("'{}' changes the kind of output; ask for it with the keyword LTO", spelled);
    }
  }
}

void CompileOptions::add_file(const std::string& path, int depth) {
  if (depth > limits::options_file_depth) {
    throw Error("options files include one another in a loop, or more than {} deep",
                limits::options_file_depth);
  }
  const Blob file = read_file(files_.emplace_back(path));
  about(path, [&] { add(split_options_file(file.bytes()), false, depth); });
}

void CompileOptions::keep(NvccOption option) {
  const std::string& name = option.name;
  // The steps do these anyway.
  if (name == "-x" || name == "-MD" || name == "-MMD" || name == "-MP") {
    return;
  }
  // Fatbin and CMake set these too, and nvcc warns about a second value.
  if (name == "-std" || name == "-ccbin" || name == "-frandom-seed") {
    std::erase_if(options_, [&](const NvccOption& other) { return other.name == name; });
  }
  options_.push_back(std::move(option));
}

std::optional<std::string> CompileOptions::last(std::string_view name) const {
  const auto found = std::find_if(options_.rbegin(), options_.rend(),
                                  [&](const NvccOption& option) { return option.name == name; });
  return found == options_.rend() ? std::nullopt : std::optional(found->value);
}

CompileOptions::Precision CompileOptions::precision() const {
  const bool fast_math = has("-use_fast_math");
  const auto is_on = [&](std::string_view name, bool usual) {
    return has(name) ? last(name) == "true" : usual;
  };
  return {.flushes_to_zero = is_on("-ftz", fast_math),
          .exact_division = is_on("-prec-div", !fast_math),
          .exact_roots = is_on("-prec-sqrt", !fast_math),
          .fuses = is_on("-fmad", true)};
}

}  // namespace fatbin
