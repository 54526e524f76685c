#include "toolkit/compilers.hpp"

#include "support/error.hpp"
#include "toolkit/regex.hpp"

namespace fatbin {

Clang::Clang(Host& host, std::string found, const std::string& chosen) : program(std::move(found)) {
  constexpr std::string_view advice = "Install clang 19 or newer, or set FATBIN_CLANG to one.";
  if (program.empty() && !chosen.empty()) {
    throw Error("FATBIN_CLANG is '{}', which is no program.", chosen);
  }
  if (program.empty()) {
    throw Error("COMPILER clang needs clang++, which was not found. {}", advice);
  }
  const auto release =
      parse_number(find_first(host.answer_to({program, "--version"}), "clang version ([0-9]+)"));
  if (!release) {
    throw Error("{} is not clang. {}", program, advice);
  }
  if (*release < 17) {
    throw Error("{} is too old for the headers of CUDA 12. {}", program, advice);
  }
}

void Clang::require(Host& host, Arch arch) const {
  const Strings question = {program,      "-x",         "cuda", "--cuda-gpu-arch=sm_" + arch.name(),
                            "-nocudainc", "-nocudalib", "-###", "-E",
                            "-"};
  if (contains(host.ask(question, program).text, "unsupported CUDA gpu")) {
    throw Error(
        "{} does not know sm_{}. Leave it out of ARCHITECTURES, set FATBIN_CLANG to a newer clang, "
        "or {}.",
        program, arch.name(),
        arch.suffix == Arch::Suffix::none
            ? "assemble it from an older architecture with PTX_ARCHITECTURE"
            : "use COMPILER nvcc");
  }
}

Strings Clang::options_for(const Host& host, const Toolkit& toolkit) {
  const std::string headers = parent_of(toolkit.file({"include/cuda_runtime.h"}));
  const std::string libdevice = toolkit.file({"nvvm/libdevice"});
  if (headers.empty() || libdevice.empty()) {
    throw Error("clang needs cuda_runtime.h and libdevice, and {} lacks one.", toolkit.root);
  }
  // It wants a folder that has both include/ and nvvm/.
  const std::string root = parent_of(headers);
  Strings options = {"--cuda-path=" + (host.exists(root + "/nvvm/libdevice")
                                           ? root
                                           : parent_of(parent_of(libdevice)))};
  // It would look in /usr/local/include first, which may hold another release.
  if (headers != "/usr/include") {
    options.push_back("-isystem" + headers);
  }
  if (host.exists(headers + "/cccl")) {
    options.push_back("-isystem" + headers + "/cccl");
  }
  return options;
}

std::string llvm_program(const Host& host, const std::string& llc, std::string_view name) {
  std::string path = host.exists(llc) ? host.real_path(llc) : "";
  if (const std::size_t at = path.rfind("llc"); at != std::string::npos) {
    path.replace(at, 3, name);
  }
  if (!host.exists(path)) {
    throw Error(
        "LLVM IR needs {}, which was not found. Install LLVM 14 or newer (Debian and Ubuntu: llvm; "
        "conda-forge: llvm-tools), or set LLVM_ROOT.",
        name);
  }
  return path;
}

Llvm::Llvm(Host& host, const std::string& found_llc)
    : llc(llvm_program(host, found_llc, "llc")),
      opt(llvm_program(host, found_llc, "opt")),
      link(llvm_program(host, found_llc, "llvm-link")),
      gpus(archs_named_in(host.ask({llc, "-march=nvptx64", "-mcpu=help"}, llc).text)) {
  if (gpus.empty()) {
    throw Error("{} was built without the NVPTX target. Set LLVM_ROOT to another LLVM.", llc);
  }
}

std::string Llvm::gpu_for(Arch arch) const {
  Arch best;
  for (const Arch gpu : gpus) {
    best = gpu == arch || (gpu.suffix == Arch::Suffix::none && gpu.sm <= arch.sm) ? gpu : best;
  }
  return "sm_" + best.name();
}

Tileiras::Tileiras(Host& host, std::string found) : program(std::move(found)) {
  if (!host.exists(program)) {
    throw Error(
        "Tile IR needs tileiras, which was not found. Install CUDA 13.1 or newer, the wheel "
        "nvidia-cuda-tileiras or conda-forge's cuda-tileiras, and set FATBIN_TILEIRAS.");
  }
  const std::string help = host.answer_to({program, "--help"});
  gpus = archs_named_in(help, "=sm_([0-9]+)");
  options = distinct(find_all(help, "  (--?[a-z][a-z-]*)"));
  const bool lists = has(options, "--list-versions");
  for (std::string_view text :
       find_all(host.answer_to({program, lists ? "--list-versions" : "--version"}),
                lists ? "[0-9]+\\.[0-9]+" : "release ([0-9]+\\.[0-9]+)")) {
    newest_bytecode = std::max(newest_bytecode, Version::consume(text).value_or(Version()));
  }
}

}  // namespace fatbin
