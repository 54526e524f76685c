#include "shrink/strip.hpp"

#include <atomic>

#include "image/debug_data.hpp"
#include "shrink/choice.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

/// No field records the level of zstd, so its result must tell.
Compression compression_like(const Entry& entry) {
  if (entry.shared() || entry.codec() != Codec::zstd) {
    const bool is_plain = !entry.shared() && entry.codec() == Codec::none;
    return is_plain ? Compression() : compression_for(CompressMode::speed);
  }
  const Compression usual = compression_for(CompressMode::balance);
  const bool is_tighter = entry.stored_size() * 100 < entry.recompressed(usual).stored_size() * 98;
  return is_tighter ? compression_for(CompressMode::size) : usual;
}

bool strip_all(std::vector<Entry>& entries, Strip what) {
  std::atomic<bool> has_changed = false;
  transform_entries(entries, [&](const Entry& entry) {
    const std::optional<Entry> bare = stripped(entry, what);
    has_changed = has_changed || bare;
    return bare ? bare->recompressed(compression_like(entry)) : entry;
  });
  return has_changed;
}

}  // namespace

std::optional<Entry> stripped(const Entry& entry, Strip what) {
  if (entry.is_opaque() || (entry.kind() != Kind::cubin && !is_ptx(entry.kind()))) {
    return std::nullopt;
  }
  const Blob image = entry.image();
  if (what == Strip::lineinfo && is_built_for_debugger(image.bytes())) {
    throw Error("it was built with -G, and its debug data needs the line tables; strip debug");
  }
  const bool is_text = is_ptx(entry.kind());
  std::string content =
      is_text ? ptx_without_debug_data(image.bytes()) : cubin_without_debug_data(image.bytes());
  if (content == image.bytes()) {
    return std::nullopt;
  }
  std::optional<std::string> options(entry.options());
  if (is_text) {
    options = options_without_debug_data(options.value_or(""));
    content += '\0';
  }
  EntryHeader header = entry.header();
  header.flags &= ~(flag::debug | flag::lz4 | flag::zstd);
  header.compressed_size = 0;
  header.decoded_size = 0;
  return Entry(header, entry.identifier(), options, Blob(std::move(content)));
}

void plan_stripping(const std::vector<Container>& containers, Strip what, Plan& plan) {
  parallel_for(sizes_of(containers), [&](std::size_t index) {
    if (!can_be_pruned(containers[index])) {
      return;
    }
    about(formatted("container {}", index), [&] {
      Choice& choice = plan.choices[index];
      const bool are_same = choice.entries.size() == choice.entries_for_driver.size();
      choice.has_new_images = strip_all(choice.entries, what);
      if (are_same) {
        choice.entries_for_driver = choice.entries;
      } else {
        strip_all(choice.entries_for_driver, what);
      }
    });
  });
}

}  // namespace fatbin
