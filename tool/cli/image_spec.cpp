#include "cli/image_spec.hpp"

#include <algorithm>
#include <map>

#include "cli/arguments.hpp"
#include "support/error.hpp"
#include "support/words.hpp"

namespace fatbin {
namespace {

using Keywords = std::map<std::string, std::string>;

Keywords read_keywords(std::string_view value, const Strings& allowed) {
  Keywords keywords;
  std::string previous;
  for (const std::string& item : split_quoted_list(value)) {
    const std::size_t equals = item.find('=');
    const std::string key = item.substr(0, equals);
    if (equals != std::string::npos && std::ranges::count(allowed, key) != 0) {
      if (!keywords.emplace(key, item.substr(equals + 1)).second) {
        throw Error("'{}' is given twice; each image needs an option of its own", key);
      }
      previous = key;
    } else if (previous == "file") {
      keywords[previous].append(",").append(item);
    } else {
      throw Error("'{}' is not one of the keywords {}", item, join(allowed, ", "));
    }
  }
  for (const std::string& key : allowed) {
    if (keywords[key].empty()) {
      throw Error("'{}=' is missing", key);
    }
  }
  return keywords;
}

Kind choose_kind(const std::string& name, const std::map<std::string, Kind>& kinds) {
  if (const auto found = kinds.find(name); found != kinds.end()) {
    return found->second;
  }
  throw Error(
      "'{}' is not a kind of this option; --image3 takes elf, ptx and nvvm, "
      "and --image2 takes reloc and tileir",
      name);
}

Arch parse_label(std::string_view text) {
  if (const auto arch = Arch::parse(text)) {
    return *arch;
  }
  throw Error("'{}' is not an architecture here; write a bare one such as 90, 90a or 100f", text);
}

ImageSpec parse_profile(std::string_view value) {
  const Keywords keywords = read_keywords(value, {"profile", "file"});
  std::string_view profile = keywords.at("profile");
  for (const auto& [prefix, kind] : {std::pair("sm_", Kind::cubin), {"compute_", Kind::ptx}}) {
    if (consume(profile, prefix)) {
      return {kind, parse_label(profile), keywords.at("file")};
    }
  }
  throw Error("a profile is sm_N for a cubin or compute_N for PTX; use --image3 for LTO IR");
}

}  // namespace

ImageSpec ImageSpec::parse(std::string_view option, std::string_view value) {
  return about(formatted("--{}={}", option, printable(value)), [&]() -> ImageSpec {
    if (option == "image") {
      return parse_profile(value);
    }
    if (option == "image2") {
      const Keywords keywords = read_keywords(value, {"kind", "file"});
      if (keywords.at("kind") == "index") {
        throw Error("index images are not supported: no NVIDIA tool makes or describes one");
      }
      return {choose_kind(keywords.at("kind"),
                          {{"reloc", Kind::relocatable_ptx}, {"tileir", Kind::tileir}}),
              std::nullopt, keywords.at("file")};
    }
    const Keywords keywords = read_keywords(value, {"kind", "sm", "file"});
    const std::string& label = keywords.at("sm");
    return {choose_kind(keywords.at("kind"),
                        {{"elf", Kind::cubin}, {"ptx", Kind::ptx}, {"nvvm", Kind::ltoir}}),
            label == "auto" ? std::nullopt : std::optional(parse_label(label)),
            keywords.at("file")};
  });
}

}  // namespace fatbin
