#include "container/solid.hpp"

#include <algorithm>
#include <map>

#include "container/columns.hpp"
#include "image/compatibility.hpp"
#include "image/cubin.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"
#include "support/limits.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

/// No image needs more than this many others to be decoded first.
constexpr std::size_t deepest_chain = 3;

int level_for(CompressMode mode) {
  switch (mode) {
    case CompressMode::size:
      return 19;
    case CompressMode::balance:
      return 9;
    case CompressMode::speed:
      return 3;
    default:
      throw Error("a solid pack is always compressed; choose speed, balance or size");
  }
}

void require_within_limits(std::uint64_t count, std::uint64_t decoded_size) {
  if (count > limits::entries_per_container || decoded_size > limits::decoded_total_size) {
    throw Error("a solid pack is limited to {} images of {} GiB in all",
                limits::entries_per_container, limits::decoded_total_size >> 30);
  }
}

/// Sorts the images of each kind by architecture and cuts them into runs. The middle image of a
/// run stands alone; each other one refers to its neighbour on the side of the middle.
std::vector<std::uint32_t> choose_bases(const std::vector<Entry>& entries) {
  std::map<Kind, std::vector<std::uint32_t>> by_kind;
  for (std::uint32_t index = 0; index < entries.size(); ++index) {
    by_kind[entries[index].kind()].push_back(index);
  }
  std::vector<std::uint32_t> bases(entries.size(), SolidRecord::no_base);
  for (auto& [kind, order] : by_kind) {
    std::ranges::sort(order, {},
                      [&](std::uint32_t index) { return std::pair(entries[index].arch(), index); });
    constexpr std::size_t longest_run = (2 * deepest_chain) + 1;
    const std::size_t runs = (order.size() + longest_run - 1) / longest_run;
    for (std::size_t run = 0; run < runs; ++run) {
      const std::size_t first = order.size() * run / runs;
      const std::size_t end = order.size() * (run + 1) / runs;
      const std::size_t middle = (first + end) / 2;
      for (std::size_t at = first; at < end; ++at) {
        if (at != middle) {
          bases[order[at]] = order[at < middle ? at + 1 : at - 1];
        }
      }
    }
  }
  return bases;
}

Blob stream_of(const Entry& entry, Bytes base) {
  Rope padded(entry.stored_payload());
  padded.append(std::string(entry.header().payload_size - padded.size(), '\0'));
  const Blob payload = padded.flatten();
  const bool has_code = entry.kind() == Kind::cubin && !entry.is_opaque();
  return about(entry.describe(), [&] {
    return split_into_columns(payload.bytes(), has_code ? cubin_code(payload.bytes()) : "", base);
  });
}

/// What an image counts towards the limit of a pack.
std::uint64_t decoded_size_of(const EntryHeader& header, const SolidRecord& record) {
  const std::uint64_t size = std::max(header.payload_size, record.stream_size);
  require_within_limits(0, size);
  return header.header_size + size;
}

class SolidReader {
 public:
  SolidReader(Blob pack, std::uint32_t count) : pack_(std::move(pack)), streams_(count) {}

  [[nodiscard]] SolidRecord record(std::uint32_t index) const {
    if (index >= streams_.size()) {
      throw Error("damaged: the solid pack refers to image {} of {}", index, streams_.size());
    }
    return load<SolidRecord>(pack_.bytes(), sizeof(SolidHeader) + (index * sizeof(SolidRecord)));
  }

  Entry entry(std::uint32_t index) {
    std::size_t depth = 0;
    for (auto base = record(index).base; base != SolidRecord::no_base; base = record(base).base) {
      if (++depth > deepest_chain) {
        throw Error("damaged: images of the solid pack refer to others more than {} deep",
                    deepest_chain);
      }
    }
    const SolidRecord location = record(index);
    const auto header = load<EntryHeader>(pack_.bytes(), location.offset);
    SharedStorage storage{SharedStorage::Form::solid, Codec::zstd, location.frame_size, nullptr};
    storage.payload = [stream = stream(index), size = header.payload_size] {
      return join_columns(stream().bytes(), size);
    };
    return {header, pack_.slice(location.offset, header.header_size), std::move(storage)};
  }

