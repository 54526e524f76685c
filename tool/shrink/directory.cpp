#include "shrink/directory.hpp"

#include "support/error.hpp"

namespace fatbin {

std::optional<Directory> Directory::find(const ElfFile& elf_file) {
  const auto& headers = elf_file.section_headers();
  for (std::uint64_t index = 0; index < headers.size(); ++index) {
    if (headers[index].type != elf::section_progbits ||
        elf_file.name_of(headers[index]) != ".fatbin_lazy") {
      continue;
    }
    const auto record = load<DirectoryRecord>(elf_file.content(index));
    if (record.magic != DirectoryRecord().magic || record.version != DirectoryRecord().version) {
      throw Error("its runtime for solid packs is damaged, or from a newer release of Fatbin");
    }
    return Directory{record, headers[index].address, headers[index].offset};
  }
  return std::nullopt;
}

std::uint64_t Directory::register_function() const {
  return address + offsetof(DirectoryRecord, register_function) +
         static_cast<std::uint64_t>(std::int64_t{record.register_function});
}

void throw_no_runtime() {
  throw Error(
      "--solid needs an ELF program or shared library that was linked with Fatbin's runtime, as "
      "shrink_fatbins(<target> SOLID) does; --compress-mode alone works on any file");
}

}  // namespace fatbin
