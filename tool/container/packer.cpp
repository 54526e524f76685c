#include "container/packer.hpp"

#include "container/container.hpp"
#include "container/group.hpp"
#include "container/host_file.hpp"
#include "image/cubin.hpp"
#include "image/ptx.hpp"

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
  CubinHeader cubin{};
  try {
    cubin = CubinHeader::read(bytes);
  } catch (const Error& error) {
    throw ImageError(Cause::wrong_class, error.what());
  }
  if (cubin.is_64_bit != is_64_bit) {
    throw ImageError(Cause::wrong_class,
                     formatted("the cubin needs {}", cubin.is_64_bit ? "--64" : "--32"));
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
    const auto version = ltoir_version(bytes);
    if (!version) {
      throw Error("not LTO IR: it does not start with the header that nvcc and NVRTC write");
    }
    set_version(header, *version);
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
  std::vector<Entry> added;
  auto slots = relocatable_slots_;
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
      if (!slots.emplace(identifier, entry.arch()).second) {
        throw ImageError(Cause::identifier_reused,
                         formatted("{} of '{}' is already in the fatbin", entry.describe(),
                                   printable(identifier)));
      }
      EntryHeader header = entry.header();
      header.kind = Kind::relocatable_ptx;
      added.emplace_back(header, identifier, entry.options().value_or(""), entry.stored_payload());
    }
  }
  relocatable_slots_ = std::move(slots);
  entries_.insert(entries_.end(), added.begin(), added.end());
  return added.size();
}

Rope Packer::pack() const {
  std::vector<Entry> entries =
      options_.concatenates() ? form_groups(entries_, options_.flags()) : entries_;
  transform_entries(entries, [&](const Entry& entry) {
    if (entry.kind() == Kind::relocatable_ptx) {
      return entry;
    }
    return entry.recompressed(options_.compression(entry.kind(), entry.stored_payload().size()));
  });
  return write_container(entries);
}

}  // namespace fatbin
