#include "container/group.hpp"

#include <algorithm>
#include <map>

#include "support/error.hpp"
#include "support/lazy.hpp"
#include "support/limits.hpp"

namespace fatbin {
namespace {

struct GroupTable {
  std::uint32_t count;
  std::uint32_t size;
};

/// No field gives it, so it follows from where the identifier and the options end.
std::uint64_t member_head_size(const EntryHeader& header, Bytes head) {
  std::uint64_t end = sizeof header;
  if (header.identifier_offset != 0) {
    end = std::max(end, std::uint64_t{header.identifier_offset} + header.identifier_size + 1);
  }
  if (header.options_offset != 0) {
    const auto options = load<OptionsDescriptor>(head, header.options_offset);
    end = std::max(end, std::uint64_t{options.offset} + options.size + 1);
  }
  return align_up(end, 8);
}

Entry make_group(const std::vector<Entry>& members, std::uint64_t flags) {
  std::string heads;
  Rope stream;
  for (const Entry& member : members) {
    if (stream.size() > limits::decoded_image_size) {
      throw Error("these images are too large together for --concat");
    }
    EntryHeader header = member.header();
    header.header_size = static_cast<std::uint32_t>(stream.size());
    heads += to_bytes(header) + member.head().substr(sizeof header);
    stream.append(member.stored_payload());
    stream.pad(8);
  }
  const EntryHeader header{.kind = Kind::group,
                           .payload_size = stream.size(),
                           .options_offset = sizeof(EntryHeader),
                           .version_minor = 1,
                           .flags = flags};
  const GroupTable table{static_cast<std::uint32_t>(members.size()),
                         static_cast<std::uint32_t>(sizeof(GroupTable) + heads.size())};
  return {header, Blob(to_bytes(header) + to_bytes(table) + heads), stream.flatten()};
}

}  // namespace

std::vector<Entry> read_group(const Entry& group) {
  const Blob heads(group.head());
  const auto stream = lazily([group] { return group.decode(); });
  const auto table = load<GroupTable>(heads.bytes(), group.header().options_offset);

  std::vector<Entry> members;
  std::uint64_t offset = group.header().options_offset + sizeof table;
  std::uint64_t stream_offset = 0;
  for (std::uint32_t index = 0; index < table.count; ++index) {
    const auto header = load<EntryHeader>(heads.bytes(), offset);
    const Blob head = heads.slice(offset, member_head_size(header, heads.bytes().substr(offset)));
    offset += head.size();
    if (header.header_size < stream_offset || header.header_size > group.size() ||
        header.payload_size > group.size() - header.header_size) {
      throw Error("damaged: the images of a concatenated entry overlap or lie outside it");
    }
    stream_offset = header.header_size + header.payload_size;
    const std::uint64_t share =
        group.stored_size() * header.payload_size / std::max<std::uint64_t>(group.size(), 1);
    members.emplace_back(
        header, head,
        SharedStorage{SharedStorage::Form::group, group.codec(), share, [stream, header] {
                        return stream().slice(header.header_size, header.payload_size);
                      }});
  }
  return members;
}

std::vector<Entry> form_groups(const std::vector<Entry>& entries, std::uint64_t flags,
                               std::size_t fewest_members) {
  const auto key_of = [](const Entry& entry) {
    return std::pair(entry.kind(), entry.header().flags & flag::exports_compatibility);
  };
  std::map<std::pair<Kind, std::uint64_t>, std::vector<Entry>> groups;
  for (const Entry& entry : entries) {
    if (entry.kind() == Kind::ptx || entry.kind() == Kind::cubin) {
      groups[key_of(entry)].push_back(entry);
    }
  }
  std::erase_if(groups, [&](const auto& group) { return group.second.size() < fewest_members; });

  std::vector<Entry> result;
  std::ranges::copy_if(entries, std::back_inserter(result),
                       [&](const Entry& entry) { return !groups.contains(key_of(entry)); });
  for (const auto& [key, members] : groups) {
    result.push_back(make_group(members, flags));
  }
  return result;
}

}  // namespace fatbin
