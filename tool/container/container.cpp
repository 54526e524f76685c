#include "container/container.hpp"

#include <algorithm>

#include "container/group.hpp"
#include "image/cubin.hpp"
#include "support/error.hpp"
#include "support/limits.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

void require_entry_count(std::size_t count) {
  if (count > limits::entries_per_container) {
    throw Error("more than {} images in one fatbin is over the limit",
                limits::entries_per_container);
  }
}

}  // namespace

bool is_relocatable(const Entry& entry) {
  if (entry.kind() == Kind::cubin) {
    return !entry.is_opaque() && CubinHeader::read(entry.decode().bytes()).relocatable;
  }
  return needs_link(entry.kind()) ||
         (entry.kind() == Kind::ptx && contains(entry.options().value_or(""), "--compile-only"));
}

bool is_relocatable(const Container& container) {
  return !container.entries.empty() && container.entries.front().kind() != Kind::note &&
         std::ranges::all_of(container.entries, [](const Entry& entry) {
           return entry.kind() == Kind::note || is_relocatable(entry);
         });
}

std::vector<std::uint64_t> sizes_of(std::span<const Container> containers) {
  std::vector<std::uint64_t> sizes;
  for (const Container& container : containers) {
    sizes.push_back(container.solid ? 0 : container.stored.size());
    for (const Entry& entry : container.entries) {
      sizes.back() += container.solid ? entry.size() : 0;
    }
  }
  return sizes;
}

Container read_container(const Blob& data) {
  const auto header = load<ContainerHeader>(data.bytes());
  if (header.version != 1 || header.header_size != sizeof header) {
    throw Error("fatbin format {} with a header of {} bytes is unknown, or the file is damaged",
                header.version, header.header_size);
  }
  slice(data.bytes(), sizeof header, header.entries_size);
  Container container{.entries = {}, .stored = data.slice(0, sizeof header + header.entries_size)};

  const Blob& stored = container.stored;
  for (std::uint64_t offset = sizeof header; offset < stored.size();) {
    const auto fields = load<EntryHeader>(stored.bytes(), offset);
    Entry entry(fields, stored.slice(offset, fields.header_size),
                stored.slice(offset + fields.header_size, fields.payload_size));
    offset += fields.header_size + fields.payload_size;
    if (entry.kind() == Kind::group) {
      for (Entry& member : read_group(entry)) {
        container.entries.push_back(std::move(member));
      }
    } else {
      container.entries.push_back(std::move(entry));
    }
    require_entry_count(container.entries.size());
  }
  return container;
}

Rope write_container(std::span<const Entry> entries) {
  require_entry_count(entries.size());
  Rope body;
  for (const Entry& entry : entries) {
    entry.append_to(body);
  }
  Rope container(to_bytes(ContainerHeader{.entries_size = body.size()}));
  container.append(body);
  return container;
}

void transform_entries(std::vector<Entry>& entries,
                       const std::function<Entry(const Entry&)>& change) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(entries.size());
  for (const Entry& entry : entries) {
    sizes.push_back(entry.size());
  }
  parallel_for(sizes, [&](std::size_t index) {
    entries[index] = about(entries[index].describe(), [&] { return change(entries[index]); });
  });
}

}  // namespace fatbin
