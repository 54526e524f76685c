#include "object/archive.hpp"

#include <charconv>

#include "support/error.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view archive_magic = "!<arch>\n";
constexpr std::string_view thin_archive_magic = "!<thin>\n";
constexpr std::size_t member_header_size = 60;
constexpr std::size_t longest_member_name = 1024;

std::uint64_t decimal_field(std::string_view field) {
  std::uint64_t value = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), value).ec != std::errc()) {
    throw Error("damaged: '{}' in an archive header is not a number", printable(field));
  }
  return value;
}

}  // namespace

bool is_archive(Bytes file) {
  return file.starts_with(archive_magic) || file.starts_with(thin_archive_magic);
}

std::vector<ArchiveMember> read_archive(Bytes file) {
  if (file.starts_with(thin_archive_magic)) {
    throw Error("a thin archive holds only file names; name its objects instead");
  }
  std::vector<ArchiveMember> members;
  Bytes long_names;
  for (std::uint64_t offset = archive_magic.size(); offset < file.size();) {
    const Bytes header = slice(file, offset, member_header_size);
    if (!header.ends_with("`\n")) {
      throw Error("damaged: no archive member starts at offset {}", offset);
    }
    Bytes content = slice(file, offset + header.size(), decimal_field(header.substr(48, 10)));
    offset = align_up(offset + header.size() + content.size(), 2);

    std::string_view name = header.substr(0, 16);
    if (name.starts_with("//")) {
      long_names = content;
      continue;
    }
    if (consume(name, "#1/")) {
      const Bytes stored = slice(content, 0, decimal_field(name));
      content.remove_prefix(stored.size());
      name = c_string(stored);
    } else if (consume(name, "/")) {
      if (!is_digit(name.front())) {
        continue;
      }
      const std::uint64_t position = decimal_field(name);
      slice(long_names, position, 1);
      name = long_names.substr(position, longest_member_name);
      name = name.substr(0, name.find_first_of("\n\0"sv));
    }
    members.push_back({std::string(name.substr(0, name.find_last_not_of("/ ") + 1)), content});
  }
  return members;
}

}  // namespace fatbin
