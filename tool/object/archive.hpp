#pragma once

#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace fatbin {

struct ArchiveMember {
  std::string name;
  Bytes content;
};

bool is_archive(Bytes file);
/// The members of a GNU, BSD or Microsoft archive, without its indexes.
std::vector<ArchiveMember> read_archive(Bytes file);

}  // namespace fatbin
