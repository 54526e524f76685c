// Pruning can remove the images that showed whether a GPU needs a container. A note then keeps the
// answer. Its payload lists the GPUs that can do without the container, in 16 bits each.
#pragma once

#include <optional>

#include "container/container.hpp"

namespace fatbin {

/// NVIDIA's tools want a real architecture in every entry, so the note is labelled `sm`.
Entry make_note(std::span<const std::uint32_t> spared_gpus, std::uint32_t sm);
/// Nothing if the container has no note.
std::optional<bool> note_spares(const Container& container, std::uint32_t sm);

}  // namespace fatbin
