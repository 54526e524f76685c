#include "inspect/coverage.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "container/selection.hpp"
#include "image/compatibility.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

struct Obstacle {
  std::string text;
  /// The driver does not know the entry at all, so it goes on to the next best.
  bool overlooked;
};

std::optional<Obstacle> obstacle_for(const Entry& entry, std::uint32_t sm, Version driver) {
  const auto needs = [&](std::string_view what, Version oldest, std::string_view way_out) {
    return formatted("{} {}, which needs a driver for CUDA {}; update the driver, or {}",
                     entry.describe(), what, oldest.name(), way_out);
  };
  const auto& shared = entry.shared();
  if (shared && shared->form == SharedStorage::Form::group && driver < first_driver_with_groups) {
    return Obstacle{
        needs("is packed with --concat", first_driver_with_groups, "run 'fatbin repack'"), true};
  }
  if (const Version oldest = oldest_driver_for(entry.kind(), entry.code_version(), sm);
      driver < oldest) {
    const std::string way_out =
        entry.kind() == Kind::cubin
            ? "build with an older toolkit"
            : formatted("have a cubin that it can load (ARCHITECTURES {}-real)", sm);
    return Obstacle{needs("has version " + entry.code_version().name(), oldest, way_out),
                    entry.kind() == Kind::tileir};
  }
  if (entry.codec() == Codec::zstd && driver < first_driver_with_zstd) {
    return Obstacle{needs("is compressed with zstd", first_driver_with_zstd,
                          "build with MIN_DRIVER or run 'fatbin repack --compress-mode=speed'"),
                    false};
  }
  return std::nullopt;
}

std::string why_not(const Entry& entry) {
  const GpuRange gpus = gpus_for(entry.kind(), entry.arch());
  if (needs_link(entry.kind())) {
    return entry.describe() + " must be linked first";
  }
  if (gpus.first > gpus.last) {
    return entry.describe() + " is not for the driver";
  }
  if (gpus.first == gpus.last) {
    return formatted("{} runs only on sm_{}", entry.describe(), gpus.first);
  }
  return gpus.last - gpus.first < 10
             ? formatted("{} runs on sm_{} to sm_{}", entry.describe(), gpus.first, gpus.last)
             : formatted("{} needs sm_{} or newer", entry.describe(), gpus.first);
}

std::string nothing_fits(const Container& container, std::uint32_t sm) {
  Strings reasons;
  for (const Entry& entry : container.entries) {
    reasons.push_back(why_not(entry));
  }
  return formatted("{1}. Add {0} to ARCHITECTURES (nvcc: -gencode arch=compute_{0},code=sm_{0})",
                   sm, reasons.empty() ? "it is empty" : join(reasons, "; "));
}

Prediction predict_link(const Container& container, std::uint32_t sm) {
  for (const bool lto : {false, true}) {
    if (const Entry* image = image_for_link(container.entries, {sm, Arch::Suffix::exact}, lto)) {
      return {image, ""};
    }
  }
  return {nullptr, nothing_fits(container, sm)};
}

std::string how_it_runs(const Entry& image, std::uint32_t sm, bool linked) {
  if (linked) {
    return "links " + image.describe();
  }
  if (image.kind() == Kind::cubin) {
    return "runs " + image.describe();
  }
  return formatted("runs {} by JIT (driver for CUDA {} or newer)", image.describe(),
                   oldest_driver_for(image.kind(), image.code_version(), sm).name());
}

/// Describes the first few, and gives the numbers of the rest.
std::string name_containers(const std::vector<Container>& containers,
                            std::span<const std::size_t> indices) {
  const std::size_t described = std::min<std::size_t>(indices.size(), 3);
  Strings names;
  for (const std::size_t index : indices.first(described)) {
    names.push_back(describe_container(containers, index));
  }
  Strings ranges;
  for (std::size_t first = described, last = first; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) {
      ++last;
    }
    ranges.push_back(first == last ? std::to_string(indices[first])
                                   : formatted("{}-{}", indices[first], indices[last]));
  }
  return join(names, ", ") + (ranges.empty() ? "" : " and also " + join(ranges, ", "));
}

}  // namespace

Prediction predict(const Container& container, std::uint32_t sm, std::optional<Version> driver) {
  std::string overlooked;
  for (const Entry* image : images_for_gpu(container.entries, sm)) {
    const auto obstacle = driver ? obstacle_for(*image, sm, *driver) : std::nullopt;
    if (!obstacle) {
      return {image, ""};
    }
    if (!obstacle->overlooked) {
      return {nullptr, obstacle->text};
    }
    overlooked = overlooked.empty() ? obstacle->text : overlooked;
  }
  return {nullptr, overlooked.empty() ? nothing_fits(container, sm) : overlooked};
}

void check_coverage(const std::vector<Container>& containers, std::uint32_t sm,
                    std::optional<Version> driver, bool for_link, Report& report) {
  // A linked program keeps the inputs of its device link, but the driver loads the result.
  const bool has_loadable = std::ranges::any_of(containers, [](const Container& container) {
    return !container.in_relocatable_section && !container.entries.empty();
  });
  const bool linked = for_link || !has_loadable;
  std::map<std::string, std::size_t> outcomes;
  std::map<std::string, std::vector<std::size_t>> problems;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    const Container& container = containers[index];
    if (container.entries.empty() || (container.in_relocatable_section && !linked)) {
      continue;
    }
    const auto [image, problem] =
        linked ? predict_link(container, sm) : predict(container, sm, driver);
    if (image != nullptr) {
      ++outcomes[how_it_runs(*image, sm, linked)];
    } else {
      problems[problem].push_back(index);
    }
  }
  for (const auto& [problem, indices] : problems) {
    report.failures.push_back(formatted(
        "sm_{} has no usable image{}: {}", sm,
        containers.size() == 1 ? "" : " in " + name_containers(containers, indices), problem));
  }
  for (const auto& [outcome, count] : outcomes) {
    report.lines.push_back(formatted(
        "sm_{} {}{}", sm, outcome,
        containers.size() == 1 ? ""
                               : formatted(" in {} of {} containers", count, containers.size())));
  }
  if (!outcomes.empty() && !problems.empty()) {
    report.lines.push_back(
        formatted("note: sm_{} may still be served if this code picks a container for each GPU, as "
                  "cuBLAS does",
                  sm));
  }
}

void check_driver(const std::vector<Container>& containers, Version driver, Report& report) {
  std::set<std::string> obstacles;
  for (const Container& container : containers) {
    for (const Entry& entry : container.entries) {
      const auto obstacle = obstacle_for(entry, entry.arch().sm, driver);
      if (obstacle && !container.in_relocatable_section) {
        obstacles.insert(obstacle->text);
      }
    }
  }
  report.failures.insert(report.failures.end(), obstacles.begin(), obstacles.end());
}

}  // namespace fatbin
