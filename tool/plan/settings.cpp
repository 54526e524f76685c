#include <utility>

#include "plan/expressions.hpp"
#include "plan/fatbin.hpp"
#include "support/error.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

FrontEnd compiler_of(const Keywords& keywords, const Record& call) {
  const std::string& name = keywords["COMPILER"];
  return name == "nvrtc" ? FrontEnd::nvrtc
         : name == "clang" || (name.empty() && call["CMAKE_CUDA_COMPILER_ID"] == "Clang")
             ? FrontEnd::clang
             : FrontEnd::nvcc;
}

FrontEnd front_end_for(const Fatbin& fatbin, const std::string& path, const Record& properties) {
  const std::string extension = extension_of(path);
  if (extension == ".cu" || properties["LANGUAGE"] == "CUDA") {
    return fatbin.compiler;
  }
  constexpr std::string_view others = ".ll .bc .ptx .tilebc .cubin .ltoir .fatbin .o .obj .a .lib";
  if (!is_one_of(extension, others)) {
    throw Error(
        "'{}' is not a kind of source. SOURCES takes .cu, {}, and files whose property LANGUAGE is "
        "CUDA. To put any other file into a program as it is, give it to embed_fatbin with DATA.",
        properties.name, replace_all(others, " ", ", "));
  }
  return is_one_of(extension, ".ll .bc") ? FrontEnd::llvm
         : extension == ".ptx"           ? FrontEnd::ptx
         : extension == ".tilebc"        ? FrontEnd::tileir
                                         : FrontEnd::none;
}

const Source& add_source(Fatbin& fatbin, const std::string& path, const Record& properties) {
  if (const auto known = std::ranges::find(fatbin.sources, path, &Source::file);
      known != fatbin.sources.end()) {
    return *known;
  }
  if (const std::size_t at = path.find_first_of("\"\\"); at != std::string::npos) {
    throw Error("the path '{}' has a {}, which CUDA's tools cannot take.", path, path[at]);
  }
  std::string stem = identifier_for(stem_of(path));
  if (std::ranges::count(fatbin.sources, stem, &Source::stem) != 0) {
    stem += formatted("-{}", fatbin.sources.size());
  }
  Layer layer{"", properties["COMPILE_DEFINITIONS"], properties["INCLUDE_DIRECTORIES"],
              properties["COMPILE_OPTIONS"]};
  if (properties.has("COMPILE_FLAGS")) {
    layer.options.insert(0, formatted("SHELL:{};", properties["COMPILE_FLAGS"]));
  }
  layer.name = (layer.definitions + layer.includes + layer.options).empty() ? "" : stem + ".source";
  return fatbin.sources.emplace_back(
      Source{path, stem, front_end_for(fatbin, path, properties), &properties, layer});
}

/// Gives those with device code.
Sources read_sources(Fatbin& fatbin, const Strings& items) {
  static const Record no_properties;
  const Context& context = fatbin.context;
  Sources sources;
  for (const std::string& item : items) {
    refuse_expressions("SOURCES", item);
    const Record* producer = context.request.find("target", item);
    const bool names_target =
        is_fatbin(producer) && item != fatbin.name &&
        !context.host.read(absolute_in(context.folder["CMAKE_CURRENT_SOURCE_DIR"], item));
    const Record& file = names_target ? no_properties : context.file(item);
    const std::string path = names_target ? file_of_fatbin(*producer) : file["PATH"];
    producer = names_target ? producer : context.request.find("target", file["PRODUCER"]);
    if (producer != nullptr) {
      fatbin.producers.push_back(producer);
    }
    fatbin.has_generated_input |= producer != nullptr || file.is_on("GENERATED") ||
                                  file.has("OBJECT_DEPENDS") || !context.host.exists(path);
    if (is_one_of(extension_of(path), ".cuh .h .hh .hpp .hxx .inl") ||
        file.is_on("HEADER_FILE_ONLY")) {
      extend(fatbin.generated_headers, file.is_on("GENERATED") ? Strings{path} : Strings());
    } else if (const Source* source = &add_source(fatbin, path, file);
               std::ranges::count(sources, source) == 0) {
      sources.push_back(source);
    }
  }
  return sources;
}

void read_addition(Fatbin& fatbin, const Record& call) {
  Addition& addition = fatbin.additions.emplace_back(Addition{Keywords(call, "GPUS")});
  const Keywords& keywords = addition.keywords;
  about(keywords.subject(), [&] {
    check_addition(fatbin, keywords);
    addition.patterns = Pattern::read(keywords["GPUS"]);
    addition.layer = {formatted("addition{}", fatbin.additions.size()),
                      replace_all(";" + keywords["COMPILE_DEFINITIONS"], ";-D", ";"), "",
                      keywords["COMPILE_OPTIONS"]};
    addition.sources = read_sources(fatbin, keywords.list("SOURCES"));
  });
}

