#include "rewrite/loader_site.hpp"

#include <algorithm>

#include "container/host_file.hpp"
#include "rewrite/elf_sections.hpp"

namespace fatbin {
namespace {

constexpr std::string_view hook_section = ".fatbin_hook";

const elf::SectionHeader* section_named(const ElfFile& elf_file, std::string_view name) {
  const auto& headers = elf_file.section_headers();
  const auto found = std::ranges::find(
      headers, name, [&](const elf::SectionHeader& header) { return elf_file.name_of(header); });
  return found == headers.end() ? nullptr : &*found;
}

/// The entries of such an array that the linker has resolved. Any other has no fields.
std::vector<Pointer> functions_in(Bytes file, const ElfFile& elf_file, std::string_view name,
                                  const std::vector<Pointer>& relocated) {
  const elf::SectionHeader* array = section_named(elf_file, name);
  const Bytes content = array != nullptr ? slice(file, array->offset, array->size) : "";
  std::vector<Pointer> functions(content.size() / 8, Pointer{0, {}, 0});
  for (std::size_t index = 0; index < functions.size(); ++index) {
    const auto stored = load<std::uint64_t>(content, index * 8);
    if (elf_file.header().type == elf::type_executable && stored != 0) {
      functions[index] = {stored, {array->offset + (index * 8)}, 0};
    }
  }
  for (const Pointer& pointer : array != nullptr ? relocated : std::vector<Pointer>()) {
    if (const std::uint64_t index = (pointer.place - array->address) / 8;
        index < functions.size()) {
      functions[index] = pointer;
    }
  }
  return functions;
}

/// The start-up code of GCC imports these weakly, for transactional memory and for gprof.
std::uint64_t spare_import(Bytes file, const ElfFile& elf_file, const Imports& imports) {
  constexpr int weak = 2;
  for (const std::string_view name :
       {"_ITM_deregisterTMCloneTable", "_ITM_registerTMCloneTable", "__gmon_start__"}) {
    for (const auto& [slot, import] : imports) {
      const auto offset =
          import.name == name ? loaded_from(elf_file.segments(), slot, 8) : std::nullopt;
      if (offset && load<std::uint64_t>(file, *offset) == 0 && !import.is_for_calls &&
          import.symbol.info >> 4 == weak) {
        return slot;
      }
    }
  }
  return 0;
}

}  // namespace

LoaderSite::LoaderSite(Bytes file, const ElfFile& elf_file)
    : imports(read_imports(elf_file)), dlsym_slot(spare_import(file, elf_file, imports)) {
  const std::vector<Pointer> relocated = find_pointers(
      file, elf_file, [&](std::uint64_t address) { return !code_at(elf_file, address).empty(); });
  constructors = functions_in(file, elf_file, ".init_array", relocated);
  const std::vector<Pointer> destructors = functions_in(file, elf_file, ".fini_array", relocated);
  if (section_named(elf_file, ".interp") == nullptr && !destructors.empty() &&
      !destructors.front().fields.empty()) {
    destructor = destructors.front();
  }
  for (const auto& [slot, import] : imports) {
    if (import.name == "dlsym" && import.symbol.value != 0) {
      obstacle = "the program has made its own stub the address of dlsym";
    }
    if (import.name == "dlsym" && dlsym_slot == 0) {
      dlsym_stub = import.is_for_calls ? stub_for(elf_file, slot) : 0;
      dlsym_slot = import.is_for_calls && dlsym_stub == 0 ? 0 : slot;
    }
  }
  if (dlsym_slot == 0) {
    obstacle = "the file has no import through which the loader could get dlsym";
  } else if (constructors.empty() || constructors.front().fields.empty()) {
    obstacle = "the loader cannot take the place of the file's first constructor";
  }
}

Implant::Implant(const ElfFile& elf_file, const LoaderSite& site, LoaderImage image,
                 std::string decoder_path, std::uint64_t module_count)
    : elf_(elf_file),
      site_(site),
      image_(std::move(image)),
      decoder_path_(std::move(decoder_path)),
      module_count_(module_count) {}

std::uint64_t Implant::directory_size() const {
  return sizeof(fatbin_directory) + (module_count_ * sizeof(fatbin_stand_in)) +
         decoder_path_.size() + 1;
}

std::uint64_t Implant::room() const {
  return sizeof(fatbin_stand_in) + directory_size() + page_size_of(elf_) + image_.memory.size();
}

std::uint64_t Implant::end_of_directory() const { return address_ + directory_size(); }

bool Implant::borrows_import() const { return site_.imports.at(site_.dlsym_slot).name != "dlsym"; }

Directory Implant::place(std::uint64_t address, std::uint64_t offset, std::uint64_t runtimes) {
  address_ = align_up(address, sizeof(fatbin_stand_in));
  offset_ = offset + (address_ - address);
  image_address_ = align_up(end_of_directory(), page_size_of(elf_));
  const auto distance_to = [&](std::uint64_t target) {
    return target == 0 ? 0 : static_cast<std::int64_t>(target - address_);
  };
  const elf::SectionHeader* wrappers = section_named(elf_, section::wrappers);
  const elf::SectionHeader* hook = section_named(elf_, hook_section);
  fatbin_directory record{};
  record.magic = FATBIN_DIRECTORY_MAGIC;
  record.version = 2;
  record.runtimes = runtimes;
  record.unpack = distance_to(image_address_ + image_.unpack);
  record.constructor = distance_to(site_.constructors.front().target);
  record.destructor = distance_to(site_.destructor ? site_.destructor->target : 0);
  record.wrappers = distance_to(wrappers->address);
  record.wrappers_size = wrappers->size;
  record.load_all_hook = distance_to(hook != nullptr ? hook->address : 0);
  record.decoder_path =
      distance_to(decoder_path_.empty() ? 0 : end_of_directory() - decoder_path_.size() - 1);
  return {record, address_, offset_};
}

Rope Implant::content(const Directory& directory) const {
  std::string bytes = to_bytes(directory.record);
  for (std::uint32_t number = 0; number < module_count_; ++number) {
    bytes += to_bytes(fatbin_stand_in{{FATBIN_EMPTY_CONTAINER, 0},
                                      FATBIN_STAND_IN_MARK,
                                      number,
                                      static_cast<std::uint32_t>(bytes.size())});
  }
  bytes += decoder_path_;
  bytes.resize(image_address_ - address_);

  const std::uint64_t link = image_address_ + image_.link;
  const std::uint64_t slot =
      borrows_import() ? link + offsetof(fatbin_loader_link, own_slot) : site_.dlsym_slot;
  const auto distance_to = [&](std::uint64_t target) {
    return target == 0 ? 0 : static_cast<std::int64_t>(target - link);
  };
  const std::string value = to_bytes(fatbin_loader_link{
      distance_to(address_), distance_to(site_.dlsym_stub), distance_to(slot), 0});
  return Rope(bytes + std::string(image_.memory).replace(image_.link, value.size(), value));
}

std::vector<elf::Segment> Implant::segments() const {
  std::vector<elf::Segment> result = image_.segments;
  for (elf::Segment& segment : result) {
    segment.physical_address = segment.address += image_address_;
    segment.offset = offset_ + (segment.address - address_);
    segment.file_size = segment.memory_size;
    segment.alignment = page_size_of(elf_);
  }
  return result;
}

std::vector<std::pair<std::string, elf::SectionHeader>> Implant::sections() const {
  constexpr std::uint32_t may_run = 1;
  constexpr std::uint32_t may_write = 2;
  constexpr std::uint64_t flag_writable = 1;
  std::vector<std::pair<std::string, elf::SectionHeader>> result = {
      {std::string(directory_section),
       {.type = elf::section_progbits,
        .flags = elf::flag_allocated,
        .address = address_,
        .offset = offset_,
        .size = directory_size(),
        .alignment = sizeof(fatbin_stand_in)}}};
  // strip keeps only what is in a section.
  for (const elf::Segment& segment : segments()) {
    const bool runs = (segment.flags & may_run) != 0;
    const bool writes = (segment.flags & may_write) != 0;
    result.push_back({runs     ? ".fatbin_text"
                      : writes ? ".fatbin_data"
                               : ".fatbin_rodata",
                      {.type = elf::section_progbits,
                       .flags = elf::flag_allocated | (runs ? elf::flag_executable : 0) |
                                (writes ? flag_writable : 0),
                       .address = segment.address,
                       .offset = segment.offset,
                       .size = segment.file_size,
                       .alignment = 1}});
  }
  return result;
}

void Implant::connect(Bytes file, EditedFile& edited) const {
  for (const std::uint64_t field : site_.constructors.front().fields) {
    edited.store(field, image_address_ + image_.start);
  }
  for (const std::uint64_t field :
       site_.destructor ? site_.destructor->fields : std::vector<std::uint64_t>()) {
    edited.store(field, image_address_ + image_.stop);
  }
  if (borrows_import()) {
    // Its old slot stays 0, as if no library had the symbol.
    const Import& import = site_.imports.at(site_.dlsym_slot);
    edited.store(offset_in(file, import.name), std::to_array("dlsym"));
    edited.store(import.relocation_offset,
                 image_address_ + image_.link + offsetof(fatbin_loader_link, own_slot));
  }
}

}  // namespace fatbin
