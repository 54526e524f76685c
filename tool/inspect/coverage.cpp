#include "inspect/coverage.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "container/host_file.hpp"
#include "container/selection.hpp"
#include "image/compatibility.hpp"
#include "image/cubin.hpp"
#include "inspect/amounts.hpp"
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
  if (entry.kind() == Kind::cubin && !entry.is_opaque()) {
    // A cubin loads under every driver of its major release.
    const Version release = cubin_release(entry.decode().bytes()).value_or(Version());
    if (driver.major < release.major) {
      return Obstacle{needs("is from CUDA " + release.name(), {release.major, 0},
                            "build with an older toolkit"),
                      false};
    }
  }
  if (const Version first = first_driver_for_gpu(sm); driver < first) {
    return Obstacle{formatted("the GPU sm_{} needs a driver for CUDA {}", sm, first.name()), false};
  }
  if (entry.codec() == Codec::zstd && driver < first_driver_with_zstd) {
    return Obstacle{needs("is compressed with zstd", first_driver_with_zstd,
                          "build with MIN_DRIVER or run 'fatbin repack --compress-mode=speed'"),
                    false};
  }
  return std::nullopt;
}

std::string why_not(const Entry& entry, std::uint32_t sm, bool for_link) {
  const std::string name = entry.describe();
  const Arch arch = entry.arch();
  const Kind kind = for_link ? as_linked_by_clang(entry.kind()) : entry.kind();
  if (for_link && links_into(kind, arch, arch) == Fit::no) {
    return name + " is not for a device link";
  }
  if (!for_link && runs_on(entry.kind(), arch, arch.sm) == Fit::no) {
    return name + (needs_link(entry.kind()) ? " must be linked first" : " is not for the driver");
  }
  const GpuRange gpus = gpus_for(kind, arch);
  if (gpus.last - gpus.first > 20) {
    return formatted("{} needs sm_{} or newer", name, gpus.first);
  }
  if (for_link && arch.suffix == Arch::Suffix::exact) {
    return formatted("{} links only into sm_{}", name, arch.name());
  }
  if (current_number(arch.sm) != arch.sm) {
    return formatted("{} is for the GPU that is now sm_{}", name, current_number(arch.sm));
  }
  if (gpus.first == gpus.last) {
    return formatted("{} runs only on sm_{}", name, gpus.first);
  }
  if (!gpus.contains(sm)) {
    return formatted("{} runs on sm_{} to sm_{}", name, gpus.first, gpus.last);
  }
  return current_number(sm) != sm
             ? formatted("{} is for another family, since sm_{} is now sm_{}", name, sm,
                         current_number(sm))
             : formatted("{} is no use there, since Tegra and other GPUs differ", name);
}

std::string how_to_add(const std::string& arch) {
  return formatted("Add {0} to ARCHITECTURES (nvcc: -gencode arch=compute_{0},code=sm_{0})", arch);
}

std::string nothing_fits(const Container& container, Arch gpu, bool for_link) {
  Strings reasons;
  for (const Entry& entry : container.entries) {
    reasons.push_back(why_not(entry, gpu.sm, for_link));
  }
  return formatted("{}. {}", reasons.empty() ? "it is empty" : join(reasons, "; "),
                   container.offloaded ? formatted("Add --offload-arch=sm_{}", gpu.name())
                                       : how_to_add(gpu.name()));
}

/// Bitcode that names no architecture goes into every link.
const Entry* bitcode_for(const Container& container, Arch target) {
  const Entry* best = nullptr;
  for (const Entry& entry : container.entries) {
    if (entry.kind() == Kind::llvm_ir && (best == nullptr || best->arch() < entry.arch()) &&
        (entry.arch().sm == 0 || links_into(Kind::cubin, entry.arch(), target) == Fit::yes)) {
      best = &entry;
    }
  }
  return best;
}

