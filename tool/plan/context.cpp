#include "plan/context.hpp"

#include "support/error.hpp"

namespace fatbin::plan {
namespace {

bool is_below(const std::string& path, const std::string& folder) {
  return (path + "/").starts_with(folder + "/");
}

}  // namespace

Folder::Folder(const Record& record)
    : Record(record),
      config(is_on("GENERATOR_IS_MULTI_CONFIG") ? "/$<CONFIG>" : ""),
      is_ninja(contains(record["CMAKE_GENERATOR"], "Ninja")),
      is_make(contains(record["CMAKE_GENERATOR"], "Makefiles")),
      language_id(is_on("CMAKE_CUDA_COMPILER_LOADED") ? record["CMAKE_CUDA_COMPILER_ID"] : ""),
      host_language(is_on("CMAKE_CXX_COMPILER_LOADED") ? "CXX"
                    : is_on("CMAKE_C_COMPILER_LOADED") ? "C"
                                                       : "") {}

Strings Folder::for_each_config(const std::string& path) const {
  Strings paths = contains(path, "$<CONFIG>") ? list("CONFIGURATIONS") : Strings();
  paths.resize(std::max<std::size_t>(paths.size(), 1));
  for (std::string& configuration : paths) {
    configuration = replace_all(path, "$<CONFIG>", configuration);
  }
  return paths;
}

std::string Context::host_compiler_of(const Record& call) const {
  return call.is_on("CMAKE_CUDA_HOST_COMPILER") ? call["CMAKE_CUDA_HOST_COMPILER"]
                                                : host.variable("CUDAHOSTCXX");
}

const Toolkit* Context::toolkit_of(const Record& call) {
  if (!call.has("NVCC")) {
    return nullptr;
  }
  const auto [toolkit, is_new] =
      session_.toolkits.try_emplace(call["NVCC"], host, call["NVCC"], host_compiler_of(call));
  for (const std::string& path : is_new ? toolkit->second.ways : Strings()) {
    watch_links(path);
  }
  return &toolkit->second;
}

const Toolkit& Context::required_toolkit_of(const Record& call) {
  const Toolkit* toolkit = toolkit_of(call);
  if (toolkit == nullptr) {
    throw Error(
        "no CUDA toolkit was found. Install one, and put its nvcc on the PATH or set "
        "CUDAToolkit_ROOT.");
  }
  return *toolkit;
}

/// Configures again when a link on the way is replaced, as /usr/local/cuda often is. A build tool
/// sees that only in the time of the folder that holds the link.
void Context::watch_links(const std::string& path) {
  const std::string& build = folder["CMAKE_BINARY_DIR"];
  std::set<std::string> seen;
  for (Strings pending = {path}; !pending.empty();) {
    const std::string place = std::move(pending.back());
    pending.pop_back();
    if (place.empty() || !seen.insert(place).second) {
      continue;
    }
    const std::string above = pending.emplace_back(parent_of(place));
    if (const std::string target = host.link_target(place); !target.empty()) {
      pending.push_back(absolute_in(above, target));
      if (!is_below(above, build) && !is_below(build, place)) {
        script.call("set_property",
                    {"DIRECTORY", "APPEND", "PROPERTY", "CMAKE_CONFIGURE_DEPENDS", above});
      }
    }
  }
}

const Record& Context::file(const std::string& name) const {
  const Record* record = request.find("file", name);
  if (record == nullptr || !record->has("PATH")) {
    throw Error(
        "'{}' does not exist, and no rule generates it. Name a result of file(GENERATE) by its "
        "absolute path.",
        name);
  }
  return *record;
}

void Context::warn(const std::string& subject, const std::string& text) {
  script.call("message", {"WARNING", formatted("{}: {}", subject, text)});
}

void Context::make_folder(const std::string& path) {
  for (const std::string& one : folder.for_each_config(path)) {
    script.folders.insert(one);
  }
}

void Context::write(const std::string& path, const std::string& text) {
  for (const std::string& one : folder.for_each_config(path)) {
    script.files[one] = text;
  }
}

void Context::generate(const std::string& target, const std::string& path,
                       const std::string& text) {
  if (!contains(text, "$<")) {
    write(path, text + '\n');
    return;
  }
  // CMake evaluates the text once for each language, of which one must be picked.
  Strings languages = {folder.language_id.empty() ? folder.host_language : "CUDA"};
  extend(languages, folder.list("ENABLED_LANGUAGES"));
  const std::string language = languages.front().empty() ? languages.at(1) : languages.front();
  script.call("file", {"GENERATE", "OUTPUT", path, "CONTENT", text + '\n', "CONDITION",
                       formatted("$<COMPILE_LANGUAGE:{}>", language), "TARGET", target});
}

void Context::order(const std::string& target, const std::string& dependency) {
  script.call("add_dependencies", {target, dependency});
  memory.append("edges " + target, dependency);
}

void Context::wait_for_fatbin(const std::string& target, const Record& fatbin) {
  // The target that runs its rules is chosen at the end of the project.
  if (fatbin.is_on("IMPORTED")) {
    order(target, fatbin["NAME"]);
  } else {
    memory.append("waits", formatted("{}|{}", target, fatbin["NAME"]));
  }
}

}  // namespace fatbin::plan
