#include "inspect/device_code.hpp"

#include <algorithm>

#include "container/host_file.hpp"
#include "container/note.hpp"
#include "container/selection.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

using Images = std::vector<const Entry*>;

bool is_code(const Entry& entry) {
  return is_known(as_linked_by_clang(entry.kind())) && entry.kind() != Kind::index;
}

/// Headers and the compiler put such names into every module.
bool is_made_by_compiler(std::string_view name) {
  return contains(name, "_INTERNAL_") || name.starts_with('$') || name.starts_with('.') ||
         name.starts_with("__unnamed") || name.starts_with("__nv_reservedSMEM") ||
         name == "_param" || name == "_SREG";
}

/// A damaged image is no evidence for anything.
std::optional<ImageSymbols> readable_symbols(const Entry& entry) {
  try {
    return symbols_in(entry);
  } catch (const Error&) {
    return std::nullopt;
  }
}

ImageSymbols first_symbols_of(const Container& container) {
  return container.entries.empty()
             ? ImageSymbols()
             : readable_symbols(container.entries.front()).value_or(ImageSymbols());
}

void add_images_for_driver(const Container& container, std::uint32_t sm, Images& images) {
  for (const Entry* image : images_for_gpu(container.entries, sm)) {
    images.push_back(image);
    if (runs_on(image->kind(), image->arch(), sm) == Fit::yes) {
      break;
    }
  }
}

bool has_machine_code(const Container& container, std::uint32_t sm, Fit least) {
  return std::ranges::any_of(container.entries, [&](const Entry& entry) {
    return entry.kind() == Kind::cubin && std::ranges::any_of(numbers_of(sm), [&](auto number) {
             return runs_on(Kind::cubin, entry.arch(), number) >= least;
           });
  });
}

void add_images_for_link(const Container& container, std::uint32_t target, bool lto,
                         Images& images) {
  for (const Arch::Suffix suffix :
       {Arch::Suffix::none, Arch::Suffix::family, Arch::Suffix::exact}) {
    const Entry* best = image_for_link(container.entries, {target, suffix}, lto);
    images.push_back(best);
    // nvlink can prefer PTX to a cubin, if the PTX is closer to its target.
    for (const Entry& entry : container.entries) {
      if (!lto && best != nullptr && entry.kind() == Kind::ptx && entry.arch() > best->arch() &&
          links_into(Kind::ptx, entry.arch(), {target, suffix}) == Fit::yes) {
        images.push_back(&entry);
      }
    }
  }
  for (const Entry& entry : container.entries) {
    if (!lto &&
        links_into(entry.kind(), entry.arch(), {target, Arch::Suffix::exact}) == Fit::doubtful) {
      images.push_back(&entry);
    }
  }
}

/// A link for an older GPU of the family runs on `sm` too. One of LTO IR can also yield PTX, so it
/// does for every older GPU.
void add_images_for_older_links(const Container& container, std::uint32_t sm, Images& images) {
  for (const std::uint32_t target : gpus_to_consider({&container, 1})) {
    if (target < sm) {
      add_images_for_link(container, target, true, images);
    }
    const bool is_named = std::ranges::any_of(
        container.entries, [&](const Entry& entry) { return entry.arch().sm == target; });
    if (target != sm &&
        runs_on(Kind::cubin, {target}, sm) >= (is_named ? Fit::doubtful : Fit::yes)) {
      add_images_for_link(container, target, false, images);
    }
  }
}

/// The image that the driver's own link takes from an input.
const Entry* image_for_relink(const Container& input, std::uint32_t sm) {
  for (const std::uint32_t number : numbers_of(sm)) {
    const Arch target{number, Arch::Suffix::exact};
    const Entry* image = image_for_link(input.entries, target, false);
    if (image != nullptr && links_into(image->kind(), image->arch(), target) == Fit::yes) {
      return image;
    }
  }
  return nullptr;
}

template <typename Key, typename Value, typename Make>
const Value& remembered(std::map<Key, Value>& known, const Key& key, const Make& make) {
  const auto found = known.find(key);
  return found != known.end() ? found->second : known.emplace(key, make()).first->second;
}

}  // namespace

std::string describe(Excuse excuse) {
  switch (excuse) {
    case Excuse::note:
      return "it did so before the file was pruned";
    case Excuse::vendor:
      return "NVIDIA's libraries pick among theirs";
    case Excuse::special_code:
      return "there is only 'a' or 'f' code there, beside general code for this GPU";
    case Excuse::kernels_elsewhere:
      return "it gets the same kernels from others";
    default:
      return "";
  }
}

bool has_only_special_code(const Container& container) {
  return std::ranges::any_of(container.entries, is_code) &&
         std::ranges::none_of(container.entries, [](const Entry& entry) {
           return is_code(entry) && entry.arch().suffix == Arch::Suffix::none;
         });
}