 private:
  std::function<Blob()> stream(std::uint32_t index) {
    if (!streams_[index]) {
      const SolidRecord location = record(index);
      const auto header = load<EntryHeader>(pack_.bytes(), location.offset);
      const Blob frame = pack_.slice(location.offset + header.header_size, location.frame_size);
      const auto base = location.base == SolidRecord::no_base ? nullptr : stream(location.base);
      streams_[index] = lazily([frame, base, size = location.stream_size] {
        return decompress(frame.bytes(), Codec::zstd, size, (base ? base() : Blob()).bytes());
      });
    }
    return streams_[index];
  }

  Blob pack_;
  std::vector<std::function<Blob()>> streams_;
};

}  // namespace

bool is_solid(Bytes data) { return data.starts_with("FATSOLID"); }

std::uint64_t solid_checksum(Bytes pack) {
  std::uint64_t sum = 0;
  for (std::size_t offset = 0; offset < pack.size(); offset += 8) {
    if (offset != offsetof(SolidHeader, checksum)) {
      sum = (sum ^ load<std::uint64_t>(pack, offset)) * 0x9e3779b97f4a7c15;
      sum ^= sum >> 32;
    }
  }
  return sum;
}

Container read_solid(const Blob& data) {
  const auto header = load<SolidHeader>(data.bytes());
  if (header.version != SolidHeader().version) {
    throw Error("solid pack version {} is unknown to this release of fatbin; update it",
                header.version);
  }
  Container container{.entries = {}, .stored = data.slice(0, header.size), .solid = true};
  if (header.size < sizeof header || solid_checksum(container.stored.bytes()) != header.checksum) {
    throw Error("damaged: the solid pack's checksum is wrong");
  }
  require_within_limits(header.count, 0);
  SolidReader reader(container.stored, header.count);
  std::uint64_t decoded_size = 0;
  for (std::uint32_t index = 0; index < header.count; ++index) {
    const EntryHeader& fields = container.entries.emplace_back(reader.entry(index)).header();
    decoded_size += decoded_size_of(fields, reader.record(index));
    require_within_limits(header.count, decoded_size);
  }
  return container;
}

Rope write_solid(std::vector<Entry> entries, CompressMode mode) {
  const int level = level_for(mode);
  // The headers tell enough to refuse most of what is too large, before any work is spent on it.
  std::uint64_t least_size = 0;
  for (const Entry& entry : entries) {
    const std::uint64_t size = entry.is_opaque() ? entry.header().payload_size : entry.size();
    require_within_limits(0, size);
    least_size += entry.header().header_size + size;
    require_within_limits(entries.size(), least_size);
  }
  transform_entries(entries, [](const Entry& entry) {
    return entry.is_opaque() ? entry : entry.recompressed({});
  });
  const std::vector<std::uint32_t> bases = choose_bases(entries);
  std::vector<std::function<Blob()>> streams(entries.size());
  const auto base_of = [&](std::size_t index) {
    return bases[index] == SolidRecord::no_base ? Blob() : streams[bases[index]]();
  };
  std::vector<std::uint64_t> sizes;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    streams[index] =
        lazily([&, index] { return stream_of(entries[index], base_of(index).bytes()); });
    sizes.push_back(entries[index].size());
  }
  std::vector<Blob> frames(entries.size());
  parallel_for(sizes, [&](std::size_t index) {
    frames[index] = compress_with_prefix(streams[index]().bytes(), base_of(index).bytes(), level);
  });

  std::uint64_t decoded_size = 0;
  std::string records;
  std::string body;
  const std::uint64_t body_start = sizeof(SolidHeader) + (entries.size() * sizeof(SolidRecord));
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const GpuRange gpus = gpus_for(entries[index].kind(), entries[index].arch());
    const SolidRecord record{.offset = body_start + body.size(),
                             .frame_size = static_cast<std::uint32_t>(frames[index].size()),
                             .base = bases[index],
                             .first_sm = gpus.first,
                             .last_sm = gpus.last,
                             .stream_size = streams[index]().size()};
    decoded_size += decoded_size_of(entries[index].header(), record);
    require_within_limits(entries.size(), decoded_size);
    records += to_bytes(record);
    body.append(entries[index].head()).append(frames[index].bytes());
  }
  pad(body, 8);
  SolidHeader header{.count = static_cast<std::uint32_t>(entries.size()),
                     .size = body_start + body.size()};
  std::string pack = to_bytes(header) + records + body;
  header.checksum = solid_checksum(pack);
  return Rope(std::move(pack.replace(0, sizeof header, to_bytes(header))));
}

}  // namespace fatbin
