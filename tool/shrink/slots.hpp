// The containers of one section, what refers to them, and where they go.
#pragma once

#include <map>
#include <vector>

#include "shrink/choice.hpp"

namespace fatbin {

/// `__fatBinC_Wrapper_t`, through which CUDA's runtime gets a container.
namespace wrapper {
inline constexpr std::uint32_t magic = 0x466243b1;
inline constexpr std::uint64_t pointer_offset = 8;
/// The version of one that holds the result of a device link.
inline constexpr std::uint32_t linked = 2;

/// The version of the wrapper whose pointer is at `offset` of `data`, or 0 if that is no wrapper.
std::uint32_t version_at(Bytes data, std::uint64_t offset);
}  // namespace wrapper

/// A container and the zeros after it. Offsets count from the start of the section.
struct Slot {
  const Container* container;
  std::uint64_t offset;
  std::uint64_t room;

  std::uint32_t wrapper_version = 0;
  /// A pointer that is in no wrapper leads to its start. The program may keep its size as well.
  bool has_pointer = false;
  /// A pointer leads into it, as to a bare image that embed_fatbin has wrapped.
  bool has_inner_pointer = false;
  /// Something refers to it that cannot be corrected.
  bool pinned = false;

  Rope content = {};
  std::uint64_t new_offset = 0;

  /// Only a container that is known to be read from its start can change.
  [[nodiscard]] bool can_change() const {
    return (wrapper_version != 0 || has_pointer) && !has_inner_pointer && !container->solid;
  }
  [[nodiscard]] bool keeps_room() const { return pinned || has_pointer || !can_change(); }
};

class SlotSection {
 public:
  /// Takes those of `containers` that lie in `content`, unless they are among other data.
  SlotSection(Blob content, const std::vector<Container>& containers);

  [[nodiscard]] const Blob& old_content() const { return content_; }
  [[nodiscard]] std::vector<Slot>& slots() { return slots_; }
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }

  /// Notes a pointer that will be corrected. `wrapper_version` is 0 if it is in no wrapper.
  void add_pointer(std::uint64_t target, std::uint32_t wrapper_version);
  void pin(std::uint64_t target);
  void pin_all();
  [[nodiscard]] bool is_start(std::uint64_t target) const;
  /// fill_slots() calls it, when all references are noted.
  void pin_unexplained();

  /// Moves the containers together, in their order, and gives the new content of the section.
  Rope arrange();
  [[nodiscard]] std::uint64_t new_offset(std::uint64_t old_offset) const;

 private:
  /// The number of slots that start at or before `offset`.
  [[nodiscard]] std::size_t count_up_to(std::uint64_t offset) const;

  Blob content_;
  std::vector<Slot> slots_;
  std::uint64_t new_size_ = 0;
};

/// By the index of the section.
using SlotSections = std::map<std::uint64_t, SlotSection>;

/// Adds a section. Each costs a pass over all containers, so too many are an error.
void add_section(SlotSections& sections, std::uint64_t index, Blob content,
                 const std::vector<Container>& containers);

/// Gives each slot its new content, and returns the bytes of those that cannot change.
std::uint64_t fill_slots(SlotSections& sections, const ShrinkOptions& options);

Rope padded_to(Rope content, std::uint64_t size);

}  // namespace fatbin