std::vector<std::uint32_t> gpus_to_consider(std::span<const Container> containers) {
  // A damaged file must not make the work quadratic.
  constexpr std::size_t most = 64;
  std::set<std::uint32_t> gpus;
  for (const GpuModel& gpu : real_gpus()) {
    gpus.insert(gpu.sm);
  }
  for (const Container& container : containers) {
    for (const Entry& entry : container.entries) {
      if (is_code(entry) && entry.arch().sm > *gpus.begin() && gpus.size() < most) {
        gpus.insert(entry.arch().sm);
      }
    }
  }
  return {gpus.begin(), gpus.end()};
}

DeviceCode::DeviceCode(const std::vector<Container>& containers, std::string vendor_library)
    : containers_(containers),
      vendor_library_(std::move(vendor_library)),
      contents_(containers.size()),
      roles_(containers.size()) {
  for (const Container& container : containers) {
    has_link_inputs_ |= container.in_relocatable_section && has_anything(container);
    if (container.is_link_result) {
      link_results_.push_back(&container);
    }
  }
  const bool is_all_private = std::ranges::any_of(containers, is_private_data) &&
                              std::ranges::none_of(containers, [&](const Container& container) {
                                return !is_private_data(container) && has_content(container);
                              });
  for (const Container& container : containers) {
    if (is_all_private || !is_private_data(container)) {
      telling_.push_back(&container);
    }
    // NVIDIA's libraries have stray images for GPUs that they do not support.
    for (const Entry& entry : container.entries) {
      if (is_nvidias() && entry.kind() == Kind::cubin &&
          oldest_driver_for(Kind::cubin, entry.code_version(), entry.arch().sm).major >= 13) {
        oldest_gpu_ = 75;
      }
      if (is_nvidias() && entry.kind() == Kind::cubin) {
        newest_with_cubins_ = std::max(newest_with_cubins_, entry.arch().sm);
      }
    }
  }
  oldest_gpu_ = vendor_library_ == "cusparselt" ? 80 : oldest_gpu_;
}

Role DeviceCode::role_of(const Container& container) const {
  if (container.is_link_result) {
    return Role::link_result;
  }
  if (container.in_relocatable_section) {
    const bool is_linked = container.host == Container::Host::program_or_library &&
                           (!link_results_.empty() || container.among_other_data);
    return is_linked ? Role::kept_input : Role::link_input;
  }
  if (!is_private_data(container)) {
    return Role::loaded;
  }
  // No device link sees it, but its program may link it at run time, as cuFFT does.
  return roles_[container.number].get(
      [&] { return is_relocatable(container) ? Role::link_input : Role::loaded; });
}

bool DeviceCode::stands_for_ptx_inputs(const Container& container) const {
  if (!container.is_link_result || !container.entries.empty()) {
    return false;
  }
  const bool is_only_result = std::ranges::all_of(
      link_results_, [](const Container* result) { return result->entries.empty(); });
  return std::ranges::any_of(containers_, [&](const Container& input) {
    return input.in_relocatable_section && !input.entries.empty() &&
           (is_only_result || std::ranges::count(input.entries, Kind::cubin, &Entry::kind) == 0) &&
           has_content(input);
  });
}

Strings DeviceCode::kernels_of_relink(const Container& result) const {
  if (!result.entries.empty()) {
    return first_symbols_of(result).kernels;
  }
  std::set<std::string> linked;
  for (const Container* other : link_results_) {
    std::ranges::move(first_symbols_of(*other).kernels, std::inserter(linked, linked.end()));
  }
  Strings kernels;
  for (const Container& input : containers_) {
    const ImageSymbols symbols =
        input.in_relocatable_section ? first_symbols_of(input) : ImageSymbols();
    // Nothing needs the kernels of the device runtime unless it calls that.
    if (!is_device_runtime(symbols)) {
      extend(kernels, symbols.kernels);
    }
  }
  std::erase_if(kernels, [&](const std::string& kernel) { return linked.contains(kernel); });
  return kernels;
}

