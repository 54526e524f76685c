#include "container/search.hpp"

#include <algorithm>

#include "container/bare.hpp"
#include "container/solid.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

constexpr std::size_t shortest_container = sizeof(ContainerHeader) + sizeof(EntryHeader);
constexpr std::size_t sieve_size = 256;
constexpr std::size_t chunk_size = std::size_t{4} << 20;

/// Tests two bytes of each magic number at `sieve_size` places. With a fixed count and no branch,
/// compilers make vector code of it, which keeps up with memory.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_ADDRESS__)
__attribute__((target_clones("avx2", "default")))
#endif
bool passes_sieve(Bytes data) {
  unsigned char least = 1;
  for (std::size_t at = 0; at < sieve_size; ++at) {
    const auto distance = [&](std::size_t first, char one, char other) {
      return static_cast<unsigned char>((data[at + first] ^ one) | (data[at + 3] ^ other));
    };
    least = std::min(least, std::min(std::min(distance(1, '\xed', '\xba'), distance(1, 'A', 'S')),
                                     std::min(distance(0, '\x7f', 'F'), distance(0, '.', 'r'))));
  }
  return least == 0;
}

/// Processors do not fetch ahead across pages by themselves, which costs a third of the time.
void fetch_next_page([[maybe_unused]] Bytes rest) {
#ifdef __GNUC__
  constexpr std::size_t page = 4096;
  if (rest.size() >= page + sieve_size) {
    for (std::size_t line = 0; line < sieve_size; line += 64) {
      __builtin_prefetch(rest.data() + page + line);
    }
  }
#endif
}

/// The size that the header gives, or 0 if that does not fit.
std::uint64_t claimed_size(Bytes data) {
  if (is_solid(data)) {
    const std::uint64_t size = load<SolidHeader>(data).size;
    return size <= data.size() ? size : 0;
  }
  const std::uint64_t size = load<ContainerHeader>(data).entries_size;
  return size != 0 && size <= data.size() - sizeof(ContainerHeader) ? sizeof(ContainerHeader) + size
                                                                    : 0;
}

struct Chunk {
  std::size_t area;
  std::size_t offset;
  /// Where a container may start in the `chunk_size` bytes from `offset`.
  std::vector<std::size_t> starts = {};
};

void find_starts(Bytes area, Chunk& chunk) {
  const std::size_t end = std::min(area.size(), chunk.offset + chunk_size);
  for (std::size_t at = chunk.offset; at < end;) {
    const Bytes rest = area.substr(at);
    fetch_next_page(rest);
    if (rest.size() >= sieve_size + 8 && !passes_sieve(rest)) {
      at += sieve_size;
      continue;
    }
    for (const std::size_t stop = std::min(end, at + sieve_size); at < stop; ++at) {
      if ((area[at] == container_magic[0] || area[at] == 'F') &&
          starts_real_container(area.substr(at))) {
        chunk.starts.push_back(at);
        at += entries_line_up(area.substr(at)) ? claimed_size(area.substr(at)) - 1 : 0;
      } else if ((area[at] == '\x7f' || area[at] == '.') && may_start_bare_image(area.substr(at))) {
        chunk.starts.push_back(at);
      }
    }
  }
}

std::vector<Container> try_reading(const Blob& data) {
  try {
    return is_solid(data.bytes()) ? read_solid(data) : std::vector{read_container(data)};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

bool starts_real_container(Bytes data) {
  if (data.size() < shortest_container) {
    return false;
  }
  if (is_solid(data)) {
    return load<SolidHeader>(data).is_known();
  }
  return data.starts_with(container_magic) &&
         load<std::uint64_t>(data) == load<std::uint64_t>(to_bytes(ContainerHeader{})) &&
         load<EntryHeader>(data, sizeof(ContainerHeader)).format == EntryHeader().format;
}

bool entries_line_up(Bytes data) {
  const std::uint64_t size = is_solid(data) ? 0 : claimed_size(data);
  std::uint64_t at = sizeof(ContainerHeader);
  for (int count = 0; count < 64 && at + sizeof(EntryHeader) <= size; ++count) {
    const auto header = load<EntryHeader>(data, at);
    at += header.header_size + std::min(header.payload_size, size);
  }
  return at == size;
}

void search_containers(const Blob& file, std::span<const Bytes> areas,
                       const std::function<void(std::size_t area, Container)>& found,
                       bool bare_too) {
  std::vector<Chunk> chunks;
  std::vector<std::uint64_t> sizes;
  for (std::size_t area = 0; area < areas.size(); ++area) {
    for (std::size_t at = 0; at + shortest_container <= areas[area].size(); at += chunk_size) {
      chunks.push_back({area, at});
      // The sieve is so quick that a thread pays only for far more bytes than in other work.
      sizes.push_back(std::min(chunk_size, areas[area].size() - at) / 32);
    }
  }
  parallel_for(sizes, [&](std::size_t job) { find_starts(areas[chunks[job].area], chunks[job]); });

  // False starts that overlap would take quadratic time, so past this they are skipped whole.
  std::uint64_t patience = 16 * std::uint64_t{file.size()};
  std::uint64_t next = 0;
  for (const Chunk& chunk : chunks) {
    next = chunk.offset == 0 ? 0 : next;
    for (const std::size_t start : chunk.starts) {
      const Bytes rest = areas[chunk.area].substr(start);
      if (may_start_bare_image(rest)) {
        BareImage image = bare_too && start >= next && patience != 0
                              ? read_bare_image(file.share(rest))
                              : BareImage();
        patience -= std::min(patience, image.effort);
        if (image.container) {
          next = start + image.container->stored.size();
          found(chunk.area, std::move(*image.container));
        }
        continue;
      }
      const std::uint64_t size = claimed_size(rest);
      if (start < next || size == 0) {
        continue;
      }
      std::vector<Container> containers = try_reading(file.share(rest));
      for (Container& container : containers) {
        found(chunk.area, std::move(container));
      }
      if (containers.empty() && size <= patience && !entries_line_up(rest)) {
        patience -= size;
        continue;
      }
      next = start + size;
    }
  }
}

}  // namespace fatbin
