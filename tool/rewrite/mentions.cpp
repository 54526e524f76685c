#include <algorithm>
#include <array>

#include "container/host_file.hpp"
#include "rewrite/references.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// A part of a section. Its bytes go on into the next part, for what starts near its end.
struct Stretch {
  Bytes bytes;
  std::uint64_t address;
  bool is_code;
};

constexpr std::uint64_t stretch_size = std::uint64_t{2} << 20;
constexpr std::uint64_t stretch_overlap = 4096;

struct MentionFinder {
  std::uint64_t last;
  const AddressFilter& wanted;
  std::vector<Mention> found = {};

  void add(std::uint64_t place, std::uint64_t target, Mention::Form form = Mention::Form::number) {
    if (target <= last && wanted(target)) {
      found.push_back({target, form, place});
    }
  }

  /// `lea reg, [rip + x]`, and the large code model's `mov reg, x`, which may count from the GOT.
  void read_x86(const Stretch& code, std::uint64_t got) {
    constexpr std::size_t block = 2048;
    std::array<std::uint8_t, block + 16> b{};
    std::array<char, block> marks{};
    const Bytes copy(reinterpret_cast<const char*>(b.data()), b.size());
    const Bytes marked(marks.data(), marks.size());
    for (std::uint64_t start = 0; start < code.bytes.size(); start += block) {
      const Bytes part = code.bytes.substr(start, b.size());
      std::fill(std::copy(part.begin(), part.end(), b.begin()), b.end(), 0);
      // Without branches, so that it is done many bytes at a time.
      for (std::size_t i = 0; i < block; ++i) {
        const int lea = int{b[i + 1] == 0x8d} & int{(b[i + 2] & 0xc7) == 5};
        marks[i] =
            static_cast<char>(int{(b[i] & 0xfa) == 0x48} & (lea | int{(b[i + 1] & 0xf8) == 0xb8}));
      }
      for (std::size_t i = marked.find(1); i != Bytes::npos; i = marked.find(1, i + 1)) {
        const std::uint64_t here = code.address + start + i;
        if (b[i + 1] == 0x8d) {
          add(here,
              here + 7 + static_cast<std::uint64_t>(std::int64_t{load<std::int32_t>(copy, i + 3)}),
              Mention::Form::relative);
        } else {
          add(here, load<std::uint64_t>(copy, i + 2));
          add(here, load<std::uint64_t>(copy, i + 2) + got);
        }
      }
    }
  }

  /// `adr`, and `adrp` with a later `add` to that register.
  void read_aarch64(const Stretch& code) {
    std::array<std::optional<std::uint64_t>, 32> pages;
    for (std::uint64_t at = 0; at + 4 <= code.bytes.size(); at += 4) {
      const auto word = load<std::uint32_t>(code.bytes, at);
      const std::uint64_t here = code.address + at;
      if ((word & 0x1f000000) == 0x10000000) {
        const std::uint64_t field = ((word >> 3) & 0x1ffffc) | ((word >> 29) & 3);
        const std::uint64_t distance = (field ^ 0x100000) - 0x100000;
        const bool of_page = word >> 31 != 0;
        if (of_page) {
          pages[word & 31] = (here & ~std::uint64_t{0xfff}) + (distance << 12);
        } else {
          add(here, here + distance, Mention::Form::relative);
        }
      } else if ((word & 0xffc00000) == 0x91000000) {
        if (const auto page = pages[(word >> 5) & 31]) {
          add(here, *page + ((word >> 10) & 0xfff), Mention::Form::relative);
        }
      }
    }
  }

  void read_fixed_addresses(const Stretch& data) {
    for (std::uint64_t at = 0; at + 4 <= data.bytes.size(); ++at) {
      const bool is_word =
          !data.is_code && (data.address + at) % 8 == 0 && at + 8 <= data.bytes.size();
      add(data.address + at, load<std::uint32_t>(data.bytes, at));
      if (is_word) {
        add(data.address + at, load<std::uint64_t>(data.bytes, at), Mention::Form::word);
      }
    }
  }
};

std::vector<Stretch> stretches_to_read(const ElfFile& elf_file, bool with_data) {
  std::vector<Stretch> stretches;
  std::uint64_t total = 0;
  const auto& headers = elf_file.section_headers();
  for (std::uint64_t index = 0; index < headers.size(); ++index) {
    const elf::SectionHeader& header = headers[index];
    const std::string_view name = elf_file.name_of(header);
    const bool is_code = (header.flags & elf::flag_executable) != 0;
    if (header.type != elf::section_progbits || (header.flags & elf::flag_allocated) == 0 ||
        !(is_code || with_data) || name == section::fatbins || name == section::wrappers ||
        name == section::relocatable_fatbins || name.starts_with(".eh_frame")) {
      continue;
    }
    const Bytes content = elf_file.content(index);
    total += content.size();
    if (total > elf_file.size()) {
      throw Error("damaged: its sections overlap");
    }
    for (std::uint64_t at = 0; at < content.size(); at += stretch_size) {
      stretches.push_back(
          {content.substr(at, stretch_size + stretch_overlap), header.address + at, is_code});
    }
  }
  return stretches;
}

std::uint64_t address_of_got(const ElfFile& elf_file) {
  std::uint64_t address = 0;
  for (const elf::SectionHeader& header : elf_file.section_headers()) {
    const std::string_view name = elf_file.name_of(header);
    address = name == ".got.plt" || (name == ".got" && address == 0) ? header.address : address;
  }
  return address;
}

}  // namespace

std::vector<Mention> find_mentions(const ElfFile& elf_file, std::uint64_t last,
                                   const AddressFilter& wanted) {
  const bool is_fixed = elf_file.header().type == elf::type_executable;
  const std::uint64_t got = address_of_got(elf_file);
  const std::vector<Stretch> stretches = stretches_to_read(elf_file, is_fixed);
  std::vector<std::uint64_t> sizes;
  for (const Stretch& stretch : stretches) {
    sizes.push_back(stretch.bytes.size());
  }
  std::vector<MentionFinder> finders(stretches.size(), {last, wanted});
  parallel_for(sizes, [&](std::size_t index) {
    const Stretch& stretch = stretches[index];
    map_pages(stretch.bytes);
    if (stretch.is_code && elf_file.header().machine == elf::machine_x86_64) {
      finders[index].read_x86(stretch, got);
    } else if (stretch.is_code) {
      finders[index].read_aarch64(stretch);
    }
    if (is_fixed) {
      finders[index].read_fixed_addresses(stretch);
    }
  });
  std::vector<Mention> mentions;
  for (const MentionFinder& finder : finders) {
    mentions.insert(mentions.end(), finder.found.begin(), finder.found.end());
  }
  return mentions;
}

}  // namespace fatbin