std::vector<const Entry*> DeviceCode::inputs_of_relink(const Container& result,
                                                       std::uint32_t sm) const {
  std::vector<std::pair<const Entry*, ImageSymbols>> inputs;
  for (const Container& input : containers_) {
    if (const Entry* image = input.in_relocatable_section ? image_for_relink(input, sm) : nullptr) {
      inputs.emplace_back(image, readable_symbols(*image).value_or(ImageSymbols()));
    }
  }
  // Of several links, only the symbols tell which has taken an input.
  const bool takes_all = std::ranges::none_of(link_results_, [&](const Container* other) {
    return other != &result && has_content(*other);
  });
  Strings names = kernels_of_relink(result);
  extend(names, first_symbols_of(result).definitions);
  std::erase_if(names, is_made_by_compiler);
  std::set<std::string> wanted(names.begin(), names.end());
  const auto is_wanted = [&](const std::string& name) { return wanted.contains(name); };
  const auto is_taken = [&](const ImageSymbols& symbols) {
    return takes_all || std::ranges::any_of(symbols.kernels, is_wanted) ||
           std::ranges::any_of(symbols.definitions, is_wanted);
  };
  Images images;
  for (std::size_t count = 0; count != wanted.size() + 1;) {
    count = wanted.size() + 1;
    images.clear();
    for (const auto& [image, symbols] : inputs) {
      if (is_taken(symbols)) {
        images.push_back(image);
        wanted.insert(symbols.missing_functions.begin(), symbols.missing_functions.end());
      }
    }
  }
  return images;
}

const DeviceCode::Content& DeviceCode::content_of(const Container& container) const {
  const auto read = [&]() -> Content {
    Content content{.exists = stands_for_ptx_inputs(container), .replaceable_kernels = {}};
    // A kernel may be compiled for some architectures only, so "nothing" takes a look at all.
    for (const Entry& entry : container.entries) {
      if (entry.kind() == Kind::index) {
        continue;
      }
      const std::optional<ImageSymbols> symbols = readable_symbols(entry);
      if (!symbols) {
        return {true, {}};
      }
      if (!symbols->kernels.empty()) {
        const bool all_public = symbols->kernels.size() == symbols->public_kernels.size();
        return {true, all_public ? symbols->kernels : Strings()};
      }
      content.exists |= !std::ranges::all_of(symbols->definitions, is_made_by_compiler);
    }
    return content;
  };
  return contents_[container.number].get(read);
}

bool DeviceCode::has_content(const Container& container) const {
  return content_of(container).exists;
}

std::vector<const Entry*> DeviceCode::images_in_role(const Container& container, Role role,
                                                     std::uint32_t sm,
                                                     std::optional<Version> driver) {
  Images images;
  for (const std::uint32_t number : numbers_of(sm)) {
    add_images_for_driver(container, number, images);
    // LTO IR may be linked at run time, whichever section it is in.
    add_images_for_link(container, number, true, images);
    if (role == Role::link_input || role == Role::kept_input) {
      add_images_for_link(container, number, false, images);
    }
    if (role == Role::link_input) {
      add_images_for_older_links(container, number, images);
    }
    for (const Entry& entry : container.entries) {
      if (entry.kind() == Kind::relocatable_ptx && !has_machine_code(container, number, Fit::yes) &&
          links_into(entry.kind(), entry.arch(), {number, Arch::Suffix::exact}) != Fit::no) {
        images.push_back(&entry);
      }
    }
  }
  images.push_back(driver ? predict(container, sm, driver).image : nullptr);
  std::erase(images, nullptr);
  return images;
}

bool DeviceCode::relinks_anything(std::uint32_t sm) const {
  return link_results_.empty() || std::ranges::any_of(link_results_, [&](const Container* result) {
           return !has_machine_code(*result, sm, Fit::yes) && has_content(*result);
         });
}

std::vector<const Entry*> DeviceCode::images_in_use(const Container& container, std::uint32_t sm,
                                                    std::optional<Version> driver) const {
  const Role role = role_of(container);
  if (role == Role::kept_input && !relinks_anything(sm)) {
    return {};
  }
  // Nothing says whether a relocatable fatbin of its own will be loaded or linked.
  const bool may_be_linked = container.host == Container::Host::none && is_relocatable(container);
  return images_in_role(container, may_be_linked ? Role::link_input : role, sm, driver);
}

const Entry* DeviceCode::image_taken(const Container& container, std::uint32_t sm) const {
  const Role role = role_of(container);
  if (role == Role::kept_input) {
    return relinks_anything(sm) ? image_for_relink(container, sm) : nullptr;
  }
  return (role == Role::link_input ? predict_link(container, {sm}) : predict(container, sm, {}))
      .image;
}

bool DeviceCode::needs_relink(const Container& container, std::uint32_t sm) const {
  return container.is_link_result && has_link_inputs_ &&
         predict(container, sm, std::nullopt).image == nullptr && has_content(container);
}