Prediction predict_link(const Container& container, Arch gpu) {
  // A plain number names a GPU, and any link for that GPU will do.
  const Arch target = gpu.suffix == Arch::Suffix::none ? Arch{gpu.sm, Arch::Suffix::exact} : gpu;
  Prediction prediction;
  for (const bool lto : {false, true}) {
    const Entry* image = image_for_link(container.entries, target, lto);
    if (image == nullptr) {
      continue;
    }
    if (image->kind() == Kind::cubin && !image->is_opaque() && !is_relocatable(*image)) {
      prediction.problem = image->describe() +
                           " is not relocatable, so a device link would drop it; "
                           "build it with RELOCATABLE or nvcc -rdc=true";
    } else if (links_into(image->kind(), image->arch(), target) == Fit::doubtful) {
      prediction.doubtful = image;
    } else {
      return {.image = image};
    }
  }
  if (const Entry* bitcode = bitcode_for(container, target)) {
    return {.image = bitcode};
  }
  if (prediction.problem.empty()) {
    prediction.problem = nothing_fits(container, gpu, true);
  }
  return prediction;
}

std::string how_it_runs(const Prediction& prediction, std::uint32_t sm) {
  const Entry& image = *prediction.image;
  std::string text = "runs " + image.describe();
  if (image.kind() != Kind::cubin) {
    const Version oldest = std::max(oldest_driver_for(image.kind(), image.code_version(), sm),
                                    first_driver_for_gpu(sm));
    text += formatted(" by JIT (driver for CUDA {} or newer)", oldest.name());
  }
  if (prediction.doubtful != nullptr) {
    text += formatted(", or perhaps {}", prediction.doubtful->describe());
  }
  return text;
}

std::string why_doubtful(const Entry& image, bool for_link) {
  if (for_link) {
    return formatted("nvlink 13.5 takes {}, but 13.0 and older ones drop it", image.describe());
  }
  return formatted("NVIDIA does not promise that it runs {}, {}", image.describe(),
                   current_number(image.arch().sm) != image.arch().sm
                       ? "which was built before the GPU was renamed"
                       : "since its rule for cubins leaves out Tegra");
}

/// What is asked of each container of a file.
class Questions {
 public:
  enum class Question : std::uint8_t { none, runs, links };

  Questions(const std::vector<Container>& containers, bool for_link) : for_link_(for_link) {
    for (const Container& container : containers) {
      (container.in_relocatable_section ? has_inputs_ : has_loadable_) |=
          !container.entries.empty() && !is_private_data(container);
    }
  }

  [[nodiscard]] Question for_container(const Container& container) const {
    if (container.entries.empty()) {
      return Question::none;
    }
    if (is_private_data(container)) {
      // No device link sees it, but its program may link it at run time, as cuFFT does.
      return is_relocatable(container) ? Question::links : Question::runs;
    }
    if (!container.in_relocatable_section) {
      return for_link_ && (!has_inputs_ || is_relocatable(container)) ? Question::links
                                                                      : Question::runs;
    }
    // A linked program keeps the inputs of its device link, but the driver loads the result.
    const bool left_over = container.host == Container::Host::program_or_library && has_loadable_;
    return left_over && !for_link_ ? Question::none : Question::links;
  }

 private:
  bool for_link_;
  bool has_inputs_ = false;
  bool has_loadable_ = false;
};

std::string list_gpus(const std::vector<std::uint32_t>& gpus) {
  Strings names;
  for (const std::uint32_t sm : gpus) {
    names.push_back(std::to_string(sm));
  }
  return "sm_" + join(names, ", ");
}

}  // namespace

Prediction predict(const Container& container, std::uint32_t sm, std::optional<Version> driver) {
  Prediction prediction;
  for (const Entry* image : images_for_gpu(container.entries, sm)) {
    const bool sure = runs_on(image->kind(), image->arch(), sm) == Fit::yes;
    const auto obstacle = driver ? obstacle_for(*image, sm, *driver) : std::nullopt;
    if (!obstacle && sure) {
      return {.image = image, .doubtful = prediction.doubtful};
    }
    if (!obstacle) {
      prediction.doubtful = prediction.doubtful != nullptr ? prediction.doubtful : image;
    } else if (sure && !obstacle->overlooked) {
      prediction.problem = obstacle->text;
      break;
    } else if (prediction.problem.empty()) {
      prediction.problem = obstacle->text;
    }
  }
  if (prediction.problem.empty() && prediction.doubtful == nullptr) {
    prediction.problem = nothing_fits(container, {sm}, false);
  }
  return prediction;
}

