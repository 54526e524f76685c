#include "toolkit/assemblers.hpp"

#include "cuda/toolkit.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"
#include "support/process.hpp"
#include "support/temporary.hpp"

namespace fatbin {
namespace {

constexpr const char* program_ending = on_windows ? ".exe" : "";

Ptxas ask_for_release(const std::string& program) {
  const std::string answer = Transcript::of({program, "--version"}, temporary_folder().path()).text;
  std::string_view rest = answer;
  rest.remove_prefix(std::min(rest.find(", release "), rest.size()));
  const auto release = consume(rest, ", release ") ? Version::consume(rest) : std::nullopt;
  if (!release || !contains(answer, "assembler")) {
    throw Error("{} is not NVIDIA's ptxas", program);
  }
  return {program, *release};
}

/// `environment` may also be its folder of packages.
Strings wheel_folders_in(const std::string& environment) {
  Strings sites = {environment, environment + "/Lib/site-packages"};
  std::error_code missing;
  for (const auto& python :
       std::filesystem::directory_iterator(to_path(environment + "/lib"), missing)) {
    sites.push_back(from_path(python.path() / "site-packages"));
  }
  Strings folders;
  for (const std::string& site : sites) {
    for (const auto& package :
         std::filesystem::directory_iterator(to_path(site + "/nvidia"), missing)) {
      folders.push_back(from_path(package.path() / "bin"));
    }
  }
  return folders;
}

std::string how_to_get(std::uint32_t major) {
  return major >= 13 ? formatted("pip install 'nvidia-cuda-nvcc=={}.*'", major)
                     : formatted("pip install nvidia-cuda-nvcc-cu{}", major);
}

}  // namespace

std::string Ptxas::nvlink() const {
  const std::filesystem::path path = to_path(program).parent_path() / "nvlink";
  std::string name = from_path(path) + program_ending;
  if (std::error_code missing; path.has_parent_path() && !exists(to_path(name), missing)) {
    throw Error(
        "device-linked code needs {}, which NVIDIA's wheels for CUDA 12 lack; name the ptxas of a "
        "whole toolkit with --ptxas",
        name);
  }
  return name;
}

Assemblers::Assemblers(std::optional<std::string> named, Strings environments)
    : named_(std::move(named)), environments_(std::move(environments)) {
  extend(environments_, {environment("VIRTUAL_ENV"), environment("CONDA_PREFIX")});
  std::erase(environments_, "");
  if (named_) {
    found_.get([&] { return find(); });
  }
}

std::vector<Ptxas> Assemblers::find() const {
  if (named_) {
    return {ask_for_release(*named_)};
  }
  Strings folders;
  for (const std::string& root : toolkit_roots()) {
    folders.push_back(root + "/bin");
  }
  for (const std::string& folder : split(environment("PATH"), on_windows ? ";" : ":")) {
    folders.push_back(folder);
    extend(folders, wheel_folders_in(folder + "/.."));
  }
  for (const std::string& root : environments_) {
    extend(folders, wheel_folders_in(root));
  }
  std::vector<Ptxas> found;
  for (const std::string& folder : folders) {
    std::error_code missing;
    const std::string program =
        from_path(std::filesystem::canonical(to_path(folder + "/ptxas" + program_ending), missing));
    if (!missing && std::ranges::count(found, program, &Ptxas::program) == 0) {
      found.push_back(ask_for_release(program));
    }
  }
  return found;
}

const Ptxas& Assemblers::choose(Version oldest, std::uint32_t newest) {
  if (oldest.major > newest) {
    throw Error(
        "it needs a ptxas of CUDA {0}, and a driver for CUDA {1} cannot load the code of that; "
        "allow a newer driver with --driver {2}, or build it with an older toolkit",
        oldest.name(), newest, oldest.major);
  }
  const Ptxas* best = nullptr;
  Strings others;
  for (const Ptxas& one : found_.get([&] { return find(); })) {
    if (one.release < oldest) {
      others.push_back(formatted("{} is from CUDA {}", one.program, one.release.name()));
    } else if (one.release.major > newest) {
      others.push_back(
          formatted("{0} would make it need a driver for CUDA {1}, which --driver {1} "
                    "allows",
                    one.program, one.release.major));
    } else if (best == nullptr || one.release < best->release) {
      // The nearest to the release that wrote the PTX gives the code that its nvcc would have.
      best = &one;
    }
  }
  if (best == nullptr) {
    throw Error("it needs a ptxas of CUDA {} to {}.x{}; run \"{}\", or name one with --ptxas",
                oldest.name(), newest, others.empty() ? "" : ", but " + join(others, ", and "),
                how_to_get(newest));
  }
  return *best;
}

}  // namespace fatbin
