#include "container/packer.hpp"

#include "container/container.hpp"
#include "container/group.hpp"
#include "container/host_file.hpp"
#include "image/cubin.hpp"
#include "image/optix.hpp"
#include "image/ptx.hpp"
#include "image/tileir.hpp"
#include "object/elf_format.hpp"

namespace fatbin {
namespace {

using Cause = ImageError::Cause;

/// Tile IR is not tied to a GPU; its entries carry the oldest one that can run it.
constexpr std::uint32_t tileir_sm = 80;

void set_version(EntryHeader& header, Version version) {
  header.version_major = static_cast<std::uint16_t>(version.major);
  header.version_minor = static_cast<std::uint16_t>(version.minor);
}

Entry make_cubin_entry(EntryHeader header, const Image& image, bool is_64_bit) {
  const Bytes bytes = image.content.bytes();
  if ((bytes.size() > 4 && bytes[4] == elf::class_64) != is_64_bit) {
    throw ImageError(Cause::wrong_class,
                     is_64_bit ? "the cubin needs --32" : "the cubin needs --64");
  }
  CubinHeader cubin{};
  try {
    cubin = CubinHeader::read(bytes);
  } catch (const Error& error) {
    throw ImageError(Cause::wrong_arch, error.what());
  }
  if (cubin.sm != image.arch.sm) {
    throw ImageError(Cause::wrong_arch, formatted("the cubin is for sm_{}, but is labelled {}",
                                                  cubin.sm, image.arch.name()));
  }
  set_version(header, cubin.version);
  std::optional<Bytes> compatibility;
  if (cubin.exports_compatibility) {
    header.flags |= flag::exports_compatibility;
    if (const Bytes section = cubin_compatibility_section(bytes); !section.empty()) {
      compatibility = section;
    }
  }
  return {header, image.identifier, compatibility, image.content};
}

}  // namespace

Entry make_entry(const Image& image, const PackOptions& options) {
  EntryHeader header{.kind = image.kind,
                     .sm = image.arch.sm,
                     .flags = options.flags() | flags_for(image.arch.suffix)};
  const Bytes bytes = image.content.bytes();
  refuse_optix_ir(bytes);
  Blob payload = image.content;
  if (image.kind == Kind::cubin) {
    return make_cubin_entry(header, image, options.is_64_bit());
  }
  if (image.kind == Kind::ptx) {
    const auto version = ptx_version(bytes);
    if (!version) {
      throw ImageError(Cause::no_ptx_version, "not PTX: there is no '.version X.Y'");
    }
    set_version(header, *version);
    payload = Blob(compact_ptx(bytes) + '\0');
  } else if (image.kind == Kind::ltoir) {
    // NVIDIA's packer looks at LTO IR only when it compresses it.
    if (options.compression(image.kind, bytes.size()).codec != Codec::none) {
      verify_ltoir(bytes);
    }
    set_version(header, {load<std::uint8_t>(bytes, 4), load<std::uint8_t>(bytes, 5)});
  } else {
    const auto version = tileir_version(bytes);
    if (!version) {
      throw Error("not Tile IR bytecode: it does not start with a Tile IR header");
    }
    set_version(header, {(version->major << 8) | version->minor, load<std::uint16_t>(bytes, 10)});
    header.sm = tileir_sm;
  }
  return {header, image.identifier, image.options, payload};
}

Packer::Packer(const PackOptions& options) : options_(options) { options.validate(); }

std::size_t Packer::add_relocatable_ptx(const Blob& host_file) {
  if (!is_host_file(host_file.bytes())) {
    throw Error("not a host object or archive");
  }
  auto relocatable = relocatable_;
  for (const Container& container : read_host_file(host_file)) {
    for (const Entry& entry : container.entries) {
      if (!container.in_relocatable_section || entry.kind() != Kind::ptx) {
        continue;
      }
      std::string identifier(entry.identifier());
      if (identifier.empty()) {
        identifier = container.archive_member.empty()
                         ? container.module_id
                         : "unnamed library:" + container.archive_member;
      }
      EntryHeader header = entry.header();
      header.kind = Kind::relocatable_ptx;
      const Entry copy(header, identifier, entry.options().value_or(""), entry.stored_payload());
      if (!relocatable.emplace(std::pair(identifier, header.sm), copy).second) {
        throw ImageError(Cause::identifier_reused,
                         formatted("{} of '{}' is already in the fatbin", entry.describe(),
                                   printable(identifier)));
      }
    }
  }
  relocatable_.swap(relocatable);
  return relocatable_.size() - relocatable.size();
}

Rope Packer::pack() const {
  std::vector<Entry> entries =
      options_.concatenates() ? form_groups(entries_, options_.flags(), options_.smallest_group())
                              : entries_;
  transform_entries(entries, [&](const Entry& entry) {
    return entry.recompressed(options_.compression(entry.kind(), entry.stored_payload().size()));
  });
  for (const auto& [slot, entry] : relocatable_) {
    entries.push_back(entry);
  }
  return write_container(entries);
}

}  // namespace fatbin
