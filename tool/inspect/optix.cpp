#include "inspect/optix.hpp"

#include "image/ptx.hpp"
#include "inspect/kernels.hpp"
#include "support/format.hpp"

namespace fatbin {
namespace {

std::string why_unanswered(std::string_view option, const Entry& image) {
  if (option == "kernel") {
    return "the names in OptiX IR are scrambled";
  }
  if (option == "load") {
    return "the driver cannot load OptiX IR; only optixModuleCreate can";
  }
  if (option == "relocatable") {
    return "no device link takes OptiX IR";
  }
  return formatted(
      "this OptiX IR was compiled for compute_{}, but only OptiX knows which GPUs and drivers "
      "take it",
      image.arch().name());
}

}  // namespace

bool refuse_questions_on_optix_ir(const std::vector<Container>& containers, const Strings& options,
                                  Report& report) {
  if (containers.size() != 1 || containers.front().entries.size() != 1 ||
      containers.front().entries.front().kind() != Kind::optix_ir) {
    return false;
  }
  report.lines.emplace_back(
      "note: only the header of OptiX IR can be checked, and it has no size or checksum, so a "
      "file that is cut off or changed may pass");
  for (const std::string& option : options) {
    report.failures.push_back(
        formatted("--{} cannot be checked: {}", option,
                  why_unanswered(option, containers.front().entries.front())));
  }
  return true;
}

void refuse_loading_optix_ptx(const std::vector<Container>& containers, Report& report) {
  for (std::size_t index = 0; index < containers.size(); ++index) {
    for (const Entry& entry : containers[index].entries) {
      if (entry.kind() != Kind::ptx || entry.is_opaque()) {
        continue;
      }
      if (const std::string call = ptx_optix_call(entry.image().bytes()); !call.empty()) {
        report.failures.push_back(formatted(
            "the driver cannot load {}: {} calls {}, which only OptiX defines; give it to "
            "optixModuleCreate",
            containers.size() == 1 ? "it" : describe_container(containers, index), entry.describe(),
            call));
        break;
      }
    }
  }
}

}  // namespace fatbin