void check_coverage(const std::vector<Container>& containers, Arch gpu,
                    std::optional<Version> driver, bool for_link, Report& report,
                    const std::optional<Picking>& picking) {
  if (picking && !picking->serves_gpu(containers, gpu.sm)) {
    report.failures.push_back(
        formatted("sm_{0} has no usable image in the code that every GPU needs: this library is "
                  "built for {1}. Use a release of it, or a build, that has sm_{0}",
                  gpu.sm, list_gpus(picking->gpus)));
    return;
  }
  std::size_t for_others = 0;
  const Questions questions(containers, for_link);
  bool any_linked = false;
  std::map<std::string, std::size_t> outcomes;
  std::map<std::string, std::vector<std::size_t>> doubts;
  std::map<std::string, std::vector<std::size_t>> problems;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    const Container& container = containers[index];
    const Questions::Question question = questions.for_container(container);
    if (question == Questions::Question::none) {
      continue;
    }
    if (picking && picking->spares(containers, index, gpu.sm)) {
      ++for_others;
      continue;
    }
    const bool linked = question == Questions::Question::links;
    any_linked |= linked;
    const Prediction prediction =
        linked ? predict_link(container, gpu) : predict(container, gpu.sm, driver);
    if (prediction.image != nullptr) {
      ++outcomes[linked ? "links " + prediction.image->describe()
                        : how_it_runs(prediction, gpu.sm)];
    } else if (prediction.doubtful != nullptr) {
      doubts[why_doubtful(*prediction.doubtful, linked)].push_back(index);
    } else {
      problems[prediction.problem].push_back(index);
    }
  }

  // A suffix matters only to a link.
  const std::string name = any_linked ? gpu.name() : std::to_string(gpu.sm);
  const auto place = [&](const std::vector<std::size_t>& indices) {
    return containers.size() == 1 ? "" : " in " + name_containers(containers, indices);
  };
  for (const auto& [problem, indices] : problems) {
    report.failures.push_back(
        formatted("sm_{} has no usable image{}: {}", name, place(indices), problem));
  }
  for (const auto& [outcome, count] : outcomes) {
    report.lines.push_back(formatted(
        "sm_{} {}{}", name, outcome,
        containers.size() == 1 ? ""
                               : formatted(" in {} of {} containers", count, containers.size())));
  }
  for (const auto& [doubt, indices] : doubts) {
    report.lines.push_back(formatted("warning: sm_{} may have no usable image{}: {}. {}", name,
                                     place(indices), doubt, how_to_add(name)));
  }
  if (for_others != 0) {
    report.lines.push_back(formatted(
        "note: sm_{} is taken not to need {} made for other GPUs, since this library seems to pick "
        "among them; --every-container names them",
        name, counted(for_others, "container")));
  }
  if (!picking && !outcomes.empty() && !problems.empty()) {
    report.lines.push_back(
        formatted("note: sm_{} may still be served if this code picks a container for each GPU, as "
                  "cuBLAS does",
                  name));
  }
}

void check_driver(const std::vector<Container>& containers, Version driver, Report& report) {
  std::set<std::string> obstacles;
  for (const Container& container : containers) {
    for (const Entry& entry : container.entries) {
      const auto obstacle = container.in_relocatable_section
                                ? std::nullopt
                                : obstacle_for(entry, entry.arch().sm, driver);
      if (obstacle) {
        obstacles.insert(obstacle->text);
      }
    }
  }
  report.failures.insert(report.failures.end(), obstacles.begin(), obstacles.end());
}

}  // namespace fatbin
