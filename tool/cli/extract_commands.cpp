#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "container/input.hpp"
#include "inspect/rewrite.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

constexpr auto many = Option::Count::many;

int run_extract(const Arguments& arguments) {
  const std::string& path = arguments.operands().front();
  const ImageFilter filter{architectures(arguments, "arch"), arguments.list("kind")};
  const std::string folder = arguments.required("output");
  const std::vector<Container> containers = read_any_file(path, Search::everywhere);
  const Strings written =
      about(path, [&] { return extract_images(containers, filter, folder, path); });
  std::string lines;
  for (const std::string& file : written) {
    lines += printable(file) + '\n';
  }
  write_standard_output(lines);
  return 0;
}

int run_repack(const Arguments& arguments) {
  const std::string& path = arguments.operands().front();
  const ImageFilter keep{architectures(arguments, "keep")};
  const auto mode_name = arguments.value("compress-mode");
  const auto mode = mode_name ? std::optional(parse_compress_mode(*mode_name)) : std::nullopt;
  require_distinct(arguments.options_files(), {arguments.required("output")});
  const Blob file = read_file(path);
  const std::vector<Container> containers = about(path, [&] {
    std::vector<Container> found = read_any(file);
    if (is_host_file(file.bytes())) {
      if (std::ranges::none_of(found, &Container::solid)) {
        throw Error(
            "repack takes no host files but those with a solid pack; 'fatbin shrink' does, and "
            "'fatbin extract' gets their images");
      }
      require_distinct({path}, {arguments.required("output")});
    }
    return found;
  });
  write_file(arguments.required("output"),
             about(path, [&] { return repack(containers, keep, mode); }));
  return 0;
}

}  // namespace

Command extract_command() {
  return {"extract",
          "FILE -o FOLDER [options]",
          "Decompress the images in a file, and write each to a file of its own.",
          Command::Operands::one,
          {{"output", "o", "FOLDER", "Write the images into this folder."},
           {"arch", "", "ARCH,...",
            "Write only the images for these architectures, such as 80,90a.", many},
           {"kind", "", "cubin|ptx|ltoir|tileir|reloc-ptx|optix-ir|llvm-ir,...",
            "Write only the images of these kinds, as 'fatbin list' names them.", many}},
          run_extract};
}

Command repack_command() {
  return {
      "repack",
      "FILE -o FILE [options]",
      "Remove images from a fatbin or recompress it, or turn a solid pack into ordinary fatbins.",
      Command::Operands::one,
      {{"output", "o", "FILE", "Write the result to this file, which may be the input."},
       {"keep", "", "ARCH,...",
        "Keep only the images for exactly these architectures, so that 90 does not keep 90a.",
        many},
       {"compress-mode", "", "none|speed|balance|size",
        "Recompress every image in this mode. With none, decompress it."}},
      run_repack};
}

}  // namespace fatbin
