// The functions and variables of an image, as far as they decide whether its code has changed.
#pragma once

#include <unordered_set>
#include <vector>

#include "image/facts.hpp"

namespace fatbin {

struct Definition {
  /// Of its own instructions or initial value, with the lasting names of what it refers to. It is 0
  /// if there is neither.
  std::uint64_t hash = 0;
  Body body = Body::unknown;
  std::vector<const Definition*> callees = {};
};

class CallFollower {
 public:
  /// Fills in `code` and `body` from all that the kernel calls by name.
  void follow(const Definition& start, KernelFacts& kernel);
  /// Once all kernels are followed, this adds a definition that none has reached to `facts.others`.
  void add_if_unreached(std::string_view name, const Definition& one, ImageFacts& facts) const;

 private:
  std::unordered_set<const Definition*> reached_;
  std::uint64_t calls_ = 0;
};

}  // namespace fatbin
