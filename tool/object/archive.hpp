#pragma once

#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace fatbin {

struct ArchiveMember {
  std::string name;
  Bytes content;
  /// Of its header, in the archive.
  std::uint64_t offset;
  /// An index, or the table of long names.
  bool is_own_table = false;
};

bool is_archive(Bytes file);
bool is_thin_archive(Bytes file);
/// The paths of its members, as seen from its folder.
std::vector<std::string> read_thin_archive(Bytes file);
/// The members of a GNU, BSD or Microsoft archive, without its indexes.
std::vector<ArchiveMember> read_archive(Bytes file);
/// The archive with other contents for those members. Its indexes and all else are kept.
Rope replace_members(const Blob& file, const std::vector<Rope>& contents);

}  // namespace fatbin
