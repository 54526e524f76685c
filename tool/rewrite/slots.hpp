// The containers of one section, what refers to them, and where they go.
#pragma once

#include <map>
#include <vector>

#include "container/wrappers.hpp"
#include "rewrite/storing.hpp"

namespace fatbin {

/// A container or a pack, and the zeros after it. Offsets count from the start of the section.
struct Slot {
  const Container* container;
  std::uint64_t offset;
  std::uint64_t room;
  /// Those of a pack, of which `container` is the first.
  std::span<const Container> modules = {};

  std::uint32_t wrapper_version = 0;
  /// A pointer that is in no wrapper leads to its start. The program may keep its size as well.
  bool has_pointer = false;
  /// A pointer leads into it, as to a bare image that embed_fatbin has wrapped.
  bool has_inner_pointer = false;
  /// Something refers to it that cannot be corrected.
  bool pinned = false;
  /// It is a pack that only the loader of `--solid` reads.
  bool is_runtime_pack = false;
  bool may_be_packed = false;
  bool may_grow = false;

  /// Its number in the section's new pack.
  std::optional<std::uint32_t> module = {};
  Rope content = {};
  /// It has left the section, and `new_offset` counts from the start of its new one.
  bool has_left = false;
  std::uint64_t new_offset = 0;

  /// Only a container that is known to be read from its start can change.
  [[nodiscard]] bool can_change() const {
    if (!modules.empty()) {
      return is_runtime_pack || (!has_inner_pointer && can_rewrite_pack(*container));
    }
    return (wrapper_version != 0 || has_pointer) && !has_inner_pointer;
  }
  [[nodiscard]] bool keeps_room() const {
    return pinned || has_pointer || !can_change() || (!modules.empty() && !is_runtime_pack);
  }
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

  /// Call it when all references are noted. Where the others can only `follow` within the section,
  /// no container grows before a pinned one.
  void allow_growth(bool follow);
  /// Moves the containers that may grow to the end of `elsewhere`, if any has outgrown its room.
  void move_out(Rope& elsewhere);

  /// Gives `pack` the place of the slots that may be packed, unless it does not fit there.
  bool put_pack(const Rope& pack);
  [[nodiscard]] bool has_new_pack() const { return new_pack_.has_value(); }
  /// The slot that has the pack of the runtime, new or old; null if none has.
  [[nodiscard]] const Slot* runtime_pack() const;

  /// Moves the containers together, in their order, and gives the new content of the section.
  Rope arrange();
  [[nodiscard]] std::uint64_t new_offset(std::uint64_t old_offset) const;
  [[nodiscard]] bool has_left(std::uint64_t old_offset) const;
  /// The number that the container there has in the new pack, if it has gone into that.
  [[nodiscard]] std::optional<std::uint32_t> module_at(std::uint64_t old_offset) const;

 private:
  /// The number of slots that start at or before `offset`.
  [[nodiscard]] std::size_t count_up_to(std::uint64_t offset) const;

  Blob content_;
  std::vector<Slot> slots_;
  std::optional<std::size_t> new_pack_;
  std::uint64_t new_size_ = 0;
};

/// By the index of the section.
using SlotSections = std::map<std::uint64_t, SlotSection>;

/// Adds a section. Each costs a pass over all containers, so too many are an error.
void add_section(SlotSections& sections, std::uint64_t index, Blob content,
                 const std::vector<Container>& containers);

/// Makes a pack in each section of the slots that may be packed. Gives false if one did not fit.
bool pack_slots(SlotSections& sections, const Plan& plan);
/// Gives each other slot its new content, and returns the bytes of those that cannot change.
std::uint64_t fill_slots(SlotSections& sections, const Plan& plan);

Rope padded_to(Rope content, std::uint64_t size);

}  // namespace fatbin
