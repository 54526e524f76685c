#include "steps/later_stages.hpp"

#include <algorithm>

#include "embed/template.hpp"
#include "steps/step.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"
#include "support/words.hpp"

namespace fatbin {
namespace {

/// The input of every dry run. It need not exist.
constexpr std::string_view no_file = "fatbin_dry_run";

bool may_reach_later_stages(const NvccOption& option) {
  return option.use == NvccOption::Use::any_stage ||
         option.use == NvccOption::Use::any_stage_of_nvcc;
}

/// Most sources have only macros and the like, and save the time of asking.
bool needs_dry_run(const CompileOptions& options) {
  return std::ranges::any_of(options.all(), may_reach_later_stages) ||
         !environment("PTXAS_FLAGS").empty() || !environment("NVLINK_FLAGS").empty();
}

/// nvcc asks its host compiler for its version even in a dry run. The other front ends need none,
/// and may have options that it would refuse, so a script answers for it then.
std::string dry_run(const std::string& nvcc, const CompileOptions& options, const Strings& job) {
  Strings command = {nvcc, "-dryrun", "-forward-unknown-to-host-compiler",
                     "-Wno-deprecated-gpu-targets"};
  extend(command, job);
  for (const NvccOption& option : options.all()) {
    extend(command, may_reach_later_stages(option) ? option.words : Strings());
  }
  const auto ask = [&](const std::optional<std::string>& host_compiler) {
    Strings words = command;
    extend(words, host_compiler ? Strings{"-ccbin=" + *host_compiler} : Strings());
    return Transcript::of(words);
  };
  Transcript answer = ask(options.last("-ccbin"));
  if (answer.status != 0 && !on_windows) {
    const TemporaryPath script(".", [](const std::string& path) {
      std::fclose(create_file(path, ""));
      std::filesystem::permissions(to_path(path), std::filesystem::perms::owner_all);
    });
    write_file(script.path(), Rope(render("host_compiler.sh.in", {})));
    answer = ask(script.path());
  }
  if (answer.status != 0) {
    answer.pass_on("nvcc refuses the compile options");
  }
  return answer.text;
}

/// The arguments in the last line that runs `program`, without its files; nothing if there is none.
Strings arguments_for(std::string_view program, const std::string& transcript) {
  Strings arguments;
  for (std::string_view line : split(transcript, "\r\n")) {
    const Strings words = consume(line, "#$ ") ? split_command_line(line) : Strings();
    if (words.empty() || to_path(words.front()).stem() != program) {
      continue;
    }
    arguments.clear();
    for (auto word = words.begin() + 1; word != words.end() && *word != ">"; ++word) {
      if ((*word == "-o" || *word == "--host-ccbin") && word + 1 != words.end()) {
        ++word;
      } else if (word->starts_with('-') || !contains(*word, no_file)) {
        arguments.push_back(*word);
      }
    }
  }
  return arguments;
}

void erase_prefixed(Strings& words, std::initializer_list<std::string_view> prefixes) {
  std::erase_if(words, [&](const std::string& word) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return word.starts_with(prefix); });
  });
}

LaterStages stages_without_nvcc(const CompileOptions& options) {
  LaterStages stages{.ptxas = {},
                     .jit = {},
                     .lto = "-ftz=0 -prec_div=1 -prec_sqrt=1 -fmad=1 ",
                     .packer = {},
                     .named = options.debug() || options.line_info()};
  if (options.relocatable()) {
    stages.ptxas.emplace_back("--compile-only");
  }
  if (options.debug()) {
    extend(stages.ptxas, {"-g", "--dont-merge-basicblocks", "--return-at-end"});
    stages.packer.emplace_back("-g");
  } else if (options.line_info()) {
    stages.ptxas.emplace_back("--generate-line-info");
  }
  stages.jit = stages.ptxas;
  return stages;
}

}  // namespace

LaterStages ask_for_later_stages(const std::string& nvcc, const CompileOptions& options,
                                 std::optional<Arch> arch) {
  if (nvcc.empty() || !needs_dry_run(options)) {
    return stages_without_nvcc(options);
  }
  Strings job = {"-fatbin", "-x", "cu", std::string(no_file)};
  extend(job, arch ? Strings{"-arch=sm_" + arch->name()} : Strings());
  extend(job, options.relocatable() ? Strings{"-rdc=true"} : Strings());
  extend(job, options.lto() ? Strings{"-dlto"} : Strings());
  const std::string transcript = dry_run(nvcc, options, job);

  LaterStages stages;
  stages.ptxas = arguments_for("ptxas", transcript);
  erase_prefixed(stages.ptxas, {"-arch=", "-m64"});
  const Strings for_packer = arguments_for("fatbinary", transcript);
  if (for_packer.empty() || (!options.lto() && !contains(transcript, "ptxas"))) {
    throw Error("the dry run of {} shows no ptxas or no fatbinary: {}", nvcc, transcript);
  }
  for (std::string_view word : for_packer) {
    if (consume(word, "--cmdline=")) {
      stages.jit = split(word, " ");
    } else if (consume(word, "--cicc-cmdline=")) {
      stages.lto = word;
    } else if (word.starts_with("--ident=") && contains(word, no_file)) {
      stages.named = true;
    } else if (!contains(word, no_file) && !(word == "--device-c" && options.relocatable())) {
      stages.packer.emplace_back(word);
    }
  }
  return stages;
}

Strings ask_for_nvlink_options(const std::string& nvcc, const CompileOptions& options, Arch arch) {
  if (!needs_dry_run(options) && !options.needs_own_link()) {
    return {};
  }
  Strings job = {"-dlink", "-fatbin", "-arch=sm_" + arch.name(),
                 formatted("{}.{}", no_file, on_windows ? "obj" : "o")};
  extend(job, options.lto() ? Strings{"-dlto"} : Strings());
  const std::string transcript = dry_run(nvcc, options, job);
  Strings words = arguments_for("nvlink", transcript);
  if (words.empty()) {
    throw Error("the dry run of {} shows no nvlink: {}", nvcc, transcript);
  }
  erase_prefixed(words, {"--arch=", "-m64", "-cpu-arch=", "-dlto", "-nvvmpath=", "-lcudadevrt"});
  return words;
}

}  // namespace fatbin
