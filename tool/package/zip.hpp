// Zip files, through libzip. A member's name is never used as a path.
#pragma once

#include <ctime>
#include <functional>
#include <memory>
#include <vector>

#include "support/bytes.hpp"

namespace fatbin {

inline bool is_zip(Bytes file) { return file.starts_with("PK\3\4"); }

struct ZipMember {
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
  std::uint64_t index = 0;
  bool is_deflated = true;
  /// The system that made it, and its mode there.
  std::uint8_t system = 0;
  std::uint32_t attributes = 0;
  std::time_t time = 0;
};

/// Its functions may be called from several threads.
class ZipFile {
 public:
  /// Refuses an archive that is damaged, encrypted or over the limits, or that has a name twice.
  explicit ZipFile(Blob file);

  [[nodiscard]] const std::vector<ZipMember>& members() const { return members_; }
  /// Gives the content piece by piece, and throws at the end if it is not what the archive says.
  void inflate(const ZipMember& member, const std::function<void(Bytes)>& take) const;

  /// Writes an archive with one member, which is like `member` but for its name and content.
  static void write_new_version(const ZipMember& member, Bytes content, const std::string& path);
  /// Copies each member as it is stored, from the archive in `new_versions` if that is not empty.
  /// The members `added` follow, and have the further archives in `new_versions`.
  void write_copy(const std::vector<ZipMember>& added, const std::vector<Blob>& new_versions,
                  const std::string& path) const;

 private:
  /// libzip's handles serve one thread at a time, and opening one reads the whole directory.
  struct Readers;

  Blob file_;
  std::shared_ptr<Readers> readers_;
  std::vector<ZipMember> members_;
};

/// In URL-safe base 64 without padding, as a wheel's RECORD has it.
std::string sha256_for_record(Bytes content);

}  // namespace fatbin