Prediction DeviceCode::predict_relink(const Container& result, std::uint32_t sm,
                                      std::optional<Version> driver) const {
  // The driver passes over an input with nothing for the GPU, so only the symbols tell of a gap.
  const Entry* shown = nullptr;
  std::set<std::string> defined;
  Strings wanted = kernels_of_relink(result);
  for (const Container& input : containers_) {
    const Entry* image = input.in_relocatable_section ? image_for_relink(input, sm) : nullptr;
    if (image == nullptr) {
      continue;
    }
    if (const auto obstacle = driver ? obstacle_for(*image, sm, *driver) : std::nullopt) {
      return {.problem = obstacle->text};
    }
    shown = shown == nullptr || image->kind() == Kind::ptx ? image : shown;
    const ImageSymbols symbols = readable_symbols(*image).value_or(ImageSymbols());
    defined.insert(symbols.kernels.begin(), symbols.kernels.end());
    defined.insert(symbols.definitions.begin(), symbols.definitions.end());
    extend(wanted, unresolved_functions(symbols));
  }
  std::erase_if(wanted, [&](const std::string& name) { return !defined.insert(name).second; });
  if (shown != nullptr && !wanted.empty()) {
    return {.problem = formatted("the driver would link it again, but no input has {} for this "
                                 "GPU. {}",
                                 name_functions(wanted), how_to_add(std::to_string(sm)))};
  }
  return {.image = shown};
}

bool DeviceCode::has_image(const Container& container, std::uint32_t sm, Fit least) const {
  const bool links = container.in_relocatable_section;
  for (const std::uint32_t number : numbers_of(sm)) {
    for (const Entry& entry : container.entries) {
      const Kind kind = as_linked_by_clang(entry.kind());
      const Fit fit = kind == Kind::cubin && !links ? runs_on(kind, entry.arch(), number)
                                                    : fatbin::serves(kind, entry.arch(), number);
      if (is_code(entry) && (fit >= least || entry.arch().sm == 0)) {
        return true;
      }
    }
  }
  return needs_relink(container, sm) && predict_relink(container, sm, {}).image != nullptr;
}

bool DeviceCode::serves(std::uint32_t sm, Fit least) const {
  const std::scoped_lock lock(mutex_);
  return sm >= oldest_gpu_ && remembered(served_, {sm, least}, [&] {
           return std::ranges::any_of(telling_, [&](const Container* container) {
             return role_of(*container) != Role::kept_input &&
                    (sm > newest_with_cubins_ ? has_image(*container, sm, least)
                                              : has_machine_code(*container, sm, least)) &&
                    has_content(*container);
           });
         });
}

std::vector<std::uint32_t> DeviceCode::served_gpus(Fit least) const {
  std::vector<std::uint32_t> gpus = gpus_to_consider(containers_);
  std::erase_if(gpus,
                [&](std::uint32_t sm) { return current_number(sm) != sm || !serves(sm, least); });
  return gpus;
}

std::string DeviceCode::describe_served() const {
  const std::vector<std::uint32_t> gpus = served_gpus(Fit::yes);
  return gpus.empty() ? "serves no GPU" : "serves " + list_gpus(gpus);
}

bool DeviceCode::has_general_code(std::uint32_t sm) const {
  const std::scoped_lock lock(mutex_);
  return remembered(general_code_, sm, [&] {
    return std::ranges::any_of(containers_, [&](const Container& container) {
      return !has_only_special_code(container) && has_image(container, sm) &&
             has_content(container);
    });
  });
}

const std::set<std::string>& DeviceCode::public_kernels_for(std::uint32_t sm) const {
  const std::scoped_lock lock(mutex_);
  return remembered(public_kernels_, sm, [&] {
    std::set<std::string> kernels;
    for (const Container& container : containers_) {
      const Role role = role_of(container);
      const Entry* image = role == Role::link_input   ? image_for_relink(container, sm)
                           : role == Role::kept_input ? nullptr
                                                      : predict(container, sm, {}).image;
      if (const auto symbols = image != nullptr ? readable_symbols(*image) : std::nullopt) {
        kernels.insert(symbols->public_kernels.begin(), symbols->public_kernels.end());
      }
    }
    return kernels;
  });
}

Excuse DeviceCode::excuse_for(const Container& container, std::uint32_t sm) const {
  if (const std::optional<bool> spared = note_spares(container, sm)) {
    return *spared ? Excuse::note : Excuse::none;
  }
  if (is_nvidias()) {
    return Excuse::vendor;
  }
  if (!has_anything(container)) {
    return container.is_link_result && !has_content(container) ? Excuse::no_content : Excuse::none;
  }
  if (has_only_special_code(container) && has_general_code(sm)) {
    return Excuse::special_code;
  }
  const auto& [exists, kernels] = content_of(container);
  if (!exists) {
    return Excuse::no_content;
  }
  // A program asks for the modules of a pack or a fatbin file by number, as it does for variants.
  const bool is_numbered = !container.bare && (container.host == Container::Host::none ||
                                               container.section.ends_with(section::solid_packs));
  const bool elsewhere =
      !is_numbered && !kernels.empty() && std::ranges::all_of(kernels, [&](const auto& kernel) {
        return public_kernels_for(sm).contains(kernel);
      });
  return elsewhere ? Excuse::kernels_elsewhere : Excuse::none;
}

}  // namespace fatbin
