// NVIDIA's fatbinary command line, of every toolkit from 12.0 on.
#include "cli/pack_command.hpp"

#include "cli/command.hpp"
#include "container/input.hpp"
#include "embed/include_file.hpp"
#include "image/ptx.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

constexpr auto many = Option::Count::many;

/// Returns the warnings about this image.
Strings add_image(Packer& packer, const ImageSpec& spec, const Blob& file,
                  const PackRequest& request) {
  Strings warnings;
  if (spec.kind == Kind::relocatable_ptx) {
    require_content(file.bytes());
    if (packer.add_relocatable_ptx(file) == 0) {
      warnings.emplace_back("it holds no relocatable PTX; compile it with -dc and a compute_ code");
    }
    return warnings;
  }
  Image image = read_image(file, spec.kind, spec.arch, warnings);
  image.identifier = request.identifier;
  if (spec.kind == Kind::ltoir) {
    image.options = request.ltoir_options;
  } else {
    image.options = spec.kind == Kind::ptx ? request.ptx_options : request.tileir_options;
  }
  packer.add(image);
  // NVIDIA's packer takes any text with a version, so this must not stop a build that works.
  if (spec.kind == Kind::ptx && !request.strict && ptx_target(image.content.bytes())) {
    try {
      verify_ptx(image.content.bytes());
    } catch (const Error& error) {
      warnings.emplace_back(error.what());
    }
  }
  return warnings;
}

int run(const Arguments& arguments) {
  if (arguments.has("version")) {
    write_standard_output("fatbin " FATBIN_VERSION ", an open replacement for fatbinary\n");
    return 0;
  }
  const PackRequest request = read_pack_request(arguments);
  write_packed(pack(request), arguments);
  // nvcc's device link of a program without machine code rightly has no images.
  if (request.images.empty() && !arguments.has("link")) {
    warn("no images were given, so the fatbin is empty; add them with --image3");
  }
  if (!arguments.has("create") && !arguments.has("embedded-fatbin")) {
    warn("nothing was written; name an output with --create or --embedded-fatbin");
  }
  return 0;
}

}  // namespace

Options fatbinary_options() {
  return {
      {"create", "create", "FILE", "Write the fatbin to this file."},
      {"embedded-fatbin", "fatbin", "FILE",
       "Write the fatbin as the C file that nvcc's host code includes. To put a fatbin into a "
       "program of your own, use 'fatbin embed'."},
      {"image3", "image3", "kind=elf|ptx|nvvm,sm=ARCH|auto,file=FILE",
       "Add a cubin (elf), PTX or LTO IR (nvvm) for an architecture such as 90 or 90a. With "
       "sm=auto, the architecture is read from the cubin or PTX.",
       many},
      {"image2", "image2", "kind=reloc|tileir,file=FILE",
       "Add the relocatable PTX of a host object or archive (reloc), or Tile IR (tileir).", many},
      {"image", "im", "profile=sm_N|compute_N,file=FILE",
       "Add a cubin for sm_N, or PTX for compute_N. NVIDIA's fatbinary had this form before CUDA "
       "13.",
       many},
      {"ident", "ident", "TEXT", "Store this text with the images, as the name of their source."},
      {"cmdline", "cmdline", "OPTIONS",
       "Store these ptxas options with PTX. The driver uses them when it compiles the PTX."},
      {"cicc-cmdline", "cicc-cmdline", "OPTIONS",
       "Store these options with LTO IR, for the device linker."},
      {"tileir-cmdline", "tileir-cmdline", "OPTIONS", "Store these tileiras options with Tile IR."},
      {"compress", "compress", "true|false", "With false, compress nothing. The default is true."},
      {"compress-all", "compress-all", "",
       "Compress all cubins too. By default, only those of more than 10 MB are compressed."},
      {"compress-mode", "compress-mode", "default|speed|balance|size|none",
       "Choose the compression. The mode speed uses LZ4. The modes balance, which is the default, "
       "and size use zstd, which needs a driver for CUDA 12.4 or later. The mode size compresses "
       "cubins too."},
      {"compress-level", "compress-level", "N", "Use zstd at this level, whatever the mode."},
      {"concat", "concat", "",
       "Compress the images of each kind together, as CUDA 13.4 does. Older drivers overlook these "
       "images."},
      {"debug", "g", "", "Mark the images as debug code, and compress cubins."},
      {"device-c", "c", "",
       "Treat the code as relocatable. Cubins are compressed, and --embedded-fatbin puts the "
       "fatbin where a device link finds it."},
      {"link", "link", "",
       "Treat the code as the result of a device link, so that --embedded-fatbin writes the form "
       "that nvcc's link step includes."},
      {"no-asm", "no-asm", "",
       "Make --embedded-fatbin write a C array in place of an assembler block."},
      {"64", "64", "", "Mark the images as 64-bit code. This is the default."},
      {"32", "32", "", "Mark the images as 32-bit code."},
      {"cuda", "cuda", "", "Mark the images as CUDA code."},
      {"opencl", "opencl", "", "Mark the images as OpenCL code."},
      {"host", "host", "linux|windows|mac",
       "Mark the images for this operating system. The default is linux."},
      {"version", "V", "", "Print the version."},
  };
}

