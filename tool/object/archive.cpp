#include "object/archive.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "support/error.hpp"
#include "support/platform.hpp"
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

/// With the indexes, which are named `/`, `/SYM64/` and so on, and the table of long names.
std::vector<ArchiveMember> all_members(Bytes file) {
  std::vector<ArchiveMember> members;
  Bytes long_names;
  for (std::uint64_t offset = archive_magic.size(); offset < file.size();) {
    const Bytes header = slice(file, offset, member_header_size);
    if (!header.ends_with("`\n")) {
      throw Error("damaged: no archive member starts at offset {}", offset);
    }
    const bool is_table = header.starts_with('/') && !is_digit(header[1]);
    Bytes content =
        slice(file, offset + header.size(),
              is_thin_archive(file) && !is_table ? 0 : decimal_field(header.substr(48, 10)));
    done_with(content);
    const std::uint64_t start = offset;
    offset = align_up(offset + header.size() + content.size(), 2);

    std::string_view name = header.substr(0, 16);
    if (name.starts_with("//")) {
      long_names = content;
    }
    if (is_table) {
      members.push_back({std::string(name.substr(0, name.find(' '))), content, start, true});
      continue;
    }
    if (consume(name, "#1/")) {
      const Bytes stored = slice(content, 0, decimal_field(name));
      content.remove_prefix(stored.size());
      name = c_string(stored);
    } else if (consume(name, "/")) {
      const std::uint64_t position = decimal_field(name);
      slice(long_names, position, 1);
      name = long_names.substr(position, longest_member_name);
      name = name.substr(0, name.find_first_of("\n\0"sv));
    }
    members.push_back(
        {std::string(name.substr(0, name.find_last_not_of("/ ") + 1)), content, start});
  }
  return members;
}

/// The fields of an index that hold the offsets of members.
struct IndexFields {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t width = 4;
  std::uint64_t step = 4;
  bool big_endian = false;

  [[nodiscard]] std::uint64_t read(Bytes index, std::uint64_t at) const {
    std::string field(slice(index, at, width));
    if (big_endian) {
      std::ranges::reverse(field);
    }
    field.resize(8);
    return load<std::uint64_t>(field);
  }

  void write(std::string& index, std::uint64_t at, std::uint64_t value) const {
    std::string field = to_bytes(value).substr(0, width);
    if (big_endian) {
      std::ranges::reverse(field);
    }
    index.replace(at, width, field);
  }
};

/// Microsoft's archives have a second member named `/`, in their own byte order.
IndexFields fields_of(const ArchiveMember& member, bool is_first) {
  const std::uint64_t width = member.name == "/SYM64/" || contains(member.name, "DEF_64") ? 8 : 4;
  if (member.name == "/" || member.name == "/SYM64/") {
    IndexFields fields{.first = width, .width = width, .step = width, .big_endian = is_first};
    fields.count = fields.read(member.content, 0);
    return fields;
  }
  if (is_first && member.name.starts_with("__.SYMDEF")) {
    IndexFields fields{.first = 2 * width, .width = width, .step = 2 * width};
    fields.count = fields.read(member.content, 0) / fields.step;
    return fields;
  }
  return {};
}

}  // namespace

bool is_archive(Bytes file) {
  return file.starts_with(archive_magic) || file.starts_with(thin_archive_magic);
}

bool is_thin_archive(Bytes file) { return file.starts_with(thin_archive_magic); }

std::vector<std::string> read_thin_archive(Bytes file) {
  Strings names;
  for (const ArchiveMember& member : all_members(file)) {
    if (!member.is_own_table) {
      names.push_back(member.name);
    }
  }
  return names;
}

std::vector<ArchiveMember> read_archive(Bytes file) {
  if (is_thin_archive(file)) {
    throw Error("a thin archive holds only file names; name its objects instead");
  }
  std::vector<ArchiveMember> members = all_members(file);
  std::erase_if(members, [](const ArchiveMember& member) { return member.is_own_table; });
  return members;
}

Rope replace_members(const Blob& file, const std::vector<Rope>& contents) {
  const std::vector<ArchiveMember> members = all_members(file.bytes());
  std::vector<Rope> parts;
  std::map<std::uint64_t, std::uint64_t> new_offsets;
  std::uint64_t end = archive_magic.size();
  auto replacement = contents.begin();
  for (const ArchiveMember& member : members) {
    const bool stays = member.is_own_table;
    parts.push_back(stays ? Rope(file.share(member.content)) : *replacement++);
    new_offsets[member.offset] = end;
    end +=
        align_up(offset_in(file.bytes(), member.content) - member.offset + parts.back().size(), 2);
  }

  Rope archive{std::string(archive_magic)};
  for (std::size_t at = 0; at < members.size(); ++at) {
    const ArchiveMember& member = members[at];
    if (const IndexFields fields = fields_of(member, at == 0); fields.count != 0) {
      std::string index(member.content);
      for (std::uint64_t number = 0; number < fields.count; ++number) {
        const std::uint64_t field = fields.first + (number * fields.step);
        const auto found = new_offsets.find(fields.read(index, field));
        if (found == new_offsets.end()) {
          throw Error("damaged: its index names no member; run ranlib on it");
        }
        fields.write(index, field, found->second);
      }
      parts[at] = Rope(std::move(index));
    }
    // BSD's long names lie between the header and the content.
    std::string head(slice(file.bytes(), member.offset,
                           offset_in(file.bytes(), member.content) - member.offset));
    const std::uint64_t size = head.size() - member_header_size + parts[at].size();
    archive.append(head.replace(48, 10, formatted("{:<10}", size)));
    archive.append(parts[at]);
    done_with(member.content);
    archive.append(std::string(size % 2, '\n'));
  }
  return archive;
}

}  // namespace fatbin
