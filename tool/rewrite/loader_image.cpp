#include "rewrite/loader_image.hpp"

#include "rewrite/elf_sections.hpp"
#include "support/error.hpp"

namespace fatbin {

LoaderImage::LoaderImage(Bytes file, std::uint16_t machine) {
  if (file.empty()) {
    throw Error(
        "this fatbin was built without the loader that --solid needs; build it on Linux with a "
        "static zstd, or name one with --loader");
  }
  const ElfFile elf_file = about("the loader", [&] { return ElfFile(file); });
  if (!is_usual_elf(elf_file) || elf_file.header().machine != machine) {
    throw Error(
        "it is for another kind of processor than the loader; run fatbin on such a machine, or "
        "name a loader for it with --loader");
  }
  constexpr std::uint64_t largest = std::uint64_t{16} << 20;
  for (const elf::Segment& segment : elf_file.segments()) {
    if (segment.type == elf::segment_load && segment.address < largest &&
        segment.memory_size < largest) {
      memory.resize(segment.address);
      memory += slice(file, segment.offset, segment.file_size);
      memory.resize(segment.address + segment.memory_size);
      segments.push_back(segment);
    }
  }
  const std::map<std::string_view, std::uint64_t*> places = {{"fatbin_loader_start", &start},
                                                             {"fatbin_loader_stop", &stop},
                                                             {"fatbin_loader_unpack", &unpack},
                                                             {"fatbin_loader_link", &link}};
  for (const std::uint64_t index : sections_of_type(elf_file, elf::section_dynsym)) {
    const SymbolTable table(elf_file, index);
    const Bytes names = elf_file.content(elf_file.section_headers()[index].link);
    for (std::uint64_t number = 0; number < table.size(); ++number) {
      const elf::Symbol symbol = table.at(number).record;
      if (const auto place = places.find(section_name(names, symbol.name)); place != places.end()) {
        *place->second = symbol.value;
      }
    }
  }
  const auto is_missing = [&](const auto& place) {
    return *place.second == 0 || *place.second >= memory.size();
  };
  if (std::ranges::any_of(places, is_missing) ||
      !sections_of_type(elf_file, elf::section_relr).empty()) {
    throw Error("the loader is not one that Fatbin's CMake code has built");
  }
}

}  // namespace fatbin