PackRequest read_pack_request(const Arguments& arguments) {
  PackRequest request;
  if (const std::string mode = environment("FATBIN_DEFAULT_COMPRESS_MODE"); !mode.empty()) {
    request.options.set("compress-mode", mode);
  }
  // fatbinary puts the images of --image2 last.
  std::vector<ImageSpec> last_images;
  Strings inputs = arguments.options_files();
  for (const auto& [option, value] : arguments.given()) {
    if (option.name.starts_with("image")) {
      auto& images = option.name == "image2" ? last_images : request.images;
      inputs.push_back(images.emplace_back(ImageSpec::parse(option.name, value)).file);
    } else {
      request.options.set(option.short_name,
                          option.value.empty() ? std::nullopt : std::optional<Bytes>(value));
    }
  }
  require_distinct(inputs, {arguments.value("create").value_or(""),
                            arguments.value("embedded-fatbin").value_or("")});
  request.images.insert(request.images.end(), last_images.begin(), last_images.end());
  request.identifier = arguments.value("ident").value_or("");
  request.ptx_options = arguments.value("cmdline").value_or("");
  request.ltoir_options = arguments.value("cicc-cmdline").value_or("");
  request.tileir_options = arguments.value("tileir-cmdline").value_or("");
  return request;
}

Rope pack(const PackRequest& request) {
  Packer packer(request.options);
  Strings files;
  for (const ImageSpec& spec : request.images) {
    const Blob file = read_file(files.emplace_back(spec.file));
    for (const std::string& warning :
         about(spec.file, [&] { return add_image(packer, spec, file, request); })) {
      // A build labels PTX with the architecture that it stands in for, which may have a suffix.
      if (!request.strict || spec.kind != Kind::ptx) {
        warn(formatted("{}: {}", spec.file, warning));
      }
    }
  }
  for (const std::string& sentence : shadowed_images(packer.entries())) {
    if (request.strict) {
      throw Error("{}: {}", join(files, ", "), sentence);
    }
    warn(sentence);
  }
  return packer.pack();
}

void write_packed(const Rope& fatbin, const Arguments& arguments) {
  OutputSet outputs;
  if (arguments.has("create")) {
    outputs.add(arguments.required("create")).write(fatbin);
  }
  if (arguments.has("embedded-fatbin")) {
    OutputFile& file = outputs.add(arguments.required("embedded-fatbin"));
    // MSVC has no assembler blocks.
    const bool use_assembler = !arguments.has("no-asm") && !on_windows;
    write_include_file(fatbin, {arguments.has("device-c"), arguments.has("link"), use_assembler},
                       [&](Bytes text) { file.write(text); });
  }
  outputs.commit();
}

Command pack_command() {
  return {"",
          "--create=FILE --image3=kind=elf,sm=90,file=CUBIN [options]",
          "Pack images, such as cubins and PTX, into a fatbin, from which the driver picks the one "
          "for its GPU. The options are those of NVIDIA's fatbinary.",
          Command::Operands::none,
          fatbinary_options(),
          run};
}

}  // namespace fatbin
