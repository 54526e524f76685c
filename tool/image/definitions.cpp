#include "image/definitions.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/limits.hpp"

namespace fatbin {

void CallFollower::follow(const Definition& start, KernelFacts& kernel) {
  kernel.body = start.body;
  kernel.code = start.hash;
  std::unordered_set<const Definition*> seen;
  for (std::vector<const Definition*> open = start.callees; !open.empty();) {
    const Definition* function = open.back();
    open.pop_back();
    if (++calls_ > limits::calls_per_image) {
      throw Error("more than {} calls to follow are over the limit", limits::calls_per_image);
    }
    if (seen.insert(function).second) {
      kernel.code += function->hash;
      kernel.body = std::max(kernel.body, function->body);
      open.insert(open.end(), function->callees.begin(), function->callees.end());
    }
  }
  reached_.merge(seen);
}

void CallFollower::add_if_unreached(std::string_view name, const Definition& one,
                                    ImageFacts& facts) const {
  // Literal strings are numbered, and those of assertions hold the source's folder.
  const bool is_string = name.starts_with("$str") || name.starts_with("__unnamed_");
  if (one.hash != 0 && !is_string && !reached_.contains(&one)) {
    facts.others[name] = one.hash;
  }
}

}  // namespace fatbin
