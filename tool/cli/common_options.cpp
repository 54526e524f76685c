#include "cli/common_options.hpp"

#include "cuda/driver.hpp"
#include "cuda/toolkit.hpp"
#include "package/listing.hpp"

namespace fatbin {
namespace {

bool files_name_gpu(const Strings& paths, std::uint32_t sm) {
  for (const std::string& path : paths) {
    for (const ListedFile& file : read_listed(path, [](const std::string&, Trouble) {})) {
      for (const Container& container : file.containers) {
        if (std::ranges::any_of(container.entries,
                                [&](const Entry& entry) { return entry.arch().sm == sm; })) {
          return true;
        }
      }
    }
  }
  return false;
}

}  // namespace

std::vector<GpuSpelling> read_gpus(std::string_view text, const Strings& paths) {
  std::vector<GpuSpelling> gpus;
  for (const GpuSpelling& gpu : parse_gpus(text)) {
    const std::uint32_t sm = gpu.arch.sm;
    if (gpu.native) {
      const Driver driver;
      if (driver.gpus().empty()) {
        throw Error("'native' needs a GPU, but {}; name the GPUs, as in 80,90", driver.why_none());
      }
      for (const Gpu& present : driver.gpus()) {
        gpus.push_back({{present.sm}});
      }
    } else if (is_real_gpu(sm) || toolkit_knows_gpu(sm) || files_name_gpu(paths, sm)) {
      gpus.push_back(gpu);
    } else {
      throw_no_such_gpu(sm);
    }
  }
  return gpus;
}

std::vector<GpuSpelling> gpus_of(const Arguments& arguments, std::string_view option) {
  std::vector<GpuSpelling> gpus =
      read_gpus(join(arguments.values(option), ","), arguments.operands());
  if (gpus.empty() && arguments.has(option)) {
    throw Error("--{} needs at least one value", option);
  }
  return gpus;
}

std::vector<Arch> architectures(const Arguments& arguments, std::string_view option) {
  std::vector<Arch> result;
  for (const GpuSpelling& gpu : gpus_of(arguments, option)) {
    if (std::ranges::count(result, gpu.arch) == 0) {
      result.push_back(gpu.arch);
    }
  }
  return result;
}

std::optional<Version> driver_version(const Arguments& arguments) {
  const auto text = arguments.value("driver");
  if (!text) {
    return std::nullopt;
  }
  const std::string with_minor = *text + ".0";
  std::string_view rest = with_minor;
  const auto version = Version::consume(rest);
  if (!version || version->major >= 100 || (!rest.empty() && !rest.starts_with('.'))) {
    throw Error("--driver takes the CUDA version that nvidia-smi shows, such as 12.4, not '{}'",
                *text);
  }
  return version;
}

}  // namespace fatbin
