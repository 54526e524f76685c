#include "inspect/load.hpp"

#include <algorithm>

#include "container/selection.hpp"
#include "image/compatibility.hpp"
#include "inspect/coverage.hpp"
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

void load_container(const Container& container, const Driver& driver, const Gpu& gpu,
                    Resolved& resolved) {
  const Prediction prediction = predict(container, gpu.sm, driver.version());
  try {
    load(driver, gpu,
         container.solid ? write_container(container.entries).flatten() : container.stored,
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

}  // namespace

void check_loading(const std::vector<Container>& containers, const Driver& driver, Report& report) {
  for (const Gpu& gpu : driver.gpus()) {
    const std::string name =
        formatted("{} (sm_{}, driver for CUDA {})", gpu.name, gpu.sm, driver.version().name());
    const std::size_t earlier_failures = report.failures.size();
    Resolved resolved;
    for (std::size_t index = 0; index < containers.size(); ++index) {
      if (containers[index].in_relocatable_section || containers[index].entries.empty()) {
        continue;
      }
      try {
        load_container(containers[index], driver, gpu, resolved);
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
