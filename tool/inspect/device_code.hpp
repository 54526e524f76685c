// The one rule for what a GPU runs from a file. `check`, `shrink` and its verification all ask
// here. docs/inspecting.md states it for users.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "image/compatibility.hpp"
#include "inspect/prediction.hpp"
#include "support/lazy.hpp"
#include "support/text.hpp"

namespace fatbin {

enum class Role : std::uint8_t {
  loaded,
  link_result,
  /// It awaits a device link, in a build or at run time.
  link_input,
  /// A linked file keeps it, for the driver to link again where the result has nothing for the GPU.
  kept_input,
};

/// The evidence that a GPU can do without a container that has no image for it.
enum class Excuse : std::uint8_t {
  none,
  no_content,
  note,
  vendor,
  special_code,
  kernels_elsewhere
};
std::string describe(Excuse excuse);

/// Its functions may be called from several threads.
class DeviceCode {
 public:
  /// `containers` are all those of one file, and must outlive this. `vendor_library` is what
  /// nvidia_library() says of that file.
  DeviceCode(const std::vector<Container>& containers, std::string vendor_library);

  [[nodiscard]] const std::vector<Container>& containers() const { return containers_; }
  [[nodiscard]] const std::string& vendor_library() const { return vendor_library_; }
  [[nodiscard]] bool is_nvidias() const { return !vendor_library_.empty(); }
  [[nodiscard]] bool has_link_inputs() const { return has_link_inputs_; }
  [[nodiscard]] Role role_of(const Container& container) const;

  /// Has it any entry, or the note that it once had?
  [[nodiscard]] static bool has_anything(const Container& container) {
    return !container.entries.empty();
  }
  /// nvcc makes a container for every source, also for one without kernels or variables.
  [[nodiscard]] bool has_content(const Container& container) const;

  /// Every image that the GPU `sm` takes or may take, now or through a link. Pruning to these
  /// leaves the list as it is.
  [[nodiscard]] std::vector<const Entry*> images_in_use(const Container& container,
                                                        std::uint32_t sm,
                                                        std::optional<Version> driver) const;
  /// The same for a container in the given role.
  [[nodiscard]] static std::vector<const Entry*> images_in_role(const Container& container,
                                                                Role role, std::uint32_t sm,
                                                                std::optional<Version> driver);

  /// The one of those that the GPU is sure to get, or null.
  [[nodiscard]] const Entry* image_taken(const Container& container, std::uint32_t sm) const;

  /// Is it the result of a device link, and has nothing that is sure to run on the GPU?
  [[nodiscard]] bool needs_relink(const Container& container, std::uint32_t sm) const;
  /// The image is that of an input, and PTX if any input needs it.
  [[nodiscard]] Prediction predict_relink(const Container& result, std::uint32_t sm,
                                          std::optional<Version> driver) const;

  /// The kernels that the driver's link must yield, and the images that it takes.
  [[nodiscard]] Strings kernels_of_relink(const Container& result) const;
  [[nodiscard]] std::vector<const Entry*> inputs_of_relink(const Container& result,
                                                           std::uint32_t sm) const;

  /// Does the GPU get code from it, with a driver that is new enough?
  [[nodiscard]] bool has_image(const Container& container, std::uint32_t sm,
                               Fit least = Fit::doubtful) const;
  /// The same for any container with content.
  [[nodiscard]] bool serves(std::uint32_t sm, Fit least = Fit::doubtful) const;
  /// Among the real GPUs and those that the images name.
  [[nodiscard]] std::vector<std::uint32_t> served_gpus(Fit least = Fit::doubtful) const;
  /// Such as `serves sm_80, 86, 89`.
  [[nodiscard]] std::string describe_served() const;

  /// For a GPU that the file serves, and that has no image in this container.
  [[nodiscard]] Excuse excuse_for(const Container& container, std::uint32_t sm) const;

 private:
  /// The first image that can be looked into, as far as it is asked about.
  struct Content {
    bool exists;
    /// Its kernels, if all of them are public.
    Strings replaceable_kernels;
  };

  /// A link of PTX alone leaves an empty result, and all its work to the driver.
  [[nodiscard]] bool stands_for_ptx_inputs(const Container& container) const;
  [[nodiscard]] const Content& content_of(const Container& container) const;
  [[nodiscard]] bool has_general_code(std::uint32_t sm) const;
  [[nodiscard]] const std::set<std::string>& public_kernels_for(std::uint32_t sm) const;
  [[nodiscard]] bool relinks_anything(std::uint32_t sm) const;

  const std::vector<Container>& containers_;
  std::string vendor_library_;
  bool has_link_inputs_ = false;
  std::vector<const Container*> link_results_;
  /// Those that say which GPUs the file is for: its private data only if it has no other.
  std::vector<const Container*> telling_;
  /// In NVIDIA's libraries, PTX counts only for GPUs that are newer than all their machine code.
  std::uint32_t oldest_gpu_ = 0;
  std::uint32_t newest_with_cubins_ = 0;

  mutable std::vector<Lazy<Content>> contents_;
  mutable std::vector<Lazy<Role>> roles_;
  mutable std::recursive_mutex mutex_;
  mutable std::map<std::pair<std::uint32_t, Fit>, bool> served_;
  mutable std::map<std::uint32_t, bool> general_code_;
  mutable std::map<std::uint32_t, std::set<std::string>> public_kernels_;
};

/// Has it images, and only those for `a` and `f` architectures?
bool has_only_special_code(const Container& container);
/// The real GPUs, and those that these images name, in rising order.
std::vector<std::uint32_t> gpus_to_consider(std::span<const Container> containers);

}  // namespace fatbin
