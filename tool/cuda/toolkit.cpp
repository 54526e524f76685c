#include "cuda/toolkit.hpp"

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {

Strings toolkit_roots() {
  Strings roots = {environment("CUDAToolkit_ROOT"), environment("CUDA_HOME"),
                   environment("CUDA_PATH")};
  std::error_code ignored;
  for (const std::string& folder : split(environment("PATH"), on_windows ? ";" : ":")) {
    if (std::filesystem::exists(to_path(folder) / (on_windows ? "nvcc.exe" : "nvcc"), ignored)) {
      roots.push_back(folder + "/..");
    }
  }
  roots.emplace_back("/usr/local/cuda");
  std::erase(roots, "");
  return roots;
}

bool toolkit_knows_gpu(std::uint32_t sm) {
  const TemporaryPath folder = temporary_folder();
  const std::string log = folder.path() + "/log";
  return std::ranges::any_of(toolkit_roots(), [&](const std::string& root) {
    try {
      const std::shared_ptr<std::FILE> file(open_file(log, "wb"), std::fclose);
      spawn({root + "/bin/nvcc", "--list-gpu-code"}, file.get());
    } catch (const std::system_error&) {
      return false;
    }
    return std::ranges::count(split(read_file(log).bytes(), white_space), formatted("sm_{}", sm)) !=
           0;
  });
}

}  // namespace fatbin
