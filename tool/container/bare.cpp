#include "container/bare.hpp"

#include "container/packer.hpp"
#include "image/cubin.hpp"
#include "image/facts.hpp"
#include "image/ptx.hpp"
#include "image/ptx_words.hpp"
#include "object/elf_reader.hpp"

namespace fatbin {
namespace {

constexpr std::string_view version_directive = ".version";

Bytes whole_cubin(Bytes data) {
  const ElfFile file(data);
  const elf::FileHeader& header = file.header();
  std::uint64_t end = std::max(
      header.sections_offset + (file.section_headers().size() * sizeof(elf::SectionHeader)),
      header.segments_offset + (std::uint64_t{header.segment_count} * header.segment_header_size));
  for (const Section& section : file.sections()) {
    end = std::max(end, offset_in(data, section.content) + section.content.size());
  }
  verify_cubin(data.substr(0, end));
  return data.substr(0, end);
}

/// Up to the next module, or to the first control character. Comments and paths may be UTF-8.
Bytes text_at(Bytes data) {
  std::size_t end = 1;
  while (end < data.size() &&
         (is_space(data[end]) || static_cast<unsigned char>(data[end]) >= ' ') &&
         (data[end] != '.' || !data.substr(end).starts_with(version_directive))) {
    ++end;
  }
  return data.substr(0, end);
}

/// In a sentence, other words would come between these.
bool has_header(Bytes text) {
  Words words(text);
  words.next();
  words.next();
  return words.next() == ".target" && words.next().starts_with("sm_");
}

/// Has it the gaps of a pattern from which a program makes PTX? `{}` may also be an empty block.
bool has_gaps(Bytes text) {
  for (std::size_t at = text.find("{}"); at != Bytes::npos; at = text.find("{}", at + 2)) {
    const std::size_t before = text.substr(0, at).find_last_not_of(" \t");
    if (before == Bytes::npos || Bytes("\n;{})").find(text[before]) == Bytes::npos) {
      return true;
    }
  }
  return contains(text, "${") || contains(text, "%s ") || contains(text, "%s(");
}

/// No NUL need follow it, so it ends with the last whole statement that starts with a directive.
Bytes whole_ptx(Bytes text) {
  std::size_t end = 0;
  std::size_t depth = 0;
  bool in_statement = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    at = std::min(skip_comment(text, at), text.size() - 1);
    const char c = text[at];
    if (!in_statement && !is_space(c) && c != '.' && c != ';') {
      break;
    }
    const Bytes rest = text.substr(at);
    if (c == '"') {
      at = std::min(text.find('"', at + 1), text.size());
    } else if (!in_statement &&
               (rest.starts_with(version_directive) || rest.starts_with(".target") ||
                rest.starts_with(".address_size") || rest.starts_with(".file"))) {
      end = at = std::min(text.find('\n', at), text.size());
    } else if (c == '{') {
      ++depth;
    } else if ((c == ';' && depth == 0) || (c == '}' && depth == 1)) {
      depth = 0;
      in_statement = false;
      end = at + 1;
    } else if (c == '}' && depth != 0) {
      --depth;
    } else {
      in_statement |= c == '.';
    }
  }
  return text.substr(0, end);
}

}  // namespace

bool may_start_bare_image(Bytes data) {
  if (consume(data, version_directive)) {
    return data.size() > 3 && is_space(data[0]) && is_digit(data[1]);
  }
  return is_cubin(data) && data[4] == elf::class_64 && data.size() >= sizeof(elf::FileHeader);
}

BareImage read_bare_image(const Blob& data) {
  BareImage result{};
  try {
    Image image{Kind::cubin, {}, {}};
    if (is_cubin(data.bytes())) {
      const std::uint64_t count = ElfFile::read_header(data.bytes()).section_count;
      result.effort = count == 0 ? data.size() : count * sizeof(elf::SectionHeader);
      image.content = data.share(whole_cubin(data.bytes()));
      image.arch = cubin_arch(image.content.bytes());
    } else {
      const Bytes text = whole_ptx(text_at(data.bytes()));
      const std::optional<Arch> target = ptx_target(text);
      // Text that only speaks of PTX has no real kernel.
      const ImageFacts facts = ptx_facts(text, Depth::sizes);
      if (!target || !has_header(text) || facts.kernels.empty() || has_gaps(text)) {
        return result;
      }
      image = {Kind::ptx, *target, data.share(text)};
    }
    result.container = {
        .entries = {make_entry(image, PackOptions())}, .stored = image.content, .bare = true};
  } catch (const Error&) {
    result.container.reset();
  }
  return result;
}

bool is_bare_file(Bytes start) {
  if (is_cubin(start)) {
    return true;
  }
  consume(start, byte_order_mark);
  for (std::size_t at = 0; at < start.size(); ++at) {
    at = skip_comment(start, at);
    if (at < start.size() && !is_space(start[at])) {
      return may_start_bare_image(start.substr(at)) && contains(start.substr(at, 4096), ".target");
    }
  }
  return false;
}

}  // namespace fatbin
