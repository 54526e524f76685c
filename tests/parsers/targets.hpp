// Each parser that we wrote, as a function of arbitrary bytes. libFuzzer and the seeded tests share
// them. A target may throw Error; anything else, and any sanitizer report, is a bug.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace fatbin::testing {

struct ParserTarget {
  void (*run)(Bytes input);
  /// Valid inputs, which need no CUDA toolkit.
  std::vector<std::string> seeds;
};

const std::map<std::string, ParserTarget>& parser_targets();

/// The unpacker of templates/unpack.c.in. Empty if it fails.
std::string unpack_in_c(Bytes pack, int sm);

}  // namespace fatbin::testing