/// A device library leaves what it uses to the final link, which takes each once.
void find_libraries(Fatbin& fatbin, const Graph& graph, const std::vector<Link>& links) {
  for (const Link& link : links) {
    if (!link.condition.empty()) {
      continue;
    }
    fatbin.has_device_runtime |= link.leads_to_device_runtime();
    if (link.leads_to_fatbin() && link.name != fatbin.name &&
        std::ranges::count(fatbin.libraries, link.target) == 0) {
      fatbin.libraries.push_back(link.target);
    } else if (link.leads_to_archive() && !fatbin.is("RELOCATABLE") &&
               std::ranges::count(fatbin.archives, link.name, &Archive::name) == 0) {
      if (const std::string files = files_of_archive(fatbin, graph, link); !files.empty()) {
        fatbin.archives.push_back({link.name, files, link.target != nullptr});
      }
    }
  }
}

/// The options that are set on the fatbin itself and on its sources.
std::string own_options(const Fatbin& fatbin) {
  Strings options = {fatbin.target["COMPILE_FLAGS"], fatbin.target["COMPILE_OPTIONS"],
                     fatbin.target["INTERFACE_COMPILE_OPTIONS"],
                     fatbin.keywords["COMPILE_OPTIONS"]};
  for (const Layer* layer : fatbin.layers()) {
    options.push_back(layer->options);
  }
  return join(options, ";");
}

std::string spellings_for(Fatbin& fatbin, const std::string& options) {
  const std::string& property = fatbin.target["CUDA_ARCHITECTURES"];
  if (fatbin.is("ARCHITECTURES") && !property.empty()) {
    fatbin.warn("the keyword ARCHITECTURES overrides its property CUDA_ARCHITECTURES.");
  }
  if (fatbin.is("ARCHITECTURES") ||
      (property.empty() && fatbin.call.is_on("FATBIN_ARCHITECTURES"))) {
    if (const std::string option = option_that_chooses_gpus(own_options(fatbin)); !option.empty()) {
      throw Error("'{}' cannot be a compile option beside ARCHITECTURES. Name every GPU there.",
                  option);
    }
    return fatbin.is("ARCHITECTURES") ? fatbin.keywords["ARCHITECTURES"]
                                      : fatbin.call["FATBIN_ARCHITECTURES"];
  }
  fatbin.options_choose_gpus = true;
  Strings spellings = architectures_in_options(options);
  const std::string named =
      property.empty() ? default_architectures(fatbin.call, fatbin.context.host) : property;
  extend(spellings, is_true(named) ? Strings{named} : Strings());
  if (spellings.empty()) {
    fatbin.warn("neither architectures nor flags choose a GPU, so it has all-major.");
  }
  return spellings.empty() ? "all-major" : join(spellings, ";");
}

Strings options_files_in(const std::string& options, const Context& context) {
  Strings files;
  for (const std::string& list : contains(options, "-opt")
                                     ? find_all(options, "-(?:optf|options-file)[ =;]([^;<>]+)")
                                     : Strings()) {
    for (const std::string& file : split(list, ",")) {
      // A rule may yet have to make it.
      if (is_absolute(file) &&
          (context.host.exists(file) || file.starts_with(context.folder["CMAKE_BINARY_DIR"]))) {
        files.push_back(file);
      }
    }
  }
  return files;
}

