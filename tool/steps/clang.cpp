#include "steps/clang.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// nvcc's options that the arithmetic, the debug records or a later stage stand for.
constexpr std::string_view served_elsewhere =
    "-G -lineinfo -dopt -use_fast_math -fmad -ftz -prec-div -prec-sqrt -maxrregcount -Xptxas "
    "-Xnvlink -Xfatbin -res-usage -compress-mode -no-compress -l -L -astoolspatch -cudadevrt "
    "-split-compile";
/// Those that ask for what clang always does, or that concern only host code and nvcc's own work.
constexpr std::string_view idle_under_clang =
    "-expt-relaxed-constexpr -extended-lambda -expt-extended-lambda -m64 -ccbin -t -cudart "
    "-allow-unsupported-compiler -forward-unknown-to-host-compiler -forward-unknown-to-host-linker "
    "-forward-unknown-opts -Xlinker -Xarchive -shared -pg";

bool has_name_in(const NvccOption& option, std::string_view names) {
  return std::ranges::count(split(names, " "), option.name) != 0;
}

/// nvcc's host compiler is the preprocessor of its device code. Its other options are the host's.
Strings from_host_compiler(const std::string& value) {
  Strings words;
  for (const NvccOption& inner : parse_nvcc_options(split(value, ", "))) {
    if (has_name_in(inner, "-D -U -I -isystem -include -funsigned-char -fsigned-char")) {
      extend(words, inner.words);
    }
  }
  return words;
}

Strings spell_for_clang(const NvccOption& option) {
  const std::string& name = option.name;
  if (option.use == NvccOption::Use::front_end_of_clang) {
    return option.words;
  }
  if (has_name_in(option, "-D -U -I -isystem -include")) {
    return {name, option.value};
  }
  if (name == "-std") {
    return {"-std=" + option.value};
  }
  if (has_name_in(option, "-Werror -v")) {
    return {name};
  }
  if (name == "-default-stream") {
    return {option.value == "per-thread" ? "-fgpu-default-stream=per-thread"
                                         : "-fgpu-default-stream=legacy"};
  }
  if (name == "-frandom-seed") {
    return {"-cuid=" + option.value};
  }
  if (name == "-Xcompiler") {
    return from_host_compiler(option.value);
  }
  if (has_name_in(option, served_elsewhere) || has_name_in(option, idle_under_clang)) {
    return {};
  }
  throw Error(
      "clang has nothing like nvcc's '{}'; leave it out, put it under "
      "$<CUDA_COMPILER_ID:NVIDIA>, or use COMPILER nvcc",
      join(option.words, " "));
}

/// Not -ffast-math, which would also assume that there is no NaN, and reorder sums.
Strings clang_arithmetic(const CompileOptions& options, bool is_language) {
  const CompileOptions::Precision wanted = options.precision();
  const bool fast_math = options.has("-use_fast_math");
  Strings words = fast_math ? Strings{"-fgpu-approx-transcendentals"} : Strings();
  if (wanted.flushes_to_zero) {
    words.emplace_back("-fgpu-flush-denormals-to-zero");
  }
  if (!wanted.exact_division) {
    extend(words, {"-mllvm", formatted("-nvptx-prec-divf32={}", fast_math ? 0 : 1)});
  }
  if (!wanted.exact_roots) {
    extend(words, {"-mllvm", "-nvptx-prec-sqrtf32=0"});
  } else if (!is_language || options.has("-prec-sqrt")) {
    // Under clang, libdevice's usual root is approximate.
    words.emplace_back("-D__nv_sqrtf=__nv_fsqrt_rn");
  }
  if (!wanted.fuses) {
    words.emplace_back("-ffp-contract=off");
  }
  return words;
}

Strings clang_preprocessor_options(const FrontEndJob& job) {
  // clang reads CUDA's headers before any of these.
  Strings words = {"-include", job.depfile.arch_list};
  for (const auto& [option, values] : {std::pair("-D", job.definitions),
                                       {"-I", job.include_folders},
                                       {"-isystem", job.system_folders}}) {
    for (const std::string& value : values) {
      if (contains(value, "\n")) {
        throw Error("'{}' has a line break, at which clang would cut it", printable(value));
      }
      extend(words, {option, value});
    }
  }
  for (const std::string& type : job.unsigned_types) {
    extend(words, type == "char"
                      ? Strings{"-funsigned-char"}
                      : Strings{"-Xclang", "-fwchar-type=int", "-Xclang", "-fno-signed-wchar"});
  }
  return words;
}

/// All stages must be of one release. CMake overrules this option too.
void announce_other_toolkit(const std::string& option, const Strings& platform) {
  const std::size_t value_at = option.find('=') + 1;
  const auto folder = [&](const std::string& word) { return plain_path(word.substr(value_at)); };
  for (const std::string& word : platform) {
    std::error_code missing;
    if (word.starts_with("--cuda-path=") &&
        !std::filesystem::equivalent(to_path(folder(word)), to_path(folder(option)), missing)) {
      warn(formatted("'{}' has no effect, since the toolkit is {}; set CUDAToolkit_ROOT", option,
                     folder(word)));
    }
  }
}

}  // namespace

void ClangStep::run(const FrontEndJob& job) const {
  const CompileOptions& options = job.options;
  const TemporaryPath compiled = job.output.scratch();
  const TemporaryPath dependencies = job.output.scratch(".new.d");

  Strings command = launcher;
  extend(command, {job.program, "--cuda-device-only", "--cuda-gpu-arch=sm_" + job.arch.name(), "-S",
                   "-Wno-unknown-cuda-version", "-cuid=" + label});
  extend(command, is_language ? Strings() : Strings{"-O3"});
  extend(command, clang_preprocessor_options(job));
  extend(command, platform);
  extend(command, clang_arithmetic(options, is_language));
  for (const NvccOption& option : options.all()) {
    if (option.name.starts_with("--cuda-path=")) {
      announce_other_toolkit(option.name, platform);
    } else if (!option.name.empty()) {
      extend(command, spell_for_clang(option));
    }
  }
  if (options.debug()) {
    extend(command, {"-O0", "-g", "-D__CUDACC_DEBUG__"});
  } else if (options.line_info() && options.last("") != "-G") {
    command.emplace_back("-gline-directives-only");
  }
  if (options.relocatable()) {
    extend(command, {"-fgpu-rdc", "-D__CUDACC_RDC__"});
  }
  extend(command,
         {"-MD", "-MF", dependencies.path(), "-x", "cuda", job.source, "-o", compiled.path()});
  Transcript::of(command).pass_on();

  Strings inputs = parse_depfile(read_file(dependencies.path()).bytes());
  extend(inputs, options.files());
  job.depfile.write(job.output.path(), inputs, command);
  job.output.commit(read_file(compiled.path()));
}

}  // namespace fatbin
