#pragma once

#include "package/zip.hpp"
#include "support/temporary.hpp"

namespace fatbin {

/// Is it a kind of file that can hold containers? Its first few kilobytes tell.
bool may_hold_containers(Bytes start);
/// Or is it a bare cubin or PTX?
bool may_hold_images(Bytes start);
using FileFilter = bool (*)(Bytes start);
bool has_wheel_name(const std::string& path);
bool is_wheel(const std::string& path, Bytes content);

class Wheel {
 public:
  explicit Wheel(const Blob& file);

  [[nodiscard]] const std::vector<ZipMember>& members() const { return zip_.members(); }
  /// Checks every member, in parallel. `use` gets the content of those that are wanted,
  /// and nothing for the others.
  void for_each_member(FileFilter is_wanted,
                       const std::function<void(std::size_t index, const Blob&)>& use) const;
  /// A name for a file of the caller's own, which goes with this object.
  [[nodiscard]] std::string scratch(std::size_t index, std::string_view suffix) const;

  /// May be called from `use`, for that member.
  void replace(std::size_t index, Bytes content);
  /// Adds a member with the mode and time of the member `model`, or replaces one of that name.
  void add(const std::string& name, std::size_t model, Bytes content);
  /// The wheel with those replacements and their lines in RECORD. It has been read back.
  Blob finish();

 private:
  ZipFile zip_;
  TemporaryPath folder_;
  std::vector<ZipMember> added_;
  std::vector<Blob> new_versions_;
  /// For each replaced member, its hash and size as RECORD has them.
  std::vector<std::string> record_fields_;
};

}  // namespace fatbin