void settle_architectures(Fatbin& fatbin, const std::vector<Link>& links) {
  Context& context = fatbin.context;
  std::string options = fatbin.call["FOLDER_OPTIONS"] + ';' + own_options(fatbin);
  if (fatbin.compiler == FrontEnd::nvcc) {
    options += formatted(";{};{}", context.host.variable("NVCC_PREPEND_FLAGS"),
                         context.host.variable("NVCC_APPEND_FLAGS"));
  }
  for (const auto& [config, flags] :
       flags_of(context.request.get("flags", context.folder.name), context.folder)) {
    options += ';' + join(flags, ";");
  }
  for (const Link& link : links) {
    options += link.brings_usage() ? ';' + (*link.target)["INTERFACE_COMPILE_OPTIONS"] : "";
  }
  fatbin.options_files = options_files_in(options, context);
  const auto show = [&](const std::string& property, const std::string& value) {
    if (std::exchange(fatbin.target.fields[property], value) != value) {
      context.script.set(fatbin.name, property, value);
    }
  };
  // It stays unset where options may say otherwise than the keyword.
  if (std::ranges::none_of(split("fast_math ftz prec-div prec-sqrt optf options-file", " "),
                           [&](const std::string& part) { return contains(options, part); })) {
    show("FATBIN_FAST_MATH", fatbin.is("FAST_MATH") ? "TRUE" : "FALSE");
  }

  // Ready-made images need no toolkit, and say for themselves which GPUs they are for.
  if (fatbin.are_images_finished()) {
    show("FATBIN_ARCHITECTURES", "");
    return;
  }
  const Toolkit& toolkit = fatbin.required_toolkit();
  const std::string spellings = spellings_for(fatbin, options);
  fatbin.asked = Architectures::read(spellings, [&]() -> const Toolkit& { return toolkit; });
  fatbin.gpus = select_architectures(fatbin.keywords, fatbin.asked, toolkit);
  if (fatbin.gpus.all().empty()) {
    throw Error(
        "nothing is left to build, since the architectures are '{}', and it supports only '{}'. To "
        "leave this fatbin out, ask fatbin_supported_architectures first.",
        replace_all(spellings, ";", " "),
        join(fatbin.keywords.list("SUPPORTED_ARCHITECTURES"), " "));
  }
  if (fatbin.is("IMAGE")) {
    fatbin.gpus =
        image_architecture(fatbin.keywords, fatbin.gpus, fatbin.target.has("CUDA_ARCHITECTURES"));
  }
  show("FATBIN_ARCHITECTURES", join(names_of(fatbin.gpus.all()), ";"));
}

bool has_relocatable_code(Bytes file) {
  // That is nvcc's section, or clang's together with the triple of its images.
  return contains(file, "__nv_relfatbin") ||
         (contains(file, ".llvm.offloading") && contains(file, "nvptx64-nvidia-cuda"));
}

}  // namespace

Fatbin::Fatbin(Context& where, const Record& its_call)
    : context(where),
      call(its_call),
      name(its_call.name),
      keywords(its_call),
      target(*where.request.find("target", name)),
      toolkit(where.toolkit_of(its_call)),
      compiler(compiler_of(keywords, its_call)) {}

std::string Fatbin::extension() const {
  return is("IMAGE") ? "." + replace_all(keywords["IMAGE"], "-", "") : ".fatbin";
}

std::string Fatbin::folder() const {
  return formatted("{}/{}.fatbin.dir{}", context.folder.name, name, context.folder.config);
}

std::vector<const Layer*> Fatbin::layers() const {
  std::vector<const Layer*> all;
  for (const Source& source : sources) {
    all.insert(all.end(), source.layer.name.empty() ? 0 : 1, &source.layer);
  }
  for (const Addition& addition : additions) {
    all.push_back(&addition.layer);
  }
  return all;
}

Variants read_variants(const Keywords& keywords, Context& context) {
  if (std::ranges::count(keywords.uses(), "VARIANTS_FILE", &Keywords::Use::keyword) > 1) {
    throw Error("VARIANTS_FILE can be given only once.");
  }
  Variants variants;
  if (keywords.has("VARIANTS_FILE")) {
    const std::string path =
        absolute_in(context.folder["CMAKE_CURRENT_SOURCE_DIR"], keywords["VARIANTS_FILE"]);
    const std::optional<Blob> file = context.host.read(path);
    if (!file) {
      throw Error("the VARIANTS_FILE '{}' must be a file when CMake runs.", path);
    }
    context.script.call("set_property",
                        {"DIRECTORY", "APPEND", "PROPERTY", "CMAKE_CONFIGURE_DEPENDS", path});
    variants = Variants::read_file(file->bytes(), path);
  }
  variants.apply(keywords);
  if (!variants.macros.empty()) {
    keywords.refuse("INCLUDE_FILE", "it holds one fatbin, and there are variants.");
    if (keywords.has("OUTPUT") && !keywords["OUTPUT"].ends_with(".json")) {
      throw Error("with variants, OUTPUT names their list, and must end in .json.");
    }
  }
  return variants;
}

std::string default_architectures(const Record& call, const Host& host) {
  for (const std::string& value :
       {call.is_on("FATBIN_ARCHITECTURES") ? call["FATBIN_ARCHITECTURES"] : "",
        call["CMAKE_CUDA_ARCHITECTURES"], host.variable("CUDAARCHS")}) {
    if (!value.empty()) {
      return is_true(value) ? value : "";
    }
  }
  return "all-major";
}

