// Moves the containers of a section together, and cuts the pages after them out of the file. No
// address outside those sections changes, but for the tables that header_room.hpp describes.
#include <algorithm>
#include <utility>

#include "container/host_file.hpp"
#include "rewrite/annex.hpp"
#include "rewrite/elf_sections.hpp"
#include "rewrite/formats.hpp"
#include "rewrite/header_room.hpp"
#include "rewrite/packable.hpp"
#include "rewrite/segments.hpp"
#include "rewrite/slot_references.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

class LinkedElf {
 public:
  LinkedElf(const Blob& file, const std::vector<Container>& containers, EditedFile edited)
      : file_(file),
        containers_(containers),
        elf_(file.bytes()),
        slots_(find_slots(file, elf_, containers)),
        sections_(elf_.section_headers()),
        edited_(std::move(edited)) {}

  /// Nothing if `solid` is set, and a new pack would leave no room for its loader.
  std::optional<Rewritten> shrink(const Plan& plan, bool solid) {
    constexpr std::size_t most_sections = 8;
    constexpr std::size_t most_segments = 256;
    if (!is_usual_elf(elf_) || slots_.empty() || slots_.size() > most_sections ||
        elf_.header().segment_count > most_segments) {
      if (solid) {
        throw Error("--solid needs a usual ELF file of 64 bits, for x86-64 or aarch64");
      }
      for (const Container& container : containers_) {
        plan.keep_unchanged(container);
      }
      return {{edited_.finish(), bytes_in_slots()}};
    }
    elf_.require_whole_segments();
    segments_ = elf_.segments();
    references_ = note_references(file_.bytes(), elf_, slots_);
    directory_ = Directory::find(elf_);
    if (directory_) {
      note_old_packs(*directory_);
    } else if (solid && !make_packs(plan)) {
      return std::nullopt;
    }
    allow_growth(plan);
    const std::uint64_t untouched = fill_slots(slots_, plan);
    move_out();
    plan_holes();
    if (implant_ && std::ranges::count(holes_, host_, &Hole::section) == 0) {
      return std::nullopt;
    }
    return {{write(), untouched, notes_, implant_ && !plan.decoder_path.empty()}};
  }

 private:
  struct Hole {
    std::uint64_t section;
    std::uint64_t cut;
  };

  [[nodiscard]] const elf::SectionHeader& old(std::uint64_t index) const {
    return elf_.section_headers()[index];
  }

  [[nodiscard]] std::uint64_t bytes_in_slots() const {
    std::uint64_t bytes = 0;
    for (const auto& [index, section] : slots_) {
      for (const Slot& slot : section.slots()) {
        bytes += slot.container->stored.size();
      }
    }
    return bytes;
  }

  static fatbin_pack_place& pack_in(Directory& directory, const Slot& slot) {
    return directory.record
        .packs[slot.container->in_relocatable_section ? FATBIN_LINK_INPUTS : FATBIN_MODULES];
  }

  void note_old_packs(Directory& directory) {
    for (auto& [index, section] : slots_) {
      for (Slot& slot : section.slots()) {
        const fatbin_pack_place& pack = pack_in(directory, slot);
        slot.is_runtime_pack = !slot.modules.empty() && pack.module_count == slot.modules.size() &&
                               directory.address_of(pack) == old(index).address + slot.offset;
        // Only the directory refers to it, and that is corrected.
        slot.wrapper_version |= slot.is_runtime_pack ? 1 : 0;
      }
    }
  }

  [[nodiscard]] bool can_add_segments(std::uint64_t count) const {
    return !has_appendix(file_.bytes(), elf_) && !references_.lead_to_notes &&
           HeaderRoom::plan(elf_, count + slots_.size());
  }

  void allow_growth(const Plan& plan) {
    if (!implant_ && std::ranges::any_of(plan.choices, &Choice::has_new_images) &&
        can_add_segments(1)) {
      for (auto& [index, section] : slots_) {
        if (elf_.name_of(old(index)) == section::fatbins) {
          section.allow_growth(/*follow=*/false);
        }
      }
    }
  }

