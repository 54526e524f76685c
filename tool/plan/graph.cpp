#include "plan/graph.hpp"

#include <set>

#include "plan/expressions.hpp"
#include "support/format.hpp"
#include "toolkit/host.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

using Use = Link::Use;

Strings words_in(const std::string& text) {
  return find_all(text, "[A-Za-z0-9_.+-]+(?:::[A-Za-z0-9_.+-]+)*");
}

/// The links that a generator expression stands for.
std::vector<Link> expand(const Link& link, bool follows_private_links) {
  std::string item = link.name;
  // What is only for the link must not hide its neighbours in a larger expression.
  if (!item.starts_with("$<LINK_")) {
    item = substitute(item, "\\$<LINK_ONLY:[^<>]*>", "");
    item = substitute(item, "\\$<LINK_LIBRARY:[^<>,]*,([^<>,]*)>", "$1");
  }
  std::vector<Link> links;
  const std::size_t colon = item.find(':');
  const std::string wrapper = item.starts_with("$<") ? item.substr(2, colon - 2) : "";
  if (item.find_first_of("<>", 2) == item.size() - 1 &&
      is_one_of(wrapper,
                "BUILD_INTERFACE BUILD_LOCAL_INTERFACE COMPILE_ONLY LINK_LIBRARY LINK_GROUP "
                "LINK_ONLY")) {
    const bool is_private = wrapper == "LINK_ONLY";
    const Strings names = split(item.substr(colon + 1), ",;>");
    const std::size_t features = is_one_of(wrapper, "LINK_LIBRARY LINK_GROUP") ? 1 : 0;
    for (std::size_t at = features; at < names.size() && (!is_private || follows_private_links);
         ++at) {
      const Use use = is_private ? Use::link : wrapper == "COMPILE_ONLY" ? Use::compile : link.use;
      links.push_back({names[at], nullptr, use, link.condition});
    }
  } else if (find_first(
                 item, "\\$<(?:LINK_|HOST_LINK|DEVICE_LINK|COMPILE_ONLY|INSTALL_INTERFACE:[^>]*>$)")
                 .empty()) {
    // Any word may be a target that the expression names.
    for (const std::string& word : words_in(item)) {
      const std::string own = formatted("$<IN_LIST:{},{}>", word, item);
      links.push_back(
          {word, nullptr, link.use,
           link.condition.empty() ? own : formatted("$<AND:{},{}>", link.condition, own)});
    }
  }
  return links;
}

bool is_device_runtime(const std::string& item) {
  return item == "CUDA::cudadevrt" || item.ends_with("/libcudadevrt.a") ||
         item.ends_with("/cudadevrt.lib");
}

}  // namespace

bool is_fatbin(const Record* target) {
  return target != nullptr && target->has("FATBIN_RELOCATABLE");
}

bool is_device_library(const Record* target) {
  return target != nullptr && target->is_on("FATBIN_RELOCATABLE");
}

std::string file_of_fatbin(const Record& target) {
  if (target.has("FATBIN_FILE") || !target.has("HEADER_SET_fatbin")) {
    return target["FATBIN_FILE"];
  }
  // A multi-config export names the same installed file once per configuration.
  const std::string first = target.list("HEADER_SET_fatbin").front();
  return substitute(first, "\\$<\\$<CONFIG:[^>]*>:([^>]*)>?", "$1");
}

bool Link::leads_to_fatbin() const {
  return use == Use::all ? is_fatbin(target) : use == Use::link && is_device_library(target);
}

bool Link::leads_to_archive() const {
  if (use == Use::compile || is_fatbin(target)) {
    return false;
  }
  if (target == nullptr) {
    return is_absolute(name) && is_one_of(extension_of(name), ".a .lib .o .obj") &&
           !is_device_runtime(name);
  }
  if (target->is_on("IMPORTED")) {
    return !name.starts_with("CUDA::") && is_one_of(extension_of((*target)["LOCATION"]), ".a .lib");
  }
  return target->is_on("CUDA_SEPARABLE_COMPILATION") &&
         is_one_of((*target)["TYPE"], "STATIC_LIBRARY OBJECT_LIBRARY");
}

