#include "inspect/same_ptx.hpp"

#include <algorithm>
#include <set>

#include "image/ptx.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// ptxas gives PTX for an older target the thread scheduling of Pascal, whatever else it says.
constexpr std::uint32_t first_with_independent_threads = 70;

struct Pass {
  std::uint32_t target;
  /// Without comments, and without the architecture in `.target`.
  Strings lines;

  static Pass read(Bytes file) {
    const std::string text = clean_text(c_string(file));
    verify_ptx(text);
    const Arch target = ptx_target(text).value_or(Arch{});
    Strings lines = split(compact_ptx(text), "\n");
    for (std::string& line : lines) {
      if (line.starts_with(".target")) {
        line = replace_all(line, "sm_" + target.name(), "");
        break;
      }
    }
    return {target.sm, std::move(lines)};
  }

  [[nodiscard]] bool stands_for(const Pass& later) const {
    return lines == later.lines && (target >= first_with_independent_threads ||
                                    later.target < first_with_independent_threads);
  }
};

bool is_present(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_regular_file(to_path(path), missing);
}

/// Those of the build that holds `folder`, if its generator has several.
Strings configurations_around(std::filesystem::path folder) {
  folder = std::filesystem::absolute(folder / ".").lexically_normal();
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (const std::string cache = from_path(folder / "CMakeCache.txt"); is_present(cache)) {
      for (const std::string& line : split(read_file(cache).bytes(), "\r\n")) {
        if (line.starts_with("CMAKE_CONFIGURATION_TYPES:")) {
          return split(line.substr(line.find('=') + 1), ";");
        }
      }
      break;
    }
  }
  return {};
}

}  // namespace

SharedPasses find_shared_passes(const std::vector<Passes>& sources) {
  std::set<std::uint32_t> all;
  for (const Passes& passes : sources) {
    for (const auto& [sm, text] : passes) {
      all.insert(sm);
    }
  }
  std::set<std::uint32_t> needed;
  std::map<std::uint32_t, std::size_t> runs;
  for (const Passes& passes : sources) {
    std::optional<Pass> earlier;
    bool had_earlier = false;
    for (const std::uint32_t sm : all) {
      const auto found = passes.find(sm);
      const bool has = found != passes.end();
      std::optional<Pass> pass;
      if (has && found->second) {
        pass = Pass::read(found->second().bytes());
      }
      const bool has_both = pass && earlier;
      const bool is_same = has_both && earlier->stands_for(*pass);
      const bool is_shared_already = has_both && pass->target == earlier->target;
      // A source that only some architectures have parts them from their neighbours.
      if ((has || had_earlier) && !is_same) {
        needed.insert(sm);
      }
      if (has && !is_shared_already) {
        ++runs[sm];
      }
      earlier = std::move(pass);
      had_earlier = has;
    }
  }
  SharedPasses result{{needed.begin(), needed.end()}};
  for (const auto& [sm, count] : runs) {
    result.runs += count;
    result.saved += needed.contains(sm) ? 0 : count;
  }
  return result;
}

Passes passes_in(const Container& container) {
  Passes passes;
  for (const Entry& entry : container.entries) {
    if (entry.arch().suffix != Arch::Suffix::none ||
        (entry.kind() != Kind::ptx && entry.kind() != Kind::cubin)) {
      continue;
    }
    auto& text = passes[entry.arch().sm];
    if (entry.kind() == Kind::ptx && !entry.is_opaque()) {
      text = [entry] { return entry.decode(); };
    }
  }
  return passes;
}

std::vector<Passes> read_passes(const std::string& path) {
  const std::filesystem::path folder = to_path(path).parent_path();
  const Strings lines = split(clean_text(read_file(path).bytes()), "\n");
  const auto file_of = [&](const std::string& line) { return from_path(folder / to_path(line)); };
  const Strings configurations = configurations_around(folder);
  const auto configuration_of = [&](const std::string& line) {
    const auto found = std::ranges::find(configurations, line.substr(0, line.find('/')));
    return found == configurations.end() ? std::string() : *found;
  };
  std::set<std::string> begun;
  for (const std::string& line : lines) {
    if (is_present(file_of(line))) {
      begun.insert(configuration_of(line));
    }
  }

  std::map<std::string, Passes> by_source;
  for (const std::string& line : lines) {
    const std::string name = line.substr(0, line.rfind('.'));
    const std::size_t dot = name.rfind('.');
    const auto arch = dot == std::string::npos ? std::nullopt : Arch::parse(name.substr(dot + 1));
    if (!arch) {
      throw Error("{}: '{}' is not named <source>.<architecture>.ptx", path, printable(line));
    }
    if (arch->suffix != Arch::Suffix::none ||
        (!begun.empty() && !begun.contains(configuration_of(line)))) {
      continue;
    }
    const std::string file = file_of(line);
    if (!is_present(file)) {
      throw Error("the build is unfinished, since {} is missing; build this fatbin first", file);
    }
    by_source[name.substr(0, dot)][arch->sm] = [file] {
      Blob text = read_file(file);
      about(file, [&] { verify_ptx(text.bytes()); });
      return text;
    };
  }
  std::vector<Passes> sources;
  sources.reserve(by_source.size());
  for (auto& [source, passes] : by_source) {
    sources.push_back(std::move(passes));
  }
  return sources;
}

}  // namespace fatbin
