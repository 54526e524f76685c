#include "steps/nvlink.hpp"

#include <algorithm>

#include "container/input.hpp"
#include "container/selection.hpp"
#include "embed/embedding.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

std::vector<Container> read_input(const Blob& file, const NvlinkStep& step) {
  if (!is_ltoir(file.bytes())) {
    return read_any(file);
  }
  // LTO IR gets the options that nvcc would have stored beside it.
  const Image image{Kind::ltoir, step.arch, file, "", step.options.for_lto()};
  return {Container{.entries = {make_entry(image, PackOptions())}, .stored = file}};
}

const Entry& pick_image(const Container& container, const NvlinkStep& step) {
  const bool lto = step.nvvm.has_value();
  const Entry* entry = image_for_link(container.entries, step.arch, lto);
  if (entry == nullptr && image_for_link(container.entries, step.arch, !lto) != nullptr) {
    throw Error("it has {}, and nvlink loses code when LTO and other inputs are mixed; {}",
                lto ? "no LTO IR" : "only LTO IR", lto ? "build it with LTO" : "add LTO");
  }
  if (entry == nullptr) {
    Strings present;
    for (const Entry& other : container.entries) {
      present.push_back(other.describe());
    }
    throw Error("it has no code for sm_{0}, only [{1}]; add {0} to its architectures",
                step.arch.name(), join(present, ", "));
  }
  if (std::ranges::count_if(container.entries, [&](const Entry& other) {
        return other.kind() == entry->kind() && other.arch() == entry->arch();
      }) > 1) {
    throw Error("it has several images for {}, of which nvlink would take one", entry->describe());
  }
  require_relocatable(*entry);
  return *entry;
}

struct PickedImage {
  /// Appears in nvlink's messages.
  std::string name;
  Entry entry;
};

std::vector<PickedImage> pick_images(const NvlinkStep& step) {
  std::vector<PickedImage> picked;
  for (const std::string& input : step.inputs) {
    std::string stem = from_path(to_path(input).stem());
    std::ranges::replace_if(stem, [](char c) { return !is_word_character(c); }, '_');
    const Blob file = read_file(input);
    about(input, [&] {
      const std::vector<Container> containers = read_input(file, step);
      if (containers.empty()) {
        throw Error("it holds no device code");
      }
      for (const Container& container : containers) {
        const Entry& entry = pick_image(container, step);
        // Uncompressed, so that any nvlink reads it.
        picked.push_back({formatted("input{}_{}", picked.size(), stem),
                          entry.is_opaque() ? entry : entry.recompressed({})});
      }
    });
  }
  return picked;
}

/// nvlink links LTO IR with the device runtime only if it comes in a host object.
std::string stage(const PickedImage& image, const std::string& folder, bool as_object) {
  Rope content = write_container({&image.entry, 1});
  if (as_object) {
    const EmbedOptions options{.name = image.name, .relocatable = true};
    content = embedding_as_object(prepare_embedding(content.flatten(), options), Target::host());
  }
  std::string path = formatted("{}/{}.{}", folder, image.name, as_object ? "o" : "fatbin");
  write_file(path, content);
  return path;
}

bool flushes_to_zero(const PickedImage& image) {
  return contains(image.entry.options().value_or(""), "-ftz=1");
}

}  // namespace

void NvlinkStep::run() const {
  const std::vector<PickedImage> images = pick_images(*this);
  const TemporaryPath folder = output.scratch(".in");
  make_folder(folder.path());
  Rope paths;
  for (const PickedImage& image : images) {
    paths.append(stage(image, folder.path(), nvvm && device_runtime) + '\n');
  }
  const std::string list = folder.path() + "/inputs";
  write_file(list, paths);

  const TemporaryPath linked = output.scratch();
  Strings command = {program, "-m64",       "-arch=sm_" + arch.name(), "-optf", list,
                     "-o",    linked.path()};
  if (relocatable) {
    command.emplace_back("-r");
  }
  if (options.debug()) {
    command.emplace_back("-g");
  }
  if (device_runtime) {
    // By path, since nvlink ignores a -l library that it does not find.
    command.push_back(*device_runtime);
  }
  if (nvvm) {
    extend(command, {"-dlto", "-nvvmpath=" + *nvvm});
    // nvlink does not take this from the stored options. It affects all code, so all must ask.
    if (std::ranges::all_of(images, flushes_to_zero)) {
      command.emplace_back("-Xnvvm=-ftz=1");
    }
    Strings for_ptxas = ptxas_options;
    extend(for_ptxas, options.for_ptxas());
    if (!for_ptxas.empty()) {
      command.push_back("-Xptxas=" + join(for_ptxas, " "));
    }
    if (output.path.ends_with(".ptx")) {
      command.emplace_back("--emit-ptx");
    }
  }
  extend(command, nvlink_options);
  run_program(command);
  output.commit(read_file(linked.path()));
}

void concatenate_fatbins(const Strings& inputs, const std::string& output) {
  Rope joined;
  for (const std::string& input : inputs) {
    for (const Container& container : read_any_file(input)) {
      joined.append(container.stored);
    }
  }
  write_file(output, joined);
}

}  // namespace fatbin