Architectures select_architectures(const Keywords& keywords, Architectures asked,
                                   const Toolkit& toolkit) {
  if (keywords.has("SUPPORTED_ARCHITECTURES")) {
    asked = keep_supported(Pattern::read(keywords["SUPPORTED_ARCHITECTURES"]), asked);
  }
  const Strings before = asked.spellings();
  asked.real = keywords.has("NO_CUBIN") ? Archs() : asked.real;
  asked.ptx = keywords.has("NO_PTX") ? Archs() : asked.ptx;
  Strings needed = names_of(asked.all());
  if (needed.empty() && !before.empty()) {
    throw Error(
        "NO_PTX or NO_CUBIN leaves no image of the architectures '{}'. Drop that keyword, or name "
        "a "
        "plain architecture such as 90, which has both kinds.",
        join(before, " "));
  }
  extend(needed, keywords.list("PTX_ARCHITECTURE"));
  for (const std::string& name : needed) {
    if (!toolkit.gpus.contains(Arch::parse(name).value_or(Arch()))) {
      throw Error("CUDA {} ({}) lacks the architecture {}. Use another toolkit, or choose from {}.",
                  toolkit.version.name(), toolkit.nvcc, name, join(names_of(toolkit.gpus), ", "));
    }
  }
  return asked;
}

Architectures image_architecture(const Keywords& keywords, const Architectures& gpus,
                                 bool has_property) {
  const Archs all = gpus.all();
  const bool is_cubin = keywords["IMAGE"] == "cubin";
  // Of the project's, the PTX for the lowest serves all.
  if (all.size() > 1 && (is_cubin || has_property || keywords.has("ARCHITECTURES"))) {
    throw Error("IMAGE {} is for one architecture, not for {}. {}", keywords["IMAGE"],
                join(names_of(all), ", "),
                is_cubin
                    ? "Give each an add_fatbin with ARCHITECTURES of its own, or drop IMAGE to "
                      "get one fatbin for all."
                    : "Name only the lowest, which serves all later GPUs too.");
  }
  if (is_cubin && gpus.real.empty()) {
    throw Error("'{}' stands for PTX. Use IMAGE ptx, or name a GPU like 90.",
                keywords.has("ARCHITECTURES") ? keywords["ARCHITECTURES"] : gpus.spellings().at(0));
  }
  const Archs lowest = {*all.begin()};
  return is_cubin ? Architectures{.real = lowest, .assembled_from = gpus.assembled_from}
                  : Architectures{.ptx = lowest, .named_ptx = lowest};
}

std::string files_of_archive(const Fatbin& fatbin, const Graph& graph, const Link& link) {
  const Record* target = link.target;
  const std::string expression = formatted(
      "$<TARGET_{}:{}>",
      target != nullptr && (*target)["TYPE"] == "OBJECT_LIBRARY" ? "OBJECTS" : "FILE", link.name);
  if (target != nullptr && !target->is_on("IMPORTED")) {
    // A library that embeds this fatbin is there for its headers.
    return graph.reaches(link.name, fatbin.name) ? "" : expression;
  }
  const auto file = fatbin.context.host.read(target != nullptr ? (*target)["LOCATION"] : link.name);
  const bool has_code = file ? has_relocatable_code(file->bytes())
                             : target != nullptr && target->is_on("CUDA_SEPARABLE_COMPILATION");
  return !has_code ? "" : target != nullptr ? expression : link.name;
}

void settle(Fatbin& fatbin) {
  Context& context = fatbin.context;
  check_keywords(fatbin.keywords, context);
  fatbin.variants = read_variants(fatbin.keywords, context);
  for (const std::string& warning : fatbin.variants.warnings) {
    fatbin.warn(warning);
  }

  // target_sources(PRIVATE) works on an interface library.
  Strings items = fatbin.keywords.list("SOURCES");
  extend(items, fatbin.target.list("SOURCES"));
  std::erase(items, fatbin.target["FATBIN_FILE"]);
  fatbin.common_sources = read_sources(fatbin, items);
  for (const Record* call : context.request.all("fatbin_for_architectures", fatbin.name)) {
    read_addition(fatbin, *call);
  }
  if (fatbin.sources.empty()) {
    throw Error("SOURCES needs at least one file with device code.");
  }

  const Graph graph(context.request, context.request, context.memory);
  const std::vector<Link> links =
      graph.walk(fatbin.name, fatbin.call["FOLDER_LIBRARIES"], !fatbin.is("RELOCATABLE"));
  find_libraries(fatbin, graph, links);
  settle_architectures(fatbin, links);
}

}  // namespace fatbin::plan
