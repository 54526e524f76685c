#include "steps/nvlink.hpp"

#include <algorithm>

#include "container/input.hpp"
#include "container/selection.hpp"
#include "embed/embedding.hpp"
#include "steps/later_stages.hpp"
#include "steps/ptx_link.hpp"
#include "support/platform.hpp"
#include "toolkit/host.hpp"

namespace fatbin {
namespace {

std::vector<Container> read_input(const Blob& file, Arch arch, const std::string& lto_options) {
  if (!is_ltoir(file.bytes())) {
    return read_any(file, Search::offloaded_too);
  }
  // LTO IR gets the options that nvcc would have stored beside it.
  const Image image{Kind::ltoir, arch, file, "", lto_options};
  return {Container{.entries = {make_entry(image, PackOptions())}, .stored = file}};
}

const Entry& pick_image(const Container& container, const NvlinkStep& step) {
  const bool lto = step.nvvm.has_value();
  const Entry* entry = image_for_link(container.entries, step.arch, lto);
  if (entry == nullptr && image_for_link(container.entries, step.arch, !lto) != nullptr) {
    throw Error("it has {}, and nvlink loses code when LTO and other inputs are mixed; {}",
                lto ? "no LTO IR" : "only LTO IR", lto ? "build it with LTO" : "add LTO");
  }
  if (entry == nullptr && std::ranges::count(container.entries, Kind::llvm_ir, &Entry::kind) != 0) {
    throw Error("it has LLVM bitcode, which only clang can link; compile it without -foffload-lto");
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

std::vector<PickedImage> pick_images(const NvlinkStep& step, const std::string& lto_options) {
  std::vector<PickedImage> picked;
  const auto pick_from = [&](const std::string& input, bool is_archive) {
    std::string stem = from_path(to_path(input).stem());
    std::ranges::replace_if(stem, [](char c) { return !is_word_character(c); }, '_');
    const Blob file = read_file(input);
    about(input, [&] {
      const std::vector<Container> containers = read_input(file, step.arch, lto_options);
      if (containers.empty() && !is_archive) {
        throw Error("it holds no device code");
      }
      for (const Container& container : containers) {
        if (container.in_relocatable_section || !is_archive) {
          const Entry& entry = pick_image(container, step);
          // Uncompressed, so that any nvlink reads it.
          picked.push_back({formatted("input{}_{}", picked.size(), stem),
                            entry.is_opaque() ? entry : entry.recompressed({})});
        }
      }
    });
  };
  for (const std::string& input : step.inputs) {
    pick_from(input, false);
  }
  for (const std::string& archive : step.archives) {
    pick_from(archive, true);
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

/// nvlink does not take these from the stored options. They affect all code, so all must ask for
/// the less exact result, and any may forbid it.
Strings arithmetic_options(const std::vector<PickedImage>& images) {
  const auto count = [&](std::string_view option) {
    return std::ranges::count_if(images, [&](const PickedImage& image) {
      return contains(image.entry.options().value_or(""), option);
    });
  };
  Strings words;
  if (count("-ftz=1") == std::ssize(images)) {
    words.emplace_back("-ftz=1");
  }
  if (count("-fmad=0") != 0) {
    words.emplace_back("-fma=0");
  }
  return words;
}

/// nvcc gives nvlink only some of ptxas's options, so they are replaced by all.
Strings lto_options(const NvlinkStep& step, Strings words, Strings for_ptxas) {
  if (const auto given = std::ranges::find(words, "-Xptxas"); words.end() - given >= 2) {
    words.erase(given, given + 2);
  }
  std::erase(for_ptxas, "--compile-only");
  for_ptxas.insert(for_ptxas.begin(), step.ptxas_options.begin(), step.ptxas_options.end());
  extend(words, {"-dlto", "-nvvmpath=" + step.nvvm.value_or("")});
  if (!for_ptxas.empty()) {
    words.push_back("-Xptxas=" + join(for_ptxas, " "));
  }
  if (step.output.path().ends_with(".ptx")) {
    words.emplace_back("--emit-ptx");
  }
  return words;
}

/// Runs nvlink, and fails if it warns about a file in `folder`, which it has then left out.
void link_all(Strings command, const std::string& folder) {
  const bool quiet = std::erase(command, "-w") + std::erase(command, "--disable-warnings") != 0;
  std::erase(command, "--suppress-arch-warning");
  std::erase(command, "-suppress-arch-warning");
  const Transcript run = Transcript::of(command);
  for (const std::string& line : split(run.text, "\r\n")) {
    if (run.status == 0 && line.starts_with("nvlink warning") && contains(line, folder + "/")) {
      throw Error("nvlink would leave code out: {}", line);
    }
  }
  if (!quiet || run.status != 0) {
    run.pass_on();
  }
}

/// Of each input, the PTX that is closest to the architecture.
Strings ptx_of_inputs(const NvlinkStep& step) {
  Strings modules;
  Strings inputs = step.inputs;
  extend(inputs, step.archives);
  for (const std::string& input : inputs) {
    for (Container& container :
         about(input, [&] { return read_any(read_file(input), Search::offloaded_too); })) {
      std::erase_if(container.entries, [](const Entry& entry) { return !is_ptx(entry.kind()); });
      const Entry* entry = image_for_link(container.entries, step.arch, false);
      if (!container.in_relocatable_section && has(step.archives, input)) {
        continue;
      }
      if (entry == nullptr) {
        throw Error("{} has none", input);
      }
      modules.emplace_back(c_string(entry->decode().bytes()));
    }
  }
  return modules;
}

void link_as_text(const NvlinkStep& step) {
  const TemporaryPath text = step.output.scratch(".new.ptx");
  const TemporaryPath cubin = step.output.scratch(".new.cubin");
  try {
    write_file(text.path(), Rope(link_ptx(ptx_of_inputs(step), step.arch)));
    // The driver would only say so on a GPU that nobody has tried.
    const Transcript check = Transcript::of(
        {parent_of(step.program) + "/ptxas" + extension_of(step.program),
         "-arch=sm_" + step.arch.name(), step.relocatable ? "--compile-only" : "-m64", "-O0",
         text.path(), "-o", cubin.path()});
    if (check.status != 0) {
      throw Error("ptxas refuses the joined PTX: {}", check.text);
    }
  } catch (const Error& error) {
    const std::string message =
        formatted("the link can give no PTX for {}, since {}", step.arch.name(), error.what());
    if (!step.may_give_up) {
      throw Error("{}", message);
    }
    write_standard_output(message + ". Only the GPUs with machine code can run it.\n");
    write_file(step.output.path(), Rope());
    return;
  }
  step.output.commit(read_file(text.path()));
}

}  // namespace

void NvlinkStep::run() const {
  if (!nvvm && output.path().ends_with(".ptx")) {
    link_as_text(*this);
    return;
  }
  const LaterStages stages = nvvm ? ask_for_later_stages(nvcc, options, arch) : LaterStages();
  const std::vector<PickedImage> images = pick_images(*this, stages.lto);
  const TemporaryPath folder = output.scratch(".in");
  make_folder(folder.path());
  Rope paths;
  for (const PickedImage& image : images) {
    paths.append(stage(image, folder.path(), nvvm && device_runtime) + '\n');
  }
  const std::string list = folder.path() + "/inputs";
  write_file(list, paths);

  const TemporaryPath linked = output.scratch(".linked");
  Strings command = {program, "-m64",       "-arch=sm_" + arch.name(), "-optf", list,
                     "-o",    linked.path()};
  if (relocatable) {
    command.emplace_back("-r");
  }
  if (device_runtime) {
    // By path, since nvlink ignores a -l library that it does not find.
    command.push_back(*device_runtime);
  } else if (options.needs_own_link()) {
    command.emplace_back("-lcudadevrt");
  }
  const Strings from_nvcc = ask_for_nvlink_options(nvcc, options, arch);
  extend(command, nvvm ? lto_options(*this, from_nvcc, stages.jit) : from_nvcc);
  if (const Strings words = arithmetic_options(images); nvvm && !words.empty()) {
    command.push_back("-Xnvvm=" + join(words, " "));
  }
  extend(command, nvlink_options);
  link_all(command, folder.path());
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
