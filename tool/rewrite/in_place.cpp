#include "rewrite/in_place.hpp"

#include <map>
#include <set>

#include "object/edited_file.hpp"
#include "rewrite/references.hpp"
#include "rewrite/slots.hpp"

namespace fatbin {

std::uint64_t prune_in_place(const Blob& file, const std::vector<Container>& containers,
                             const Plan& plan, EditedFile& edited) {
  const ElfFile elf_file(file.bytes());
  const std::vector<elf::Segment> segments = elf_file.segments();
  std::map<std::uint64_t, const Container*, std::greater<>> by_address;
  for (const Container& container : containers) {
    if (!container.among_other_data ||
        plan.choices[container.number].entries.size() == container.entries.size()) {
      continue;
    }
    for (const elf::Segment& segment : segments) {
      const std::uint64_t within =
          offset_in(file.bytes(), container.stored.bytes()) - segment.offset;
      if (segment.type == elf::segment_load && within < segment.file_size) {
        by_address[segment.address + within] = &container;
      }
    }
  }
  if (by_address.empty()) {
    return 0;
  }
  const auto is_inside = [&](std::uint64_t address) {
    const auto found = by_address.upper_bound(address);
    return found != by_address.end() && address - found->first < found->second->stored.size();
  };
  std::set<std::uint64_t> entered;
  for (const Pointer& pointer : find_pointers(file.bytes(), elf_file, is_inside)) {
    entered.insert(by_address.upper_bound(pointer.target)->first);
  }
  const std::uint64_t last = by_address.begin()->first + by_address.begin()->second->stored.size();
  for (const Mention& mention : find_mentions(elf_file, last, is_inside)) {
    entered.insert(by_address.upper_bound(mention.target)->first);
  }
  std::uint64_t touched = 0;
  for (const auto& [address, container] : by_address) {
    const Rope content = write_container(plan.choices[container->number].entries);
    const std::uint64_t room = container->stored.size();
    if (!entered.contains(address) && content.size() <= room) {
      edited.replace(offset_in(file.bytes(), container->stored.bytes()), room,
                     padded_to(content, room));
      touched += room;
    }
  }
  return touched;
}

}  // namespace fatbin
