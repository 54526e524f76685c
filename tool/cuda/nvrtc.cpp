#include "cuda/nvrtc.hpp"

#include <algorithm>

#include "cuda/library.hpp"
#include "cuda/toolkit.hpp"

namespace fatbin {
namespace {

namespace fs = std::filesystem;

Strings library_names() {
  if (on_windows) {
    return {"nvrtc64_130_0.dll", "nvrtc64_120_0.dll"};
  }
  return {"libnvrtc.so.13", "libnvrtc.so.12"};
}

std::string find_in_toolkits() {
  std::error_code ignored;
  for (const std::string& root : toolkit_roots()) {
    for (const char* folder : {"lib64", "lib", "bin", "bin/x64"}) {
      for (const std::string& name : library_names()) {
        if (const fs::path path = to_path(root) / folder / name; fs::exists(path, ignored)) {
          return from_path(path);
        }
      }
    }
  }
  return "";
}

/// NVRTC opens this by name, which fails unless its folder is on the loader's path.
void preload_builtins(const fs::path& folder, Version version) {
  load_library(from_path(
      folder / (on_windows ? formatted("nvrtc-builtins64_{}{}.dll", version.major, version.minor)
                           : "libnvrtc-builtins.so." + version.name())));
}

std::string fetch(void* library, void* program, const std::string& what) {
  std::size_t size = 0;
  call_library(library, ("nvrtcGet" + what + "Size").c_str(), program, &size);
  std::string data(size, '\0');
  if (size != 0) {
    call_library(library, ("nvrtcGet" + what).c_str(), program, data.data());
  }
  return data;
}

}  // namespace

Nvrtc::Nvrtc(const std::string& path) {
  const std::string file = path.empty() ? find_in_toolkits() : path;
  for (const std::string& name : file.empty() ? library_names() : Strings{file}) {
    library_ = library_ != nullptr ? library_ : load_library(name);
  }
  if (library_ == nullptr) {
    throw Error(
        "cannot load {}; install NVRTC (the package cuda-nvrtc, or the wheel nvidia-cuda-nvrtc), "
        "and set CUDA_HOME or --library",
        file.empty() ? "libnvrtc" : file);
  }
  if (fs::exists(to_path(file))) {
    const fs::path folder = fs::canonical(to_path(file)).parent_path();
    preload_builtins(folder, version());
    for (const char* headers : {"include", "include/cccl"}) {
      include_folders_.push_back(from_path(folder.parent_path() / headers));
    }
  }
}

Version Nvrtc::version() const {
  int major = 0;
  int minor = 0;
  call_library(library_, "nvrtcVersion", &major, &minor);
  return {static_cast<std::uint32_t>(major), static_cast<std::uint32_t>(minor)};
}

Blob Nvrtc::compile(const std::string& name, const std::string& source, const Strings& options,
                    Kind result, const Strings& kernels) const {
  std::vector<const char*> words;
  for (const std::string& option : options) {
    words.push_back(option.c_str());
  }
  // The process ends soon after, so the program is not destroyed.
  void* program = nullptr;
  if (call_library(library_, "nvrtcCreateProgram", &program, source.c_str(), name.c_str(), 0,
                   nullptr, nullptr) != 0) {
    throw Error("NVRTC could not start");
  }
  for (const std::string& kernel : kernels) {
    call_library(library_, "nvrtcAddNameExpression", program, kernel.c_str());
  }
  const int status = call_library(library_, "nvrtcCompileProgram", program,
                                  static_cast<int>(words.size()), words.data());
  const std::string log(c_string(fetch(library_, program, "ProgramLog")));
  std::fputs((log.empty() || log.ends_with('\n') ? log : log + '\n').c_str(), stderr);
  if (status != 0) {
    throw Error("NVRTC {} could not compile it", version().name());
  }

  std::string output;
  if (std::ranges::count(options, "--optix-ir") != 0) {
    output = fetch(library_, program, "OptiXIR");
  } else if (result == Kind::ptx) {
    output = c_string(fetch(library_, program, "PTX"));
  } else {
    output = fetch(library_, program, result == Kind::cubin ? "CUBIN" : "LTOIR");
  }
  if (output.empty()) {
    throw Error("NVRTC gave no {}; one of the options asks for another output", name_of(result));
  }
  return Blob(std::move(output));
}

}  // namespace fatbin
