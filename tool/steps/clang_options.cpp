#include "steps/clang_options.hpp"

#include <algorithm>

namespace fatbin {
namespace {

bool is_among(std::string_view word, std::string_view names) {
  return std::ranges::count(split(names, " "), word) != 0;
}

NvccOption own_of_clang(const Strings& words) {
  return {words.front(), "", NvccOption::Use::front_end_of_clang, words};
}

/// Reads the option that starts with `word`, and says whether `next` belongs to it.
std::pair<NvccOption, bool> read_clang_option(const std::string& word, const Strings& next) {
  const std::string name = word.substr(0, word.find('='));
  Strings both = {word};
  extend(both, next);
  const auto as_nvcc = [](const Strings& words) { return parse_nvcc_options(words).front(); };

  if (is_among(word, "-Xcuda-ptxas -Xcuda-fatbinary") && !next.empty()) {
    return {as_nvcc({word == "-Xcuda-ptxas" ? "-Xptxas" : "-Xfatbin", next.front()}), true};
  }
  if (is_among(word,
               "-Xclang -mllvm -Xpreprocessor -Xassembler -Xarch_host -target --sysroot -isysroot "
               "-iquote -idirafter -imacros -include-pch --param")) {
    return {own_of_clang(both), true};
  }
  if (is_among(word, "-fgpu-rdc -fcuda-rdc -fno-gpu-rdc -fno-cuda-rdc")) {
    return {as_nvcc({word.starts_with("-fno") ? "-rdc=false" : "-rdc=true"}), false};
  }
  if (is_among(name,
               "--cuda-gpu-arch --offload-arch --no-cuda-gpu-arch --no-offload-arch "
               "--cuda-include-ptx --no-cuda-include-ptx")) {
    return {{name, "", NvccOption::Use::gpus, {word}}, false};
  }
  if (is_among(name,
               "-S -emit-llvm -fsyntax-only -foffload-lto --cuda-host-only --offload-host-only "
               "--cuda-compile-host-device --offload-host-device --ptxas-path")) {
    return {{name, "", NvccOption::Use::result, {word}}, false};
  }
  if (word.starts_with('@')) {
    return {as_nvcc({"-optf", '"' + word.substr(1) + '"'}), false};
  }

  NvccOption option = as_nvcc(both);
  const bool takes_next = option.words.size() > 1;
  if (option.name == "-x" && option.value == "cuda") {
    option.value = "cu";
  } else if (option.name == "-Werror" && option.value != "all-warnings") {
    const bool has_kind = word != "-Werror" || (takes_next && !option.value.starts_with('-'));
    return {own_of_clang({has_kind ? "-Werror=" + option.value : word}), has_kind && takes_next};
  } else if (word == "-O" || word == "-g" || !option.is_known) {
    return {own_of_clang({word}), false};
  } else if (option.name == "-O" || option.name == "-g") {
    return {own_of_clang({option.name + option.value}), takes_next};
  }
  return {option, takes_next};
}

}  // namespace

std::vector<NvccOption> parse_clang_options(const Strings& words) {
  std::vector<NvccOption> options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "-Xarch_device") {
      continue;  // Only the device's code is compiled.
    }
    const Strings next = word + 1 == words.end() ? Strings() : Strings{word[1]};
    const auto [option, takes_next] = read_clang_option(*word, next);
    options.push_back(option);
    word += takes_next ? std::ssize(next) : 0;
  }
  return options;
}

Strings implied_by_clang(const std::vector<NvccOption>& options, bool is_language,
                         const Strings& ptxas_options) {
  std::string level = is_language ? "-O0" : "-O3";
  std::string records = "-g0";
  bool debugs_optimised = false;
  std::string for_ptxas = " " + join(ptxas_options, " ");
  for (const NvccOption& option : options) {
    const std::string& name = option.name;
    if (name == "-G") {
      return {};
    }
    if (name == "-Xptxas") {
      for_ptxas += " " + replace_all(option.value, ",", " ");
    } else if (name.ends_with("cuda-noopt-device-debug")) {
      debugs_optimised = !name.starts_with("--no-");
    } else if (name.starts_with("-O") && option.use == NvccOption::Use::front_end_of_clang) {
      level = name;
    } else if (name.starts_with("-ggdb") || name.starts_with("-gline-") ||
               is_among(name,
                        "-g -g0 -g1 -g2 -g3 -gmlt -glldb -gfull -gdwarf -gdwarf-2 -gdwarf-3 "
                        "-gdwarf-4 -gdwarf-5")) {
      records = name;
    }
  }
  const bool has_records = !records.ends_with('0');
  if (has_records && records != "-gline-directives-only" && (level == "-O0" || debugs_optimised)) {
    return {"-G"};
  }
  Strings words = has_records ? Strings{"-lineinfo"} : Strings();
  if (is_language && !is_among(level, "-O3 -O4 -Ofast") && !contains(for_ptxas, " -O") &&
      !contains(for_ptxas, "-opt-level")) {
    words.push_back("-Xptxas=" + (is_among(level, "-O0 -O1") ? level : "-O2"));
  }
  return words;
}

}  // namespace fatbin
