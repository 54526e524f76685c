#include "rewrite/slots.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/limits.hpp"

namespace fatbin {
namespace {

ContainerJob job_for(const Slot& slot, const Container& container) {
  return {&container, !slot.has_pointer};
}

void leave_unchanged(const Slot& slot, const Plan& plan) {
  for (const Container& one : slot.modules.empty() ? std::span(slot.container, 1) : slot.modules) {
    plan.keep_unchanged(one);
  }
}

void fill(Slot& slot, Rope content, const Plan& plan) {
  if (content.size() <= slot.room || slot.may_grow) {
    slot.content = std::move(content);
  } else {
    leave_unchanged(slot, plan);
  }
}

}  // namespace

SlotSection::SlotSection(Blob content, const std::vector<Container>& containers)
    : content_(std::move(content)) {
  for (const Container& container : containers) {
    const std::uint64_t offset = offset_in(content_.bytes(), container.stored.bytes());
    if (offset < content_.size() && container.stored.size() <= content_.size() - offset &&
        container.stored.size() != 0 && !container.among_other_data &&
        (slots_.empty() ||
         offset >= slots_.back().offset + slots_.back().container->stored.size())) {
      if (!slots_.empty()) {
        slots_.back().room = offset - slots_.back().offset;
      }
      slots_.push_back({&container, offset, content_.size() - offset,
                        modules_of_pack({&container, containers.data() + containers.size()})});
    }
  }
}

std::size_t SlotSection::count_up_to(std::uint64_t offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(slots_, offset, {}, &Slot::offset) -
                                  slots_.begin());
}

bool SlotSection::is_start(std::uint64_t target) const {
  const std::size_t count = count_up_to(target);
  return count != 0 && slots_[count - 1].offset == target;
}

void SlotSection::add_pointer(std::uint64_t target, std::uint32_t wrapper_version) {
  const std::size_t count = count_up_to(target);
  if (count == 0) {
    return;
  }
  Slot& slot = slots_[count - 1];
  if (target >= content_.size()) {
    // It may mean the end of the last container, or the start of the next section.
    slot.pinned |= slot.has_pointer;
  } else if (target != slot.offset) {
    slot.has_inner_pointer = true;
  } else if (wrapper_version == 0) {
    slot.has_pointer = true;
  } else {
    slot.wrapper_version = std::max(slot.wrapper_version, wrapper_version);
  }
}

void SlotSection::pin(std::uint64_t target) {
  if (const std::size_t count = count_up_to(target); count != 0) {
    slots_[count - 1].pinned = true;
  }
}

void SlotSection::pin_all() {
  for (Slot& slot : slots_) {
    slot.pinned = true;
  }
}

void SlotSection::pin_unexplained() {
  // A pointer and a size may span several containers, which must then stay in a row. That is so
  // for a device library from embed_fatbin, and perhaps where the next has no reference.
  bool in_library = false;
  for (Slot& slot : slots_) {
    in_library |= slot.has_pointer && slot.container->in_relocatable_section;
    slot.has_pointer |= in_library && slot.wrapper_version != 0;
    slot.pinned |= in_library;
  }
  bool next_may_belong = false;
  for (std::size_t count = slots_.size(); count != 0; --count) {
    Slot& slot = slots_[count - 1];
    const bool pointed = slot.has_pointer || slot.has_inner_pointer;
    slot.pinned |= pointed ? next_may_belong : slot.wrapper_version == 0;
    next_may_belong = slot.pinned && (pointed || slot.wrapper_version == 0);
  }
}

void SlotSection::allow_growth(bool follow) {
  pin_unexplained();
  bool is_blocked = false;
  for (auto slot = slots_.rbegin(); slot != slots_.rend() && !is_blocked; ++slot) {
    slot->may_grow = !slot->keeps_room();
    is_blocked = follow && slot->pinned;
  }
}

void SlotSection::move_out(Rope& elsewhere) {
  if (std::ranges::none_of(slots_, [](const Slot& one) { return one.content.size() > one.room; })) {
    return;
  }
  for (Slot& slot : slots_) {
    if (slot.may_grow) {
      slot.has_left = true;
      slot.new_offset = elsewhere.size();
      elsewhere.append(slot.content);
    }
  }
}

bool SlotSection::has_left(std::uint64_t old_offset) const {
  const std::size_t count = count_up_to(old_offset);
  return count != 0 && slots_[count - 1].has_left;
}