  void move_out() {
    for (auto& [index, section] : slots_) {
      const std::uint64_t before = moved_.size();
      section.move_out(moved_);
      origin_ = before == 0 && moved_.size() != 0 ? index : origin_;
    }
    if (moved_.size() != 0) {
      annex_.emplace(elf_);
    }
  }

  /// False if a pack did not fit.
  bool make_packs(const Plan& plan) {
    LoaderImage image(plan.loader.bytes(), elf_.header().machine);
    const LoaderSite& site = site_.emplace(file_.bytes(), elf_);
    const bool can_grow = can_add_segments(image.segments.size());
    if (!site.obstacle.empty() || !can_grow) {
      notes_.push_back(
          "its fatbins stay out of a pack, since " +
          (site.obstacle.empty() ? "the file's layout leaves the loader no place" : site.obstacle));
      return true;
    }
    Packable packable = choose_packable(elf_, site, references_.pointers, containers_, slots_);
    notes_ = std::move(packable.notes);
    runtimes_ = packable.runtimes;
    if (runtimes_ == 0) {
      return true;
    }
    if (!pack_slots(slots_, plan)) {
      return false;
    }
    std::uint64_t count = 0;
    for (const auto& [index, section] : slots_) {
      count += count_new_modules(section);
    }
    implant_.emplace(elf_, site, std::move(image), plan.decoder_path, count);
    return true;
  }

  static std::uint64_t count_new_modules(const SlotSection& section) {
    return static_cast<std::uint64_t>(std::ranges::count_if(
        section.slots(), [](const Slot& slot) { return slot.module.has_value(); }));
  }

  void note_new_packs(Directory& directory) const {
    for (const auto& [index, section] : slots_) {
      if (const Slot* slot = section.runtime_pack()) {
        pack_in(directory, *slot) = {
            static_cast<std::int64_t>((slot->has_left ? moved_header_ : old(index)).address +
                                      slot->new_offset - directory.address),
            slot->content.size(), slot->modules.size() + count_new_modules(section)};
      }
    }
  }

  /// The section that frees most becomes the host of `reserved` further bytes.
  std::vector<Hole> find_holes(std::uint64_t reserved) {
    std::map<std::uint64_t, std::uint64_t> freed;
    for (auto& [index, section] : slots_) {
      const std::uint64_t used = std::min(section.arrange().size(), old(index).size);
      freed[index] = can_split_at(segments_, old(index)) ? old(index).size - used : 0;
    }
    host_ = std::ranges::max_element(freed, {}, [](const auto& one) { return one.second; })->first;
    freed[host_] -= std::min(freed[host_], reserved + (implant_ ? implant_->room() : 0));
    std::vector<Hole> holes;
    for (const auto& [index, bytes] : freed) {
      if (removable_bytes(elf_, segments_, bytes) != 0 &&
          removable_bytes(elf_, segments_, freed[host_]) != 0) {
        holes.push_back({index, removable_bytes(elf_, segments_, bytes)});
      }
    }
    return holes;
  }

  std::uint64_t count_splits(const std::vector<Hole>& holes) {
    return static_cast<std::uint64_t>(std::ranges::count_if(holes, [&](const Hole& hole) {
      return split_adds_segment(elf_, segments_, old(hole.section));
    }));
  }

  void plan_holes() {
    holes_ = has_appendix(file_.bytes(), elf_) ? std::vector<Hole>() : find_holes(0);
    if (const std::uint64_t more =
            count_splits(holes_) + (implant_ ? implant_->segment_count() : 0) + (annex_ ? 1 : 0);
        more != 0) {
      room_ = references_.lead_to_notes ? std::nullopt : HeaderRoom::plan(elf_, more);
      const std::uint64_t leaving = room_ && room_->leaving ? old(*room_->leaving).size + 16 : 0;
      holes_ = room_ ? find_holes(annex_ ? 0 : leaving) : std::vector<Hole>();
      if (annex_ && !room_) {
        throw Error("its layout leaves no room for another segment");
      }
      if (holes_.empty() && !annex_) {
        room_.reset();
      }
    }
    // Where nothing leaves the file, nothing needs to move.
    for (auto& [index, section] : slots_) {
      if (std::ranges::count(holes_, index, &Hole::section) == 0 && !section.has_new_pack()) {
        section.pin_all();
      }
      contents_[index] = section.arrange();
      sections_[index].size = contents_[index].size();
    }
  }