bool Link::leads_to_device_runtime() const {
  return use != Use::compile &&
         (target != nullptr ? target->is_on("FATBIN_DEVICE_RUNTIME") : is_device_runtime(name));
}

const Record* Graph::find(const std::string& name) const {
  const Record* target = of_folder_->find("target", name);
  if (target == nullptr || !target->is_on("IMPORTED") || target->is_on("IMPORTED_GLOBAL")) {
    target = latest_->find("target", name);
  }
  return target;
}

std::vector<Link> Graph::walk(const std::string& root, const std::string& for_compiling,
                              bool behind_fatbins) const {
  std::vector<Link> found;
  std::set<std::tuple<std::string, Use, std::string>> seen;
  std::vector<Link> pending = {{for_compiling, nullptr, Use::compile}, {root}};
  while (!pending.empty()) {
    Link link = std::move(pending.back());
    pending.pop_back();
    link.target = find(link.name);
    link.name = link.target != nullptr ? (*link.target)["NAME"] : link.name;
    if (link.name.empty() || link.name.starts_with("::@") ||
        seen.contains({link.name, Use::all, ""}) ||
        !seen.emplace(link.name, link.use, link.condition).second) {
      continue;
    }
    found.push_back(link);
    if (link.target == nullptr ||
        (is_fatbin(link.target) && link.name != root && !behind_fatbins)) {
      continue;
    }
    // Device code may call that of its private libraries.
    const bool follows_private_links =
        link.use != Use::compile && (is_fatbin(link.target) || link.leads_to_archive());
    std::vector<Link> next;
    for (std::string& item : whole_items((*link.target)["INTERFACE_LINK_LIBRARIES"])) {
      next.push_back({std::move(item), nullptr, link.use, link.condition});
      if (next.back().name.starts_with("$<")) {
        const std::vector<Link> links = expand(next.back(), follows_private_links);
        next.pop_back();
        next.insert(next.end(), links.begin(), links.end());
      }
    }
    pending.insert(pending.end(), next.rbegin(), next.rend());
  }
  return found;
}

bool Graph::reaches(const std::string& start, const std::string& goal) const {
  std::set<std::pair<std::string, bool>> seen;
  for (std::vector pending = {std::pair(start, false)}; !pending.empty();) {
    const auto [name, is_linked] = pending.back();
    pending.pop_back();
    const Record* target = find(name);
    if (name == goal || (target != nullptr && (*target)["NAME"] == goal)) {
      return true;
    }
    if (!seen.emplace(name, is_linked).second) {
      continue;
    }
    Strings built = memory_->list("edges " + name);
    extend(built, memory_->list("embeds " + name));
    if (target != nullptr) {
      extend(built, target->list("MANUALLY_ADDED_DEPENDENCIES"));
      const std::string& passed_on = (*target)[is_linked ? "INTERFACE_LINK_LIBRARIES" : ""];
      for (const std::string& word : words_in((*target)["LINK_LIBRARIES"] + ';' + passed_on)) {
        pending.emplace_back(word, true);
      }
    }
    for (const std::string& dependency : built) {
      pending.emplace_back(dependency, false);
    }
  }
  return false;
}

Strings Graph::header_makers(const Record& target) const {
  Strings makers = target.list("MANUALLY_ADDED_DEPENDENCIES");
  // A dependency of our own says nothing about generated headers.
  const Strings own = makers.empty() ? Strings() : memory_->list("edges " + target["NAME"]);
  std::erase_if(makers, [&](const std::string& maker) {
    return has(own, maker) || maker.starts_with("fatbin.decoder");
  });
  extend(makers, target.is_on("GENERATES_HEADERS") ? Strings{target["NAME"]} : Strings());
  return makers;
}

}  // namespace fatbin::plan
