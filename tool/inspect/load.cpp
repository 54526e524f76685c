#include "inspect/load.hpp"

#include <algorithm>

#include "container/host_file.hpp"
#include "container/selection.hpp"
#include "image/compatibility.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

struct Resolved {
  std::size_t modules = 0;
  std::size_t as_machine_code = 0;
  std::size_t by_jit = 0;
};

std::size_t load(const Driver& driver, const Gpu& gpu, const Blob& module, const Entry* image) {
  const Strings kernels = image != nullptr ? kernels_in(*image).value_or(Strings()) : Strings();
  driver.load(gpu, module.bytes(), kernels);
  return kernels.size();
}

bool is_to_be_loaded(const DeviceCode& code, const Container& container, std::uint32_t sm,
                     bool every_container) {
  if (container.in_relocatable_section ||
      (!DeviceCode::has_anything(container) && !code.has_content(container)) ||
      (is_private_data(container) && is_relocatable(container))) {
    return false;
  }
  if (code.has_image(container, sm) || !code.serves(sm)) {
    return true;
  }
  const Excuse excuse = code.excuse_for(container, sm);
  return excuse == Excuse::none || (every_container && excuse != Excuse::no_content);
}

Blob as_module(const Container& container) {
  if (container.solid || container.offloaded ||
      (container.bare && (container.among_other_data || container.entries.size() > 1))) {
    return write_container(container.entries).flatten();
  }
  // Among other data it may lie at any address, and a copy is aligned.
  return container.among_other_data ? Blob(std::string(container.stored.bytes()))
                                    : container.stored;
}

void load_container(const Container& container, const Driver& driver, const Gpu& gpu,
                    Resolved& resolved) {
  const Prediction prediction = predict(container, gpu.sm, driver.version());
  try {
    load(driver, gpu, as_module(container),
         prediction.image != nullptr ? prediction.image : prediction.doubtful);
  } catch (const Error& error) {
    throw Error("{}{}{}", error.what(), prediction.problem.empty() ? "" : ": ", prediction.problem);
  }
  ++resolved.modules;

  auto images = images_for_gpu(container.entries, gpu.sm);
  std::erase_if(images, [&](const Entry* image) {
    return runs_on(image->kind(), image->arch(), gpu.sm) != Fit::yes;
  });
  for (const Kind kind : {Kind::cubin, Kind::ptx}) {
    const auto best = std::ranges::find(images, kind, &Entry::kind);
    if (best != images.end()) {
      (kind == Kind::cubin ? resolved.as_machine_code : resolved.by_jit) +=
          about((*best)->describe() + " alone",
                [&] { return load(driver, gpu, write_container({*best, 1}).flatten(), *best); });
    }
  }
}

bool is_relinked(const DeviceCode& code, const Container& container, std::uint32_t sm) {
  return code.needs_relink(container, sm) && code.has_image(container, sm);
}

/// Has the driver link the inputs of a device link again.
void load_relinked(const DeviceCode& code, const Container& result, const Driver& driver,
                   const Gpu& gpu, Resolved& resolved) {
  Strings inputs;
  for (const Container& container : code.containers()) {
    if (container.in_relocatable_section && code.has_image(container, gpu.sm)) {
      inputs.emplace_back(as_module(container).bytes());
    }
  }
  const Strings kernels = code.kernels_of_relink(result);
  driver.load(gpu, driver.link(gpu, inputs), kernels);
  ++resolved.modules;
  resolved.by_jit += kernels.size();
}

}  // namespace

void check_loading(const DeviceCode& code, const Driver& driver, bool every_container,
                   Report& report) {
  const std::vector<Container>& containers = code.containers();
  for (const Gpu& gpu : driver.gpus()) {
    const std::string name =
        formatted("{} (sm_{}, driver for CUDA {})", gpu.name, gpu.sm, driver.version().name());
    const std::size_t earlier_failures = report.failures.size();
    Resolved resolved;
    for (std::size_t index = 0; index < containers.size(); ++index) {
      if (!is_to_be_loaded(code, containers[index], gpu.sm, every_container)) {
        continue;
      }
      try {
        if (is_relinked(code, containers[index], gpu.sm)) {
          load_relinked(code, containers[index], driver, gpu, resolved);
        } else {
          load_container(containers[index], driver, gpu, resolved);
        }
      } catch (const Error& error) {
        report.failures.push_back(formatted(
            "{} cannot load {}: {}", name,
            containers.size() == 1 ? "it" : describe_container(containers, index), error.what()));
      }
    }
    if (resolved.modules != 0) {
      report.lines.push_back(
          formatted("{}: modules loaded: {}; kernels resolved: {} as machine code, {} by JIT", name,
                    resolved.modules, resolved.as_machine_code, resolved.by_jit));
    } else if (report.failures.size() == earlier_failures) {
      report.failures.emplace_back("it holds only relocatable code, which must be linked first");
    }
  }
}

}  // namespace fatbin
