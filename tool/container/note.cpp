#include "container/note.hpp"

#include <algorithm>

#include "image/gpus.hpp"

namespace fatbin {

Entry make_note(std::span<const std::uint32_t> spared_gpus, std::uint32_t sm) {
  std::string payload;
  for (const std::uint32_t gpu : spared_gpus) {
    payload += to_bytes(static_cast<std::uint16_t>(current_number(gpu)));
  }
  payload.resize(align_up(payload.size() + 1, 8));
  return {{.kind = Kind::note, .sm = sm, .flags = flag::is_64_bit}, "", {}, Blob(payload)};
}

std::optional<bool> note_spares(const Container& container, std::uint32_t sm) {
  const auto note = std::ranges::find(container.entries, Kind::note, &Entry::kind);
  if (note == container.entries.end()) {
    return std::nullopt;
  }
  const Blob payload = note->stored_payload();
  for (std::uint64_t at = 0; at + 2 <= payload.size(); at += 2) {
    if (load<std::uint16_t>(payload.bytes(), at) == current_number(sm)) {
      return true;
    }
  }
  return false;
}

}  // namespace fatbin
