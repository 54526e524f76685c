#include "container/directory.hpp"

#include "support/error.hpp"

namespace fatbin {

std::optional<Directory> Directory::find(const ElfFile& elf_file) {
  const auto& headers = elf_file.section_headers();
  for (std::uint64_t index = 0; index < headers.size(); ++index) {
    if (headers[index].type != elf::section_progbits ||
        elf_file.name_of(headers[index]) != directory_section) {
      continue;
    }
    std::string bytes(elf_file.content(index).substr(0, sizeof(fatbin_directory)));
    bytes.resize(sizeof(fatbin_directory));
    const auto record = load<fatbin_directory>(bytes);
    if (record.magic != FATBIN_DIRECTORY_MAGIC || (record.version != 1 && record.version != 2)) {
      throw Error("its loader for solid packs is damaged, or from a newer release of Fatbin");
    }
    // Version 1 was linked into a file before that had any pack.
    if (record.packs[FATBIN_MODULES].module_count != 0) {
      return Directory{record, headers[index].address, headers[index].offset};
    }
  }
  return std::nullopt;
}

std::uint64_t Directory::as_module_address(std::uint64_t target) const {
  const std::uint64_t within = target - address_of_stand_in(0);
  std::uint64_t number = within / sizeof(fatbin_stand_in);
  for (const fatbin_pack_place& pack : record.packs) {
    if (record.version != 1 && within % sizeof(fatbin_stand_in) == 0 &&
        number < pack.module_count) {
      return address_of(pack) + number;
    }
    number -= std::min(number, pack.module_count);
  }
  return target;
}

std::string shared_decoder_of(Bytes file) {
  const auto directory =
      file.starts_with(elf::magic) ? Directory::find(ElfFile(file)) : std::nullopt;
  if (!directory || directory->record.version == 1 || directory->record.decoder_path == 0) {
    return "";
  }
  return std::string(c_string(
      file, directory->file_offset + static_cast<std::uint64_t>(directory->record.decoder_path)));
}

}  // namespace fatbin
