#include "container/offload.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "container/input.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

struct OffloadHeader {
  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t size;
  std::uint64_t entry_offset;
  std::uint64_t entry_size;
};

struct OffloadEntry {
  std::uint16_t image_kind;
  std::uint16_t language;
  std::uint32_t flags;
  std::uint64_t strings_offset;
  std::uint64_t string_count;
  std::uint64_t image_offset;
  std::uint64_t image_size;
};

struct OffloadString {
  std::uint64_t key_offset;
  std::uint64_t value_offset;
};

/// One image with its header. Offsets count from the start of that header.
class OffloadBinary {
 public:
  explicit OffloadBinary(const Blob& data) {
    if (!data.bytes().starts_with("\x10\xff\x10\xad")) {
      throw Error("damaged: this is not an image of clang's offload driver");
    }
    const auto header = load<OffloadHeader>(data.bytes());
    if (header.version != 1) {
      throw Error("version {} of clang's offload format is unknown, or the file is damaged",
                  header.version);
    }
    if (header.size < sizeof header + sizeof entry_) {
      throw Error("damaged: an offload image cannot have {} bytes", header.size);
    }
    stored_ = data.slice(0, header.size);
    entry_ = load<OffloadEntry>(stored_.bytes(), header.entry_offset);
  }

  [[nodiscard]] std::uint64_t size() const { return stored_.size(); }
  [[nodiscard]] Blob image() const { return stored_.slice(entry_.image_offset, entry_.image_size); }

  /// Empty if there is none. It is cut to a length that covers all that we look for.
  [[nodiscard]] std::string_view value_of(std::string_view key) const {
    const Bytes bytes = stored_.bytes();
    const auto text_at = [&](std::uint64_t offset) {
      slice(bytes, offset, 1);
      return c_string(bytes.substr(offset, 64));
    };
    const Bytes table = slice(bytes, entry_.strings_offset,
                              std::min(entry_.string_count, size()) * sizeof(OffloadString));
    for (std::uint64_t at = 0; at < table.size(); at += sizeof(OffloadString)) {
      if (const auto pair = load<OffloadString>(table, at); text_at(pair.key_offset) == key) {
        return text_at(pair.value_offset);
      }
    }
    return {};
  }

 private:
  Blob stored_;
  OffloadEntry entry_{};
};

/// The content decides, since clang's packager takes the kind from the name of a file.
Entry entry_for_offloaded(const OffloadBinary& binary) {
  const Blob image = binary.image();
  std::string_view name = binary.value_of("arch");
  const std::optional<Arch> arch = consume(name, "sm_") ? Arch::parse(name) : std::nullopt;
  if (image.bytes().starts_with(bitcode_magic)) {
    return foreign_entry(Kind::llvm_ir, arch.value_or(Arch()), {}, image);
  }
  const std::optional<Kind> kind = detect_kind(image.bytes());
  if (kind != Kind::cubin && kind != Kind::ptx) {
    throw Error("damaged: its image is not a cubin, PTX, a fatbin or LLVM bitcode");
  }
  Strings ignored;
  return make_entry(read_image(image, *kind, arch, ignored), PackOptions());
}

}  // namespace

void read_offload_section(const Blob& content, const std::function<void(Container)>& found) {
  Container source;
  std::set<std::pair<Kind, Arch>> slots;
  std::uint64_t start = 0;
  const auto finish_source = [&] {
    if (!source.entries.empty()) {
      // A program that uses OpenMP has its linked image here.
      source.in_relocatable_section = std::ranges::any_of(source.entries, [](const Entry& entry) {
        return entry.kind() == Kind::llvm_ir || is_relocatable(entry);
      });
      found(std::exchange(source, {}));
    }
    slots.clear();
  };
  const auto add_binary = [&](const OffloadBinary& binary, std::uint64_t offset) {
    if (!binary.value_of("triple").starts_with("nvptx")) {
      return;
    }
    if (binary.image().bytes().starts_with(container_magic)) {
      finish_source();
      source = read_container(binary.image());
      finish_source();
      return;
    }
    Entry entry = entry_for_offloaded(binary);
    const std::pair slot(entry.kind(), entry.arch());
    // `ld -r` joins the sections of several sources, and nothing else shows where one ends.
    if (slots.contains(slot)) {
      finish_source();
    }
    start = slots.empty() ? offset : start;
    slots.insert(slot);
    source.entries.push_back(std::move(entry));
    source.stored = content.slice(start, offset + binary.size() - start);
  };
  const Bytes bytes = content.bytes();
  for (std::uint64_t offset = bytes.find_first_not_of('\0'); offset < bytes.size();
       offset = bytes.find_first_not_of('\0', offset)) {
    about(formatted("offset {}", offset), [&] {
      const OffloadBinary binary(content.share(bytes.substr(offset)));
      add_binary(binary, offset);
      offset += binary.size();
    });
  }
  finish_source();
}

}  // namespace fatbin
