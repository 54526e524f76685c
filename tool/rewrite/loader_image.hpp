// The code of runtime/loader, which the build links into small shared libraries.
#pragma once

#include <map>

#include "object/elf_reader.hpp"

namespace fatbin {

/// Those that this tool was built with. They are empty if it has none.
namespace own_loader {
Bytes whole();
/// Needs `decoder()` as a file beside it.
Bytes without_decoder();
Bytes decoder();
}  // namespace own_loader

struct LoaderImage {
  /// Its loaded segments, each at its address.
  std::string memory;
  std::vector<elf::Segment> segments;
  /// The addresses of what loader.h marks as being for the tool.
  std::uint64_t start = 0;
  std::uint64_t stop = 0;
  std::uint64_t unpack = 0;
  std::uint64_t link = 0;

  /// Throws unless `file` is a loader for that kind of processor.
  LoaderImage(Bytes file, std::uint16_t machine);
};

}  // namespace fatbin
