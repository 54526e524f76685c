#include "toolkit/toolkit.hpp"

#include "support/error.hpp"
#include "support/platform.hpp"
#include "toolkit/regex.hpp"

namespace fatbin {

Strings names_of(const Archs& archs) {
  Strings names;
  for (const Arch arch : archs) {
    names.push_back(arch.name());
  }
  return names;
}

Archs archs_named_in(const std::string& text, const char* pattern) {
  Archs archs;
  for (const std::string& name : find_all(text, pattern)) {
    if (const std::optional<Arch> arch = Arch::parse(name)) {
      archs.insert(*arch);
    }
  }
  return archs;
}

Toolkit::Toolkit(Host& host, const std::string& found, const std::string& host_compiler)
    : nvcc(found), ways{found}, host_(&host) {
  locate(host_compiler);
  const std::string identity = root + "/bin/nvcc";
  const std::string release =
      find_first(host.answer_to({nvcc, "--version"}, identity), "release ([0-9]+\\.[0-9]+)");
  std::string_view text = release;
  version = Version::consume(text).value_or(Version());
  if (version.major < 12) {
    throw Error("{} is not from CUDA 12.0 or newer. Set CUDAToolkit_ROOT to one.", nvcc);
  }
  help_ = host.answer_to({nvcc, "--help"}, identity);
  for (std::string_view word : split(help_, "'")) {
    if (const auto gpu = consume(word, "sm_") ? Arch::parse(word) : std::nullopt) {
      gpus.insert(*gpu);
    } else if (consume(word, "c++") && parse_number(word) && !has(standards, word)) {
      standards.emplace_back(word);
    }
  }
}

std::string Toolkit::prefix_of(const std::string& program) const {
  return parent_of(parent_of(host_->real_path(program)));
}

void Toolkit::locate(const std::string& host_compiler) {
  root = prefix_of(nvcc);
  if (host_->exists(parent_of(nvcc) + "/nvcc.profile")) {
    // The profile counts that lies beside a link, as in a view from wrap-toolkit.
    nvcc = host_->real_path(parent_of(nvcc)) + "/" + file_name_of(nvcc);
  } else if (host_->exists(root + "/bin/nvcc.profile")) {
    nvcc = host_->real_path(nvcc);
  } else {
    // Distributions, module systems and compiler caches put a wrapper in front of nvcc. Only then
    // is nvcc asked where it lives, since it answers only if there is a host compiler.
    Strings question = {nvcc, "--dryrun", "-E", "-x", "cu", "none"};
    extend(question, host_compiler.empty() ? Strings() : Strings{"-ccbin=" + host_compiler});
    const std::string here = find_first(host_->ask(question, nvcc).text, " _HERE_=([^\r\n]+)");
    if (here.empty()) {
      host_->answer_to(question);
    } else {
      root = prefix_of(ways.emplace_back(here + "/nvcc"));
    }
  }
}

std::string Toolkit::file(const Strings& names) const {
#ifdef __aarch64__
  constexpr std::string_view of_processor =
      "lib/aarch64-linux-gnu targets/sbsa-linux targets/sbsa-linux/lib";
#else
  constexpr std::string_view of_processor =
      "lib/x86_64-linux-gnu targets/x86_64-linux targets/x86_64-linux/lib";
#endif
  const Strings folders = split(
      formatted(". bin bin/x64 nvvm/lib64 nvvm/bin lib64 lib lib/x64 lib/cuda {}", of_processor),
      " ");
  // Debian keeps nvcc in a folder of its own, and the rest beside the wrapper.
  for (const std::string& prefix : {root, prefix_of(nvcc)}) {
    for (const std::string& name : names) {
      for (const std::string& folder : folders) {
        if (std::string path = absolute_in(prefix, formatted("{}/{}", folder, name));
            host_->exists(path)) {
          return path;
        }
      }
    }
  }
  return "";
}

const std::string& Toolkit::program(const std::string& name) const {
  std::string& path = programs_[name];
  path = path.empty() ? file({"bin/" + name, "bin/" + name + ".exe"}) : path;
  if (path.empty()) {
    throw Error("the toolkit in {} has no {}. Install all of nvcc's package.", root, name);
  }
  return path;
}

const Archs& Toolkit::native() const {
  if (native_.empty()) {
    const Transcript answer = host_->ask({program("__nvcc_device_query")}, "");
    native_ = archs_named_in(answer.status == 0 ? answer.text : "", "[0-9]+");
  }
  if (native_.empty()) {
    throw Error(
        "the architecture 'native' needs a GPU, but none was found. Name the GPUs that will run "
        "the code, as in ARCHITECTURES 80 90, or use all-major.");
  }
  return native_;
}

bool Toolkit::accepts(const Strings& options) const {
  const std::string nothing = on_windows ? "NUL" : "/dev/null";
  Strings command = {nvcc, "-E", "-x", "cu", nothing, "-o", nothing};
  extend(command, options);
  return host_->ask(command, root + "/bin/nvcc").status == 0;
}

}  // namespace fatbin
