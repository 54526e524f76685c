#include "inspect/prediction.hpp"

#include <algorithm>

#include "container/selection.hpp"
#include "image/compatibility.hpp"
#include "image/cubin.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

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

std::string nothing_fits(const Container& container, Arch gpu, bool for_link) {
  Strings reasons;
  for (const Entry& entry : container.entries) {
    if (entry.kind() != Kind::note) {
      reasons.push_back(why_not(entry, gpu.sm, for_link));
    }
  }
  if (reasons.empty()) {
    return "it is empty, as after pruning for other GPUs. Install or build the file again";
  }
  return formatted("{}. {}", join(reasons, "; "),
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

Prediction predict_link_for_number(const Container& container, Arch gpu) {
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

Prediction predict_for_number(const Container& container, std::uint32_t sm,
                              std::optional<Version> driver) {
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

/// A GPU with two numbers is also served by code that was built for its other one.
template <typename Predict>
Prediction under_any_number(const Container& container, std::uint32_t sm,
                            std::optional<Version> driver, const Predict& ask) {
  Prediction best = ask(driver ? numbers_of(sm, driver).front() : sm);
  for (const std::uint32_t number : numbers_of(sm, driver)) {
    if (best.image == nullptr && number != sm &&
        std::ranges::any_of(container.entries,
                            [&](const Entry& entry) { return entry.arch().sm == number; })) {
      const Prediction other = ask(number);
      best = other.image != nullptr ? other : best;
    }
  }
  return best;
}

}  // namespace

std::optional<DriverObstacle> obstacle_for(const Entry& entry, std::uint32_t sm, Version driver) {
  const auto needs = [&](std::string_view what, Version oldest, std::string_view way_out) {
    return formatted("{} {}, which needs a driver for CUDA {}; update the driver, or {}",
                     entry.describe(), what, oldest.name(), way_out);
  };
  const auto& shared = entry.shared();
  if (shared && shared->form == SharedStorage::Form::group && driver < first_driver_with_groups) {
    return DriverObstacle{
        needs("is packed with --concat", first_driver_with_groups, "run 'fatbin repack'"), true};
  }
  if (const Version oldest = oldest_driver_for(entry.kind(), entry.code_version(), sm);
      driver < oldest) {
    const std::string way_out =
        entry.kind() == Kind::cubin
            ? "build with an older toolkit"
            : formatted("have a cubin that it can load (ARCHITECTURES {0}-real{1})", sm,
                        entry.kind() == Kind::ptx ? formatted(", or 'fatbin assemble --gpu {}'", sm)
                                                  : "");
    return DriverObstacle{needs("has version " + entry.code_version().name(), oldest, way_out),
                          entry.kind() == Kind::tileir};
  }
  if (entry.kind() == Kind::cubin && !entry.is_opaque()) {
    // A cubin loads under every driver of its major release.
    const Version release = cubin_release(entry.decode().bytes()).value_or(Version());
    if (driver.major < release.major) {
      return DriverObstacle{needs("is from CUDA " + release.name(), {release.major, 0},
                                  "build with an older toolkit"),
                            false};
    }
  }
  if (const Version first = first_driver_for_gpu(sm); driver < first) {
    return DriverObstacle{formatted("the GPU sm_{} needs a driver for CUDA {}", sm, first.name()),
                          false};
  }
  if (entry.codec() == Codec::zstd && driver < first_driver_with_zstd) {
    return DriverObstacle{
        needs("is compressed with zstd", first_driver_with_zstd,
              "build with MIN_DRIVER or run 'fatbin repack --compress-mode=speed'"),
        false};
  }
  return std::nullopt;
}

std::string how_to_add(const std::string& arch) {
  return formatted("Add {0} to ARCHITECTURES (nvcc: -gencode arch=compute_{0},code=sm_{0})", arch);
}

Prediction predict(const Container& container, std::uint32_t sm, std::optional<Version> driver) {
  return under_any_number(container, sm, driver, [&](std::uint32_t number) {
    return predict_for_number(container, number, driver);
  });
}

Prediction predict_link(const Container& container, Arch gpu) {
  return under_any_number(container, gpu.sm, std::nullopt, [&](std::uint32_t number) {
    return predict_link_for_number(container, {number, gpu.suffix});
  });
}

}  // namespace fatbin
