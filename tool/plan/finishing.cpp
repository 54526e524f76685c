// At the end of the project: what has come too late, and which targets wait for which.
#include <utility>

#include "plan/fatbin.hpp"
#include "support/error.hpp"
#include "support/words.hpp"

namespace fatbin::plan {
namespace {

Strings device_sources_of(const Record& target) {
  Strings sources = target.list("SOURCES");
  std::erase_if(sources, [](const std::string& file) {
    return is_one_of(extension_of(file), ".cuh .h .hh .hpp .hxx .inl .rule");
  });
  return sources;
}

void refuse_late_properties(const Finished& finished) {
  const Fatbin& fatbin = finished.fatbin;
  const Record& now = finished.target;
  const auto has_changed = [&](const char* property) {
    return now[property] != fatbin.target[property];
  };
  if (has_changed("CUDA_ARCHITECTURES") || has_changed("JOB_POOL_COMPILE") ||
      has_changed("JOB_POOL_LINK") || device_sources_of(now) != device_sources_of(fatbin.target)) {
    throw Error(
        "its job pools, sources or architectures were changed after the end of its folder. Change "
        "them in the folder that has this call.");
  }
  if (now.has("LINK_LIBRARIES")) {
    throw Error("its property LINK_LIBRARIES would have no effect. Use the keyword.");
  }
  for (const std::string& source : split(now["INTERFACE_SOURCES"], ";>")) {
    if (is_one_of(extension_of(source), ".cu .ptx .cubin .ltoir .ll .bc .tilebc")) {
      throw Error("its INTERFACE sources would not be in it. Use target_sources with PRIVATE.");
    }
  }
  for (const Source& source : fatbin.sources) {
    const Record* late =
        finished.context.request.find("file", fatbin.context.folder.name + '|' + source.file);
    for (const char* property :
         {"COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES", "COMPILE_OPTIONS", "COMPILE_FLAGS"}) {
      if (late != nullptr && (*late)[property] != (*source.properties)[property]) {
        throw Error(
            "the properties that '{}' got after the end of its folder would have no effect. Set "
            "them "
            "in the folder that has this call.",
            source.file);
      }
    }
  }
}

/// Options can still be added for names from later folders and generator expressions, but device
/// code would have changed the rules themselves.
void refuse_late_libraries(const Finished& finished) {
  const Fatbin& fatbin = finished.fatbin;
  constexpr std::string_view advice =
      "Move its add_subdirectory up, and name it without a generator expression.";
  for (const Link& link : fatbin.is("RELOCATABLE") ? std::vector<Link>() : finished.links) {
    const auto is_it = [&](const Record* library) { return (*library)["NAME"] == link.name; };
    if (link.leads_to_fatbin() && is_device_library(link.target) && link.name != fatbin.name &&
        std::ranges::none_of(fatbin.libraries, is_it)) {
      throw Error("the device library '{}' was not known at the end of this fatbin's folder. {}",
                  link.name, advice);
    }
    if (link.leads_to_archive() &&
        std::ranges::count(fatbin.archives, link.name, &Archive::name) == 0 &&
        !files_of_archive(fatbin, finished.graph, link).empty()) {
      throw Error(
          "the device code of '{}' cannot be linked, since it was not known at the end of this "
          "fatbin's folder. {}",
          link.name, advice);
    }
  }
}

void check_unknown_links(const Finished& finished) {
  const Fatbin& fatbin = finished.fatbin;
  const Strings imported = finished.context.request.get("project").list("IMPORTED_TARGETS");
  for (const Link& link : finished.links) {
    if (link.target != nullptr || link.use == Link::Use::link) {
      continue;
    }
    // With the CUDA language, CMake evaluates what it asks for. These ask nothing of a kernel.
    const bool is_harmless = link.name.starts_with("CUDA::") || link.name == "Threads::Threads";
    if (has(imported, link.name) && fatbin.has_preprocessor() && !fatbin.follows_language() &&
        !is_harmless) {
      throw Error(
          "it uses the imported target '{}', whose options only another folder can see. Give "
          "find_package the keyword GLOBAL there, or call it in this fatbin's folder too.",
          link.name);
    }
    if (link.condition.empty() && has(fatbin.keywords.list("LINK_LIBRARIES"), link.name) &&
        link.name.find_first_of("/:") == std::string::npos) {
      fatbin.warn(
          formatted("'{}' in LINK_LIBRARIES is not a target, so it has no effect.", link.name));
    }
  }
}

void refuse_late_gpus(const Finished& finished) {
  const Fatbin& fatbin = finished.fatbin;
  if (!fatbin.options_choose_gpus) {
    return;
  }
  const Folder& folder = fatbin.context.folder;
  std::string options = finished.target["COMPILE_OPTIONS"] + ' ' + finished.target["COMPILE_FLAGS"];
  for (const Link& link : finished.links) {
    options += link.brings_usage() ? ' ' + (*link.target)["INTERFACE_COMPILE_OPTIONS"] : "";
  }
  for (const auto& [config, words] :
       flags_of(finished.context.request.get("flags", folder.name), folder)) {
    options += ' ' + join(words, " ");
  }
  const Architectures late =
      Architectures::read(join(architectures_in_options(options), ";"),
                          [&]() -> const Toolkit& { return fatbin.required_toolkit(); });
  for (const Arch arch : late.all()) {
    if ((late.real.contains(arch) && !fatbin.asked.real.contains(arch)) ||
        (late.ptx.contains(arch) && !fatbin.asked.ptx.contains(arch))) {
      throw Error(
          "the options of a library or a later folder ask for the architecture {}. Name every GPU "
          "in "
          "ARCHITECTURES, or in the flags of this folder.",
          arch.name());
    }
  }
}

/// CMake's own targets would not get such flags either, but they look as if they counted.
void announce_lost_flags(const Finished& finished) {
  const Fatbin& fatbin = finished.fatbin;
  const Strings kept = split_command_line(
      finished.context.request.get("flags", fatbin.context.folder.name)["CMAKE_CUDA_FLAGS"]);
  Strings lost = split_command_line(fatbin.call["CMAKE_CUDA_FLAGS"]);
  std::erase_if(lost, [&](const std::string& word) { return has(kept, word); });
  if (!lost.empty()) {
    fatbin.warn(formatted(
        "'{}' has no effect, since CMAKE_CUDA_FLAGS lacks it at the end of the folder. Put it in "
        "COMPILE_OPTIONS.",
        join(lost, " ")));
  }
}

/// The targets that may generate the headers of its libraries, or that the user has it wait for.
Strings header_makers(const Finished& finished, bool with_own) {
  Strings makers;
  for (const Link& link : finished.links) {
    if (link.brings_usage() && (with_own || link.name != finished.fatbin.name)) {
      extend(makers, finished.graph.header_makers(*link.target));
    }
  }
  return distinct(makers);
}

}  // namespace

void refuse_late_changes(const Finished& finished) {
  refuse_late_properties(finished);
  refuse_late_libraries(finished);
  refuse_late_gpus(finished);
  check_unknown_links(finished);
  announce_lost_flags(finished);
}

/// Only a fatbin that waits for nothing can share its builder, since another might wait for a
/// program that embeds a third.
void choose_builder(const Finished& finished) {
  const Fatbin& fatbin = finished.fatbin;
  Context& context = finished.context;
  const std::string& file = fatbin.target["FATBIN_FILE"];
  std::string& builder = context.memory["builder " + fatbin.name];
  if (builder.empty() || fatbin.has_generated_input || !fatbin.archives.empty() ||
      !fatbin.options_files.empty() || finished.target.is_on("EXCLUDE_FROM_ALL") ||
      !header_makers(finished, true).empty() ||
      (!fatbin.is("RELOCATABLE") && !fatbin.libraries.empty())) {
    builder = fatbin.name;
  }
  // Without a source, an interface library is no target of the build tool.
  const std::string sources =
      builder == fatbin.name ? file : context.folder["CMAKE_CURRENT_LIST_FILE"];
  if (finished.target["SOURCES"] != sources) {
    context.script.set(fatbin.name, "SOURCES", sources);
  }
  if (builder != fatbin.name) {
    context.script.append(builder, "SOURCES", file);
    context.script.set(fatbin.name, "EXCLUDE_FROM_ALL", "TRUE");
    context.order(fatbin.name, builder);
  }
}

void order_builds(Context& context, const std::vector<Finished>& fatbins) {
  for (const std::string& wait : split(std::exchange(context.memory["waits"], ""), ";")) {
    const Strings pair = split(wait, "|");
    context.order(pair.at(0), context.memory["builder " + pair.at(1)]);
  }
  for (const Finished& finished : fatbins) {
    const std::string& name = finished.fatbin.name;
    for (const std::string& maker : header_makers(finished, false)) {
      if (!is_fatbin(finished.graph.find(maker)) && !finished.graph.reaches(maker, name)) {
        context.order(name, maker);
      }
    }
    if (options_in_environment(context.host).empty()) {
      continue;
    }
    // A build tool does not see the environment, so a target writes it down in each build.
    if (context.memory.count("environment") == 1) {
      const std::string file = environment_file(context.folder);
      context.script.call("add_custom_target",
                          {"fatbin.environment", "COMMAND", context.tool(), "step", "environment",
                           "-o", file, "--keep-unchanged", "BYPRODUCTS", file, "COMMENT",
                           "Re-checking nvcc's environment", "VERBATIM"});
    }
    context.order(context.memory["builder " + name], "fatbin.environment");
  }
}

}  // namespace fatbin::plan