bool SlotSection::put_pack(const Rope& pack) {
  // It goes into the roomiest stretch between pinned slots, after the containers that stay there,
  // each of which may need up to 16 bytes to keep its alignment.
  std::int64_t room = 0;
  std::int64_t most = 0;
  std::size_t host = 0;
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    const Slot& slot = slots_[index];
    room += slot.may_be_packed ? static_cast<std::int64_t>(slot.room) : -16;
    room = slot.pinned ? 0 : room;
    if (slot.may_be_packed && room > most) {
      most = room;
      host = index;
    }
  }
  if (pack.size() + 8 > static_cast<std::uint64_t>(most)) {
    return false;
  }
  std::uint32_t count = 0;
  for (Slot& slot : slots_) {
    slot.module = slot.may_be_packed ? std::optional(count++) : std::nullopt;
  }
  slots_[host].content = pack;
  new_pack_ = host;
  return true;
}

const Slot* SlotSection::runtime_pack() const {
  const auto old = std::ranges::find_if(slots_, &Slot::is_runtime_pack);
  return new_pack_ ? &slots_[*new_pack_] : old != slots_.end() ? &*old : nullptr;
}

Rope SlotSection::arrange() {
  Rope result(content_.slice(0, slots_.empty() ? content_.size() : slots_.front().offset));
  for (Slot& slot : slots_) {
    if (slot.has_left) {
      continue;
    }
    // A slot that keeps its room keeps its alignment too, for all that a program may expect.
    const std::uint64_t alignment = slot.keeps_room() ? 16 : 8;
    slot.new_offset =
        slot.pinned ? slot.offset : result.size() + ((slot.offset - result.size()) % alignment);
    result = padded_to(std::move(result), slot.new_offset);
    result.append(slot.keeps_room() ? padded_to(slot.content, slot.room) : slot.content);
  }
  new_size_ = result.size();
  return result;
}

std::uint64_t SlotSection::new_offset(std::uint64_t old_offset) const {
  const std::size_t count = count_up_to(old_offset);
  if (count == 0) {
    return old_offset;
  }
  const Slot& slot = slots_[count - 1];
  const std::uint64_t offset = slot.new_offset + (slot.module ? 0 : old_offset - slot.offset);
  return std::min(offset, slot.has_left ? slot.new_offset + slot.content.size() : new_size_);
}

std::optional<std::uint32_t> SlotSection::module_at(std::uint64_t old_offset) const {
  const std::size_t count = count_up_to(old_offset);
  return count == 0 ? std::nullopt : slots_[count - 1].module;
}

bool pack_slots(SlotSections& sections, const Plan& plan) {
  // The inputs of a link can only be packed if its result is.
  for (const bool of_inputs : {false, true}) {
    for (auto& [index, section] : sections) {
      std::vector<ContainerJob> jobs;
      for (const Slot& slot : section.slots()) {
        if (slot.may_be_packed && slot.container->in_relocatable_section == of_inputs) {
          jobs.push_back(job_for(slot, *slot.container));
        }
      }
      // A few small inputs may take less room as they are.
      if (!jobs.empty() && !section.put_pack(make_pack(jobs, plan)) && !of_inputs) {
        return false;
      }
    }
  }
  return true;
}

void add_section(SlotSections& sections, std::uint64_t index, Blob content,
                 const std::vector<Container>& containers) {
  if (sections.size() == limits::sections_to_shrink) {
    throw Error("more than {} sections with device code are over the limit",
                limits::sections_to_shrink);
  }
  sections.emplace(index, SlotSection(std::move(content), containers));
}

std::uint64_t fill_slots(SlotSections& sections, const Plan& plan) {
  std::vector<ContainerJob> jobs;
  std::vector<Slot*> changing;
  std::uint64_t untouched = 0;
  for (auto& [index, section] : sections) {
    section.pin_unexplained();
    for (Slot& slot : section.slots()) {
      if (slot.module) {
        continue;
      }
      slot.content = Rope(slot.container->stored);
      if (!slot.can_change()) {
        untouched += slot.content.size();
        leave_unchanged(slot, plan);
      } else if (slot.modules.empty()) {
        jobs.push_back(job_for(slot, *slot.container));
        changing.push_back(&slot);
      } else {
        std::vector<ContainerJob> modules;
        for (const Container& module : slot.modules) {
          modules.push_back(job_for(slot, module));
        }
        fill(slot, shrink_pack(modules, plan), plan);
      }
    }
  }
  std::vector<Rope> contents = shrink_containers(jobs, plan);
  for (std::size_t index = 0; index < contents.size(); ++index) {
    fill(*changing[index], std::move(contents[index]), plan);
  }
  return untouched;
}

Rope padded_to(Rope content, std::uint64_t size) {
  static const Blob zeros(std::string(std::size_t{1} << 20, '\0'));
  while (content.size() < size) {
    content.append(zeros.slice(0, std::min<std::uint64_t>(zeros.size(), size - content.size())));
  }
  return content;
}

}  // namespace fatbin
