#include "image/debug_data.hpp"

#include <map>

#include "image/cubin.hpp"
#include "object/elf_reader.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

/// Bytes of a cubin that stay together, and move only by a multiple of `alignment`.
struct Run {
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t alignment;
};

std::vector<Run> merged(std::vector<Run> runs) {
  std::ranges::sort(runs, {}, &Run::start);
  std::vector<Run> result;
  for (const Run& run : runs) {
    if (result.empty() || run.start >= result.back().end) {
      result.push_back(run);
    } else {
      result.back().end = std::max(result.back().end, run.end);
      result.back().alignment = std::max(result.back().alignment, run.alignment);
    }
  }
  return result;
}

std::string_view first_word(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(white_space), line.size()));
  return line.substr(0, line.find_first_of(white_space));
}

}  // namespace

bool is_debug_section(std::string_view name) {
  consume(name, ".nv.merc");
  if (!consume(name, ".rela")) {
    consume(name, ".rel");
  }
  return name.starts_with(".nv_debug") || (name.starts_with(".debug_") && name != ".debug_frame");
}

bool is_built_for_debugger(Bytes image) {
  if (is_cubin(image)) {
    return !ElfFile(image).section(".nv_debug_info_reg_sass").empty();
  }
  const Bytes target = image.substr(std::min(image.find("\n.target"), image.size()));
  return contains(target.substr(0, target.find('\n', 1)), "debug");
}

std::string cubin_without_debug_data(Bytes cubin) {
  const ElfFile file(cubin);
  elf::FileHeader header = file.header();
  std::vector<elf::SectionHeader> sections = file.section_headers();
  const auto is_idle = [&](const elf::SectionHeader& section) {
    return section.size != 0 && is_debug_section(file.name_of(section));
  };
  if (std::ranges::none_of(sections, is_idle)) {
    return std::string(cubin);
  }
  if (header.file_class != elf::class_64) {
    throw Error("a cubin of 32 bits cannot be stripped");
  }
  std::vector<elf::Segment> segments = file.segments();
  std::vector<Run> runs = {{0, sizeof header, 1}};
  const auto keep = [&](std::uint64_t offset, std::uint64_t size, std::uint64_t alignment) {
    constexpr std::uint64_t largest_alignment = 4096;
    runs.push_back({offset, offset + slice(cubin, offset, size).size(),
                    std::clamp<std::uint64_t>(alignment, 1, largest_alignment)});
  };
  keep(header.sections_offset, sections.size() * sizeof(elf::SectionHeader), 8);
  keep(header.segments_offset, segments.size() * sizeof(elf::Segment), 8);
  for (const elf::Segment& segment : segments) {
    keep(segment.offset, segment.file_size, 8);
  }
  for (elf::SectionHeader& section : std::span(sections).subspan(1)) {
    section.size = is_idle(section) ? 0 : section.size;
    const bool has_bytes = !is_undefined_memory(section, file.name_of(section));
    keep(section.offset, has_bytes ? section.size : 0, section.alignment);
  }

  std::string result;
  std::map<std::uint64_t, std::uint64_t, std::greater<>> distances;
  for (const auto& [start, end, alignment] : merged(std::move(runs))) {
    const std::uint64_t distance = (start - result.size()) / alignment * alignment;
    result.resize(start - distance);
    result += cubin.substr(start, end - start);
    distances[start] = distance;
  }
  const auto move = [&](std::uint64_t& offset) { offset -= distances.lower_bound(offset)->second; };
  const auto store_all = [&](std::uint64_t offset, auto& records) {
    for (auto& record : records) {
      move(record.offset);
      result.replace(offset, sizeof record, to_bytes(record));
      offset += sizeof record;
    }
  };
  move(header.sections_offset);
  move(header.segments_offset);
  store_all(header.sections_offset, sections);
  store_all(header.segments_offset, segments);
  return result.replace(0, sizeof header, to_bytes(header));
}

std::string ptx_without_debug_data(std::string_view text) {
  std::string result;
  bool in_section = false;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const std::string_view word = first_word(line);
    const std::string_view code = line.substr(0, std::min(line.find("//"), line.find('"')));
    in_section |= word == ".section" && contains(code, ".debug_");
    if (in_section) {
      in_section = !contains(code, "}");
    } else if (word == ".target") {
      result += replace_all(replace_all(line, ", debug", ""), ",debug", "");
    } else if (word != ".loc" && word != ".file") {
      result += line;
    } else if (code.find_first_of(";{}*") != Bytes::npos) {
      throw Error("the PTX has more than a {} on one line, and cannot be stripped", word);
    }
  }
  return result;
}

std::string options_without_debug_data(std::string_view options) {
  Strings words = split(options, white_space);
  const std::size_t removed = std::erase_if(words, [](const std::string& word) {
    return is_one_of(word, "--generate-line-info -lineinfo");
  });
  const auto debug = std::ranges::find_if(
      words, [](const std::string& word) { return is_one_of(word, "-g --device-debug"); });
  if (debug != words.end()) {
    *debug = "-O0";
  }
  return removed != 0 || debug != words.end() ? join(words, " ") : std::string(options);
}

}  // namespace fatbin
