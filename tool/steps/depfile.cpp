#include "steps/depfile.hpp"

#include <algorithm>
#include <set>

#include "support/file.hpp"
#include "support/format.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

namespace fs = std::filesystem;

std::string escape_for_make(const std::string& path) {
  return replace_all(replace_all(replace_all(path, "$", "$$"), "#", "\\#"), " ", "\\ ");
}

bool mentions_arch_list(std::string_view text) {
  // Searching from the rare letter is many times faster than from the underscores.
  return contains(text, "H_LIST__") && contains(text, "__CUDA_ARCH_LIST__");
}

/// Build tools follow a link when they look at the time of a file.
std::set<std::string> with_aliases(const std::set<std::string>& files, const std::string& folder) {
  fs::remove_all(to_path(folder));
  std::set<std::string> names;
  for (const std::string& file : files) {
    if (file.find_first_of("&'$*|#;:=%?^<>`\"\\\t") == std::string::npos) {
      names.insert(file);
      continue;
    }
    make_folder(folder);
    const std::string alias = formatted("{}/{}", plain_path(folder), names.size());
    fs::create_symlink(to_path(file), to_path(alias));
    names.insert(alias);
  }
  return names;
}

}  // namespace

void Depfile::write(const std::string& output, const Strings& inputs,
                    const Strings& options) const {
  std::set<std::string> files;
  for (const std::string& input : inputs) {
    files.insert(plain_path(input));
  }
  if (!arch_list.empty()) {
    std::erase_if(files, [&](const std::string& file) {
      return to_path(file).filename() == to_path(arch_list).filename();
    });
    if (std::ranges::any_of(options, mentions_arch_list) ||
        std::ranges::any_of(
            files, [](const auto& file) { return mentions_arch_list(read_file(file).bytes()); })) {
      files.insert(plain_path(arch_list));
    }
  }
  if (!aliases.empty() && !on_windows) {
    files = with_aliases(files, aliases);
  }
  if (!known_headers.empty() && fs::exists(to_path(path)) &&
      !std::ranges::all_of(parse_depfile(read_file(path).bytes()),
                           [&](const std::string& file) { return files.contains(file); })) {
    fs::remove(to_path(known_headers));
  }
  std::string rule = escape_for_make(target.empty() ? plain_path(output) : target) + ":";
  for (const std::string& file : files) {
    rule += " \\\n  " + escape_for_make(file);
  }
  if (phony_inputs) {
    for (const std::string& file : files) {
      rule += "\n" + escape_for_make(file) + ":";
    }
  }
  write_file(path, Rope(rule + "\n"));
}

Strings parse_depfile(std::string_view text) {
  const std::string rule = replace_all(clean_text(text), "\\\n", " ");
  Strings words(1);
  for (std::size_t at = 0; at < rule.size() && rule[at] != '\n'; ++at) {
    const std::string_view pair = std::string_view(rule).substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      words.back() += rule[++at];
    } else if (!is_space(rule[at])) {
      words.back() += rule[at];
    } else if (words.back().ends_with(':')) {
      words.assign(1, "");
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

}  // namespace fatbin
