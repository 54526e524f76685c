#include "steps/nvcc_options.hpp"

#include <algorithm>
#include <array>

namespace fatbin {
namespace {

using enum NvccOption::Use;

/// Each word is "<short name>[/<long name>]", and ends in `=` if the option takes a value.
constexpr auto known_options = std::to_array<std::pair<NvccOption::Use, std::string_view>>({
    {any_stage,
     "G/device-debug lineinfo/generate-line-info use_fast_math dopt= fmad= ftz= prec-div= "
     "prec-sqrt= maxrregcount= split-compile= device-stack-protector= Ofc/Ofast-compile= "
     "jtd/jump-table-density= opt-info/optimization-info= dlto/dlink-time-opt lto "
     "rdc/relocatable-device-code= dc/device-c dw/device-w optf/options-file="},
    {front_end,
     "D/define-macro= U/undefine-macro= I/include-path= isystem/system-include= "
     "include/pre-include= std= frandom-seed= fdevice-time-trace= diag-error= diag-suppress= "
     "diag-warn= brief-diag/brief-diagnostics="},
    {any_stage_of_nvcc,
     "Xptxas/ptxas-options= Xnvlink/nvlink-options= Xfatbin/fatbin-options= Xcicc/cicc-options= "
     "Werror= res-usage/resource-usage compress-mode= no-compress l/library= L/library-path= "
     "astoolspatch/compile-as-tools-patch v/verbose cudadevrt= enable-tile simt-only"},
    {front_end_of_nvcc,
     "Xcompiler/compiler-options= Xcudafe/cudafe-options= Xlinker/linker-options= "
     "Xarchive/archive-options= ccbin/compiler-bindir= target-dir/target-directory= "
     "allow-unsupported-compiler forward-unknown-to-host-compiler forward-unknown-to-host-linker "
     "forward-unknown-opts g/debug O/optimize= pg/profile m64 shared cudart= t/threads= time= "
     "keep save-temps keep-dir= expt-relaxed-constexpr extended-lambda expt-extended-lambda "
     "default-stream= static-global-template-stub= device-entity-has-hidden-visibility= x= "
     "MD/generate-dependencies-with-compile MMD/generate-nonsystem-dependencies-with-compile "
     "MP/generate-dependency-targets"},
    {gpus, "arch/gpu-architecture= code/gpu-code= gencode/generate-code="},
    {result,
     "cuda cubin fatbin ptx optix-ir ltoir E/preprocess M/generate-dependencies "
     "MM/generate-nonsystem-dependencies MF/dependency-output= MT/dependency-target-name= "
     "c/compile dlink/device-link r/relocatable-link link lib run o/output-file= "
     "odir/output-directory= "
     "fdevice-syntax-only dryrun clean/clean-targets h/help V/version code-ls/list-gpu-code "
     "arch-ls/list-gpu-arch tile-only tilebc tilecubin tilefatbin"},
});

struct KnownOption {
  std::string short_name;
  std::string long_name;
  bool takes_value;
  NvccOption::Use use;
};

std::vector<KnownOption> list_known_options() {
  std::vector<KnownOption> options;
  for (const auto& [use, text] : known_options) {
    for (const std::string& word : split(text, " ")) {
      const Strings names = split(word, "/=");
      options.push_back({"-" + names.front(), "--" + names.back(), word.ends_with('='), use});
    }
  }
  return options;
}

/// As for any compiler, -DNAME, -Ifolder and -O3 need no blank. Other letters start too many names.
bool has_attached_value(const KnownOption& option, std::string_view word) {
  const std::string& name = option.short_name;
  if (!option.takes_value || !word.starts_with(name) || word.size() == name.size()) {
    return false;
  }
  if (name == "-O" || name == "-t") {
    return is_digit(word[2]);
  }
  return name == "-D" || name == "-U" || name == "-I" || name == "-L" || name == "-isystem";
}

}  // namespace

std::vector<NvccOption> parse_nvcc_options(const Strings& words) {
  static const std::vector<KnownOption> known = list_known_options();
  std::vector<NvccOption> options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    auto match = std::ranges::find_if(known, [&](const KnownOption& option) {
      return name == option.short_name || name == option.long_name;
    });
    std::size_t value_at = name.size() + 1;
    if (match == known.end()) {
      match = std::ranges::find_if(
          known, [&](const KnownOption& option) { return has_attached_value(option, *word); });
      value_at = match == known.end() ? 0 : match->short_name.size();
    }
    if (match == known.end()) {
      options.push_back({*word, "", any_stage, {*word}, false});
    } else if (value_at <= word->size()) {
      options.push_back({match->short_name, word->substr(value_at), match->use, {*word}});
    } else if (match->takes_value && word + 1 != words.end()) {
      options.push_back({match->short_name, word[1], match->use, {word[0], word[1]}});
      ++word;
    } else {
      options.push_back({match->short_name, "", match->use, {*word}});
    }
  }
  return options;
}

}  // namespace fatbin
