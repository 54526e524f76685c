#include "cuda/headers.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// A name that a macro supplies is empty.
Strings included_names(std::string_view text) {
  Strings names;
  constexpr std::string_view directive = "include";
  for (auto at = text.find(directive); at != std::string_view::npos; at = text.find(directive)) {
    const std::size_t before = text.substr(0, at).find_last_not_of(" \t");
    const bool after_hash = before != std::string_view::npos && text[before] == '#';
    text.remove_prefix(at + directive.size());
    const std::size_t open = text.find_first_not_of(" \t");
    if (after_hash && open != std::string_view::npos) {
      const std::string_view rest =
          contains("<\"", text.substr(open, 1)) ? text.substr(open + 1) : "";
      names.emplace_back(rest.substr(0, rest.find_first_of(">\"\n")));
    }
  }
  return names;
}

}  // namespace

Strings headers_in_trace(std::string_view json) {
  const auto trace = nlohmann::json::parse(json, nullptr, false);
  if (!trace.contains("traceEvents")) {
    throw Error("NVRTC wrote a time trace that cannot be read, so its headers are unknown");
  }
  Strings headers;
  for (const auto& event : trace["traceEvents"]) {
    if (event.value("name", "") == "Processing Header File") {
      headers.push_back(event.at("args").at("detail"));
    }
  }
  // One of them is built into NVRTC.
  std::erase_if(headers, [](const std::string& header) { return !is_file(to_path(header)); });
  return headers;
}

Strings files_in_reach(const Strings& files, const Strings& folders) {
  std::set<fs::path> places;
  for (const std::string& file : files) {
    places.insert(to_path(file).parent_path());
  }
  std::ranges::transform(folders, std::inserter(places, places.end()), to_path);
  Strings found;
  std::error_code ignored;
  for (const fs::path& place : places) {
    for (fs::recursive_directory_iterator at(place, ignored), end; at != end;
         at.increment(ignored)) {
      const fs::path& path = at->path();
      if (from_path(path.filename()).starts_with('.') || from_path(path).ends_with(".dir") ||
          path.filename() == "CMakeFiles") {
        at.disable_recursion_pending();
      } else if (is_one_of(from_path(path.extension()),
                           ".h .hh .hpp .hxx .cuh .inl .inc .def .cu")) {
        found.push_back(from_path(path));
      }
    }
  }
  return found;
}

ScannedHeaders scan_headers(const std::string& source, const Strings& pre_included,
                            const Strings& folders) {
  bool complete = true;
  std::set<std::string> found;
  Strings pending = {source};
  while (!pending.empty()) {
    const std::string file = std::move(pending.back());
    pending.pop_back();
    Strings places = {from_path(to_path(file).parent_path())};
    extend(places, folders);
    Strings names = included_names(read_file(file).bytes());
    extend(names, file == source ? pre_included : Strings());
    for (const std::string& name : names) {
      complete = complete && !name.empty();
      for (const std::string& place : places) {
        const fs::path header = to_path(place) / to_path(name);
        if (is_file(header) && found.insert(plain_path(from_path(header))).second) {
          pending.push_back(plain_path(from_path(header)));
        }
      }
    }
  }
  return {{found.begin(), found.end()}, complete};
}

}  // namespace fatbin
