#include <utility>

#include "plan/fatbin.hpp"
#include "support/error.hpp"

namespace fatbin::plan {
namespace {

std::size_t count_of(const Sources& sources, std::string_view extensions) {
  return static_cast<std::size_t>(std::ranges::count_if(sources, [&](const Source* source) {
    return is_one_of(extension_of(source->file), extensions);
  }));
}

/// Are they cubins of one module, with perhaps some PTX?
bool are_finished_cubins(const Fatbin& fatbin, const Sources& sources) {
  if (count_of(sources, ".cubin") == 0 || count_of(sources, ".cubin .ptx") != sources.size() ||
      fatbin.is("LTO")) {
    return false;
  }
  // Relocatable cubins are parts of a module, unless a library is asked for.
  const Source& first = **std::ranges::find_if(
      sources, [](const Source* source) { return source->file.ends_with(".cubin"); });
  const auto file =
      first.properties->is_on("GENERATED") ? std::nullopt : fatbin.context.host.read(first.file);
  const bool is_relocatable =
      file && file->size() > 18 && load<std::uint16_t>(file->bytes(), 16) == 1;
  return fatbin.is("RELOCATABLE") || (!is_relocatable && !fatbin.links_libraries());
}

Shape shape_of(const Fatbin& fatbin, const Sources& sources) {
  if (are_finished_cubins(fatbin, sources)) {
    return Shape::packed;
  }
  if (fatbin.may_merge() && fatbin.toolkit == nullptr) {
    return Shape::merged;
  }
  const bool is_library = fatbin.is("RELOCATABLE");
  if (sources.size() > 1 || count_of(sources, ".o .obj .a .lib") != 0 ||
      (!is_library && (fatbin.is("LTO") || fatbin.links_libraries()))) {
    return is_library && fatbin.is("LTO") ? Shape::joined : Shape::linked;
  }
  return count_of(sources, ".fatbin") != 0 ? Shape::repacked : Shape::single;
}

void check_image_shape(const Fatbin& fatbin, Shape shape) {
  const std::string& image = fatbin.keywords["IMAGE"];
  if (image.empty() || shape == Shape::single) {
    return;
  }
  if (shape != Shape::linked) {
    fatbin.keywords.refuse("IMAGE",
                           "the images are compiled already. 'fatbin extract' gives them.");
  }
  if (image == "optix-ir") {
    throw Error("OptiX IR cannot be linked. Give each source an add_fatbin of its own.");
  }
}

void check_device_library(const Fatbin& fatbin, const Record& library) {
  const std::string& name = library["NAME"];
  if (library.has("FATBIN_VARIANT_MACROS")) {
    throw Error(
        "'{}' has variants, of which a link can take only one. Give that one an add_fatbin of its "
        "own, or link it at run time.",
        name);
  }
  if (!is_device_library(&library)) {
    throw Error(
        "'{}' is a finished module, which cannot be linked. Add RELOCATABLE to its add_fatbin.",
        name);
  }
  if (library.is_on("FATBIN_LTO") != fatbin.is("LTO")) {
    throw Error(
        "only one of '{}' and '{}' has LTO, and nvlink loses code in such a mix. Give LTO to both "
        "or to neither.",
        fatbin.name, name);
  }
  constexpr std::string_view fast_math = "FATBIN_FAST_MATH";
  if (fatbin.is("LTO") && library.has(fast_math) && fatbin.target.has(fast_math) &&
      library.is_on(fast_math) != fatbin.target.is_on(fast_math)) {
    throw Error(
        "only one of '{}' and '{}' has FAST_MATH, which nvlink refuses under LTO. Give FAST_MATH "
        "to "
        "both or to neither.",
        fatbin.name, name);
  }
  // A library of ready-made images has no list. The link step looks into its file.
  const Strings built = library.list("FATBIN_ARCHITECTURES");
  for (const Arch arch : built.empty() ? Archs() : fatbin.gpus.all()) {
    const std::string plain = std::to_string(arch.sm);
    if (!has(built, arch.name()) && !has(built, plain) && !has(built, plain + "f")) {
      throw Error(
          "the device library '{0}' lacks the architecture {1}, and has only {2}. Add {1} to its "
          "ARCHITECTURES, or leave it out here.",
          name, arch.name(), join(built, ", "));
    }
  }
}

void check_min_driver(const Fatbin& fatbin) {
  // Ready-made PTX that is only packed owes nothing to the toolkit.
  const bool uses_toolkit =
      !fatbin.gpus.real.empty() || count_of(fatbin.common_sources, ".ptx") != fatbin.sources.size();
  const Version release = fatbin.required_toolkit().version;
  if (fatbin.is("MIN_DRIVER") && min_driver_of(fatbin.keywords).major < release.major &&
      uses_toolkit) {
    throw Error(
        "MIN_DRIVER is {}, but code from CUDA {} needs a driver for CUDA {}.0 or newer, whatever "
        "the codec. Build with an older toolkit.",
        fatbin.keywords["MIN_DRIVER"], release.name(), release.major);
  }
}

/// The driver cannot link PTX with the device runtime.
void drop_unlinkable_ptx(const Fatbin& fatbin, Module& module) {
  if (module.shape != Shape::linked || !fatbin.has_device_runtime || fatbin.is("RELOCATABLE")) {
    return;
  }
  for (const Arch arch : std::exchange(module.gpus.ptx, {})) {
    if (module.gpus.named_ptx.contains(arch) || !module.gpus.real.contains(arch)) {
      throw Error(
          "there can be no PTX for {}, since the driver cannot link PTX with CUDA::cudadevrt. Name "
          "every GPU in ARCHITECTURES, and add NO_PTX.",
          arch.name());
    }
  }
}

Additions additions_for(const Fatbin& fatbin, Arch arch) {
  Additions additions;
  for (const Addition& addition : fatbin.additions) {
    if (std::ranges::any_of(addition.patterns,
                            [&](Pattern pattern) { return pattern.covers(arch); })) {
      additions.push_back(&addition);
    }
  }
  return additions;
}

/// An addition for a GPU that is not built is idle by design. One for 90a beside a plain 90 is not.
void announce_missed_additions(const Fatbin& fatbin) {
  for (const Addition& addition : fatbin.additions) {
    for (const auto& [arch, and_later] : addition.patterns) {
      if (!fatbin.gpus.real.contains(arch) && fatbin.gpus.real.contains({arch.sm}) &&
          !fatbin.gpus.all().contains({arch.sm, Arch::Suffix::exact})) {
        fatbin.context.warn(
            addition.keywords.subject(),
            formatted(
                "it has no effect for {0}, since the fatbin is built for {1}. Name {0} in its "
                "ARCHITECTURES or SUPPORTED_ARCHITECTURES.",
                arch.name(), arch.sm));
      }
    }
  }
}

/// The module of those architectures that have these additions.
Module part_with(const Fatbin& fatbin, const Additions& additions) {
  Module module{Shape::single, fatbin.common_sources, fatbin.gpus, additions, {"all"}, ".part"};
  for (Archs* archs : {&module.gpus.real, &module.gpus.ptx}) {
    std::erase_if(*archs, [&](Arch arch) { return additions_for(fatbin, arch) != additions; });
  }
  for (const Addition* addition : additions) {
    module.layers.push_back(addition->layer.name);
    module.part += replace_all(addition->layer.name, "addition", "-");
    std::ranges::copy_if(
        addition->sources, std::back_inserter(module.sources),
        [&](const Source* source) { return std::ranges::count(module.sources, source) == 0; });
  }
  const std::string named = join(names_of(module.gpus.all()), ", ");
  if (module.sources.empty()) {
    throw Error("it has no source for {}. Add one, or SUPPORTED_ARCHITECTURES.", named);
  }
  module.shape = shape_of(fatbin, module.sources);
  if (module.shape == Shape::linked) {
    module.layers.emplace_back("linked");
  } else if (module.shape != Shape::single) {
    throw Error(
        "fatbin_for_architectures takes neither finished images nor an LTO library of several "
        "sources, as for {}. Give those an add_fatbin of their own.",
        named);
  }
  return module;
}

void refuse_idle_keywords(const Fatbin& fatbin) {
  const Keywords& keywords = fatbin.keywords;
  if (!fatbin.has_preprocessor()) {
    keywords.refuse("VARIANT VARIANTS_FILE KERNELS", "no source is CUDA C++.");
  }
  if (fatbin.are_images_finished()) {
    keywords.refuse("FAST_MATH PTX_ARCHITECTURE SUPPORTED_ARCHITECTURES",
                    "the images are compiled already.");
  }
  const bool is_linked = std::ranges::count(fatbin.modules, Shape::linked, &Module::shape) != 0;
  for (const auto& [keyword, words] : keywords.uses()) {
    const std::string_view reason =
        keyword == "NVLINK_OPTIONS" && !is_linked && fatbin.additions.empty() ? "nothing is linked"
        : keyword == "TILEIRAS_OPTIONS" && !fatbin.tileiras ? "no source needs tileir"
        : is_one_of(keyword, "LIBDEVICE LLVM_LINK_OPTIONS OPT_OPTIONS LLC_OPTIONS") && !fatbin.llvm
            ? "no source needs llvm"
            : "";
    if (!reason.empty() && keywords.has(keyword)) {
      fatbin.warn(formatted("{} has no effect, since {}.", keyword, reason));
    }
  }
}

Arch asked_pass(const Fatbin& fatbin, Arch arch) {
  const Strings entries = fatbin.keywords.list("PTX_ARCHITECTURE");
  if (entries.empty() || arch.suffix != Arch::Suffix::none) {
    const auto from = fatbin.gpus.assembled_from.find(arch);
    return from == fatbin.gpus.assembled_from.end() ? arch : from->second;
  }
  std::uint32_t from = 0;
  for (const std::string& entry : entries) {
    const std::uint32_t sm = parse_number(entry).value_or(0);
    from = sm <= arch.sm ? std::max(from, sm) : from;
  }
  if (from == 0 || !std::ranges::all_of(join(entries, ""), is_digit)) {
    throw Error(
        "PTX for {} cannot be assembled for {}. Start PTX_ARCHITECTURE with the lowest of "
        "ARCHITECTURES, and give no entry a suffix.",
        join(entries, " or "), arch.name());
  }
  return {from};
}

}  // namespace

bool Fatbin::may_merge() const {
  return sources.size() > 1 && count_of(common_sources, ".fatbin") == sources.size() &&
         !is("LTO") && !is("RELOCATABLE") && !is("IMAGE") && !links_libraries() &&
         additions.empty();
}

bool Fatbin::are_images_finished() const {
  return additions.empty() && shape_of(*this, common_sources) >= Shape::packed;
}

Arch pass_for(const Fatbin& fatbin, Arch arch) {
  const Arch from = asked_pass(fatbin, arch);
  // The driver takes the newest PTX, so one that lies between would be run in place of this.
  Archs rivals = {from};
  for (const Arch other : fatbin.gpus.ptx.contains(arch) ? fatbin.gpus.ptx : Archs()) {
    if (other.sm >= from.sm && other.sm < arch.sm) {
      rivals.insert(other);
    }
  }
  // Two share a pass only if they have the same additions.
  const bool can_share = std::ranges::all_of(rivals, [&](Arch rival) {
    return rival.suffix == Arch::Suffix::exact ||
           additions_for(fatbin, rival) == additions_for(fatbin, arch);
  });
  return can_share ? from : arch;
}

void divide(Fatbin& fatbin) {
  for (const Record* library : fatbin.libraries) {
    check_device_library(fatbin, *library);
  }
  if (!fatbin.are_images_finished()) {
    find_tools(fatbin);
    check_min_driver(fatbin);
  }
  if (fatbin.additions.empty()) {
    fatbin.modules = {
        {shape_of(fatbin, fatbin.common_sources), fatbin.common_sources, fatbin.gpus}};
  }
  announce_missed_additions(fatbin);
  for (const Arch arch : fatbin.additions.empty() ? Archs() : fatbin.gpus.all()) {
    if (const Additions additions = additions_for(fatbin, arch);
        std::ranges::count(fatbin.modules, additions, &Module::additions) == 0) {
      fatbin.modules.push_back(part_with(fatbin, additions));
    }
  }
  for (Module& module : fatbin.modules) {
    check_image_shape(fatbin, module.shape);
    drop_unlinkable_ptx(fatbin, module);
    for (const Source* source : module.sources) {
      if (source->file.ends_with(".ltoir") && !fatbin.is("LTO")) {
        throw Error("'{}' is LTO IR. Add the keyword LTO.", source->file);
      }
    }
  }
  refuse_idle_keywords(fatbin);
}

}  // namespace fatbin::plan
