#include "image/cubin.hpp"

#include <algorithm>

#include "object/elf_reader.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

/// The layout of `e_flags` that came with sm_100, and that CUDA 13 uses for all GPUs.
bool has_new_flags(const elf::FileHeader& header) { return header.os_abi == 0x41; }

/// `.nv.compat` is a list of {format, attribute, 16 bits}; in format 4 those count further bytes.
bool has_exact_attribute(Bytes section) {
  for (std::uint64_t offset = 0; offset + 4 <= section.size(); offset += 4) {
    const auto value = load<std::uint16_t>(section, offset + 2);
    if (section[offset] == 4) {
      offset += value;
    } else if (section[offset + 1] == 9) {
      return value != 0;
    }
  }
  return false;
}

}  // namespace

bool is_undefined_memory(const elf::SectionHeader& section, std::string_view name) {
  consume(name, ".nv.merc");
  return section.type == elf::section_nobits || name == ".nv.global" ||
         name.starts_with(".nv.shared") || name.starts_with(".nv.local");
}

bool is_cubin(Bytes file) {
  return file.size() >= 20 && file.starts_with(elf::magic) &&
         load<std::uint16_t>(file, 18) == elf::machine_cuda;
}

CubinHeader CubinHeader::read(Bytes cubin) {
  const elf::FileHeader header = ElfFile::read_header(cubin);
  const bool new_flags = has_new_flags(header);
  return {.relocatable = header.type == elf::type_relocatable,
          .version = {header.ident_version, header.abi_version},
          .sm = (new_flags ? header.flags >> 8 : header.flags) & 0xff,
          .exports_compatibility = (header.flags & (new_flags ? 0x2 : 0x4000)) != 0};
}

void verify_cubin(Bytes cubin) {
  if (!is_cubin(cubin)) {
    throw Error("not a cubin: {}", cubin.starts_with(elf::magic)
                                       ? "this ELF file is cut short or not for a CUDA GPU"
                                       : "it does not start with an ELF header");
  }
  if (ElfFile(cubin).sections().empty()) {
    throw Error("damaged: the cubin has no sections");
  }
}

Arch cubin_arch(Bytes cubin) {
  const ElfFile file(cubin);
  const std::uint32_t sm = CubinHeader::read(cubin).sm;
  if ((sm >= 90 && (file.header().flags & (has_new_flags(file.header()) ? 0x8 : 0x800)) != 0) ||
      has_exact_attribute(file.section(".nv.compat"))) {
    return {sm, Arch::Suffix::exact};
  }
  // Only the options that ptxas recorded tell an `f` target from a plain one.
  if (contains(file.section(".note.nv.tkinfo"), formatted("sm_{}f", sm))) {
    return {sm, Arch::Suffix::family};
  }
  return {sm};
}

std::optional<Version> cubin_release(Bytes cubin) {
  // After the note's header and its owner, "NVIDIA Corp", come a format and an architecture.
  constexpr std::size_t release_offset = 12 + 12 + 2 + 2;
  const Bytes note = ElfFile(cubin).section(".note.nv.cuinfo");
  if (note.size() < release_offset + 2) {
    return std::nullopt;
  }
  const std::uint32_t release = load<std::uint16_t>(note, release_offset);
  return Version{release / 10, release % 10};
}

Bytes cubin_compatibility_section(Bytes cubin) { return ElfFile(cubin).section(".nv.compat"); }

std::uint64_t cubin_size(Bytes padded) {
  const elf::FileHeader header = ElfFile::read_header(padded);
  const std::uint64_t end = std::max(
      header.sections_offset + (std::uint64_t{header.section_count} * header.section_header_size),
      header.segments_offset + (std::uint64_t{header.segment_count} * header.segment_header_size));
  return is_padding(padded, end) ? end : padded.size();
}

bool is_kernel(const elf::Symbol& symbol) {
  constexpr std::uint8_t cuda_entry = 0x10;
  return (symbol.info & 0xf) == elf::symbol_function && (symbol.other & cuda_entry) != 0 &&
         symbol.section != 0;
}

Strings cubin_kernels(Bytes cubin) {
  Strings names;
  for (const auto& [name, record] : ElfFile(cubin).symbols()) {
    if (is_kernel(record)) {
      names.emplace_back(name);
    }
  }
  return names;
}

ImageSymbols cubin_symbols(Bytes cubin) {
  constexpr int local = 0;
  constexpr int global = 1;
  constexpr int object_symbol = 1;
  constexpr int cuda_object_symbol = 13;
  ImageSymbols symbols;
  for (const auto& [name, record] : ElfFile(cubin).symbols()) {
    const int type = record.info & 0xf;
    const int binding = record.info >> 4;
    if (is_kernel(record)) {
      symbols.kernels.emplace_back(name);
      if (binding != local) {
        symbols.public_kernels.emplace_back(name);
      }
    } else if (record.section == 0) {
      if (type == elf::symbol_function && binding == global) {
        symbols.missing_functions.emplace_back(name);
      }
    } else if (type == object_symbol || type == cuda_object_symbol ||
               (type == elf::symbol_function && binding != local)) {
      symbols.definitions.emplace_back(name);
    }
  }
  return symbols;
}

}  // namespace fatbin