  /// A pointer to a container that has gone into a pack leads to its stand-in.
  [[nodiscard]] std::uint64_t new_target(const SlotSection& section, std::uint64_t start,
                                         std::uint64_t offset) const {
    const std::optional<std::uint32_t> module = section.module_at(offset);
    if (!module || !directory_) {
      return (section.has_left(offset) ? moved_header_.address : start) +
             section.new_offset(offset);
    }
    const bool is_input = section.slots().front().container->in_relocatable_section;
    return directory_->address_of_stand_in(
        *module + (is_input ? directory_->record.packs[FATBIN_MODULES].module_count : 0));
  }

  void correct_pointers() {
    std::map<std::uint64_t, std::uint64_t> values;
    for (const Pointer& pointer : references_.pointers) {
      locate_in_slots(elf_, slots_, pointer.target,
                      [&](const SlotSection& section, std::uint64_t offset) {
                        for (const std::uint64_t field : pointer.fields) {
                          if (offset < section.old_content().size()) {
                            values[field] = new_target(section, pointer.target - offset, offset);
                          }
                        }
                      });
    }
    for (const auto& [field, value] : values) {
      edited_.store(field, value);
    }
  }

  /// Gives their places to the table that leaves and to the loader, behind the host's containers.
  void place_guests(std::optional<std::uint64_t> leaving) {
    const elf::SectionHeader& host = sections_[host_];
    std::uint64_t end = host.address + host.size;
    if (leaving) {
      sections_[*leaving].address = align_up(end, 16);
      sections_[*leaving].offset = host.offset + (sections_[*leaving].address - host.address);
      end = sections_[*leaving].address + sections_[*leaving].size;
    }
    if (implant_) {
      directory_ = implant_->place(end, host.offset + (end - host.address), runtimes_);
      implant_->connect(file_.bytes(), edited_);
    }
    if (directory_) {
      note_new_packs(*directory_);
    }
    if (directory_ && !implant_) {
      edited_.store(directory_->file_offset + offsetof(fatbin_directory, packs),
                    std::to_array(directory_->record.packs));
    }
  }

  /// The section that its containers have left follows them, and a new one has those that stay.
  void follow_container(SymbolTable::Symbol& symbol, const SlotSection& section) const {
    const std::uint64_t start = old(symbol.section).address;
    const bool has_left = section.has_left(symbol.record.value - start);
    move_symbol(symbol.record, section, start);
    if (has_left) {
      symbol.record.value += moved_header_.address - start;
      symbol.record.section = static_cast<std::uint16_t>(origin_);
    } else if (annex_ && symbol.section == origin_ && sections_[origin_].size != 0) {
      symbol.record.section = static_cast<std::uint16_t>(sections_.size());
    }
  }

  Rope write() {
    std::optional<std::uint64_t> leaving = room_ ? room_->leaving : std::nullopt;
    if (room_) {
      room_->slide(sections_, segments_);
    }
    // A table with symbols is taken only when those are corrected.
    const std::optional<std::uint64_t> annexed = annex_ ? std::exchange(leaving, {}) : std::nullopt;
    if (annex_) {
      moved_header_ = annex_->place(old(origin_), moved_.size());
      if (annexed) {
        sections_[*annexed] = annex_->place(old(*annexed), old(*annexed).size);
      }
    }
    place_guests(leaving);
    correct_pointers();
    correct_dynamic_entries(elf_, sections_, edited_);
    correct_symbols(elf_, edited_, [&](SymbolTable::Symbol& symbol) {
      if (const auto found = slots_.find(symbol.section); found != slots_.end()) {
        follow_container(symbol, found->second);
      } else if (symbol.section < sections_.size() &&
                 symbol.record.value >= old(symbol.section).address) {
        symbol.record.value += sections_[symbol.section].address - old(symbol.section).address;
      }
    });
    Rope& hosted = contents_[host_];
    if (leaving) {
      hosted = padded_to(hosted, sections_[*leaving].offset - old(host_).offset);
      hosted.append(edited_.take(old(*leaving).offset, old(*leaving).size));
    }
    if (implant_ && directory_) {
      hosted = padded_to(hosted, directory_->address - old(host_).address);
      hosted.append(implant_->content(*directory_));
    }

    const Rope table = annexed ? edited_.take(old(*annexed).offset, old(*annexed).size) : Rope();

    std::vector<Cut> cuts;
    for (const auto& [index, content] : contents_) {
      const auto hole = std::ranges::find(holes_, index, &Hole::section);
      const std::uint64_t cut = hole == holes_.end() ? 0 : hole->cut;
      if (implant_ && index == host_) {
        split_segment(elf_, segments_, old(index), implant_->end_of_directory(),
                      implant_->segments());
      } else if (cut != 0) {
        split_segment(elf_, segments_, old(index), old(index).address + content.size(), {});
      }
      if (cut != 0) {
        cuts.push_back({old(index).offset + old(index).size, cut});
      }
      edited_.replace(old(index).offset, old(index).size,
                      padded_to(content, old(index).size - cut));
    }
    std::vector<std::pair<std::string, elf::SectionHeader>> more;
    if (implant_) {
      more = implant_->sections();
    } else if (annex_) {
      annex_->add_segment(segments_);
      if (const auto rest = std::exchange(sections_[origin_], moved_header_); rest.size != 0) {
        more.emplace_back(section::fatbins, rest);
      }
    }
    store_segments(elf_, segments_, room_, cuts, edited_);
    elf::FileHeader header = elf_.header();
    header.segment_count = static_cast<std::uint16_t>(segments_.size());
    Rope appended;
    if (more.empty()) {
      store_headers(header, sections_, cuts, edited_);
    } else {
      appended = store_with_more_sections(elf_, header, sections_, more, cuts, edited_);
    }
    Rope result = edited_.finish();
    result.append(appended);
    if (annex_) {
      result = padded_to(result, offset_after(cuts, moved_header_.offset));
      result.append(moved_);
    }
    if (annexed) {
      result = padded_to(result, offset_after(cuts, sections_[*annexed].offset));
      result.append(table);
    }
    return result;
  }

  Blob file_;
  const std::vector<Container>& containers_;
  ElfFile elf_;
  SlotSections slots_;
  References references_;
  std::optional<Directory> directory_;
  std::optional<LoaderSite> site_;
  std::optional<Implant> implant_;
  std::uint64_t runtimes_ = 0;
  Strings notes_;
  std::vector<Hole> holes_;
  std::uint64_t host_ = 0;
  std::optional<HeaderRoom> room_;
  std::optional<Annex> annex_;
  /// The containers that go there, the first section that they leave, and its new header.
  Rope moved_;
  std::uint64_t origin_ = 0;
  elf::SectionHeader moved_header_;
  std::map<std::uint64_t, Rope> contents_;
  /// These two get their new addresses and sizes, but keep the offsets of the original.
  std::vector<elf::SectionHeader> sections_;
  Segments segments_;
  EditedFile edited_;
};

}  // namespace

Rewritten shrink_linked_elf(const Blob& file, const std::vector<Container>& containers,
                            const Plan& plan, const EditedFile& edited) {
  if (auto result = LinkedElf(file, containers, edited).shrink(plan, plan.solid);
      result && (!plan.solid || result->content.size() <= file.size())) {
    return std::move(*result);
  }
  Rewritten result =
      LinkedElf(file, containers, edited).shrink(plan, false).value_or(Rewritten{Rope(file)});
  result.notes.emplace_back(
      "its fatbins stay out of a pack, since that would not free the room that its loader takes");
  return result;
}

}  // namespace fatbin
