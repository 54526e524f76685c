#include <algorithm>
#include <iterator>

#include "cli/command.hpp"
#include "cli/step_commands.hpp"
#include "container/input.hpp"
#include "embed/tables.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

TextSink open_text(OutputSet& outputs, const std::string& path) {
  if (path == "-") {
    return write_standard_output;
  }
  return [&file = outputs.add(path)](Bytes text) { file.write(text); };
}

/// Several texts may follow one another on standard output, so it counts once.
Strings embed_outputs(const Arguments& arguments) {
  Strings texts;
  for (const char* option : {"source", "llvm-ir", "header", "cxx-header"}) {
    texts.push_back(arguments.value(option).value_or(""));
  }
  if (std::erase(texts, "-") != 0) {
    texts.emplace_back("/dev/stdout");
  }
  extend(texts, {arguments.value("object").value_or(""), arguments.value("pack").value_or("")});
  return texts;
}

EmbedOptions embed_options(const Arguments& arguments, const std::string& name) {
  EmbedOptions options{
      .name = name,
      .tag = arguments.value("tag").value_or(""),
      .relocatable = arguments.has("relocatable"),
      .large = arguments.has("large"),
      .solid = arguments.has("solid"),
      .data = arguments.has("data"),
      .solid_mode = parse_compress_mode(arguments.value("compress-mode").value_or("default"))};
  options.validate();
  if (!options.solid && (arguments.has("compress-mode") || arguments.has("pack"))) {
    throw Error("--compress-mode and --pack need --solid; 'fatbin repack' recompresses a fatbin");
  }
  return options;
}

void protect_embed_inputs(const Arguments& arguments, Strings inputs) {
  extend(inputs, arguments.options_files());
  require_distinct(inputs, embed_outputs(arguments));
}

/// The code that goes with an embedding.
struct Accessors {
  std::string header;
  /// It follows the data in the source, and stands there alone if another output has the data.
  std::string unpacker = {};
  /// Empty for what the driver cannot load.
  std::string cxx_header = {};
};

/// `subject` is what an error names.
void write_embedding(const Arguments& arguments, const Embedding& embedding,
                     const std::string& subject, const Accessors& accessors) {
  OutputSet outputs;
  if (arguments.has("object")) {
    const Target target =
        arguments.has("target") ? Target::parse(arguments.required("target")) : Target::host();
    const Rope object = about(subject, [&] { return embedding_as_object(embedding, target); });
    outputs.add(arguments.required("object")).write(object);
  }
  if (arguments.has("pack")) {
    outputs.add(arguments.required("pack")).write(embedding.data);
  }
  if (arguments.has("llvm-ir")) {
    write_embedding_as_llvm_ir(embedding, open_text(outputs, arguments.required("llvm-ir")));
  }
  if (arguments.has("source")) {
    const TextSink source = open_text(outputs, arguments.required("source"));
    if (accessors.unpacker.empty() || !(arguments.has("object") || arguments.has("llvm-ir"))) {
      write_embedding_as_source(embedding, source);
    }
    source(accessors.unpacker);
  }
  if (arguments.has("header")) {
    open_text(outputs, arguments.required("header"))(accessors.header);
  }
  if (arguments.has("cxx-header")) {
    if (accessors.cxx_header.empty() || arguments.has("data") || arguments.has("relocatable")) {
      throw Error("--cxx-header is for modules that the driver can load");
    }
    open_text(outputs, arguments.required("cxx-header"))(
        standing_alone(accessors.cxx_header, accessors.header, arguments.required("name")));
  }
  outputs.commit();
}

/// A program can only hand such a file to nvJitLink.
void require_one_container(const Arguments& arguments, const std::string& path) {
  if (arguments.has("one-container") && read_any_file(path).size() > 1) {
    throw Error(
        "{}: it has a container for each source, and nvJitLink would read only the first; give "
        "each "
        "source an add_fatbin of its own",
        path);
  }
}

/// Each container of the files is a module, wherever it lies in them.
void write_pack_alone(const Arguments& arguments) {
  const EmbedOptions options = embed_options(arguments, arguments.value("name").value_or("pack"));
  protect_embed_inputs(arguments, arguments.operands());
  std::vector<Container> modules;
  for (const std::string& path : arguments.operands()) {
    std::ranges::move(read_any_file(path, Search::everywhere), std::back_inserter(modules));
  }
  const std::string subject =
      arguments.operands().size() == 1 ? arguments.operands().front() : arguments.required("pack");
  const Embedding embedding = about(subject, [&] {
    if (modules.empty()) {
      throw Error("there is no device code to pack");
    }
    return prepare_solid_embedding(std::move(modules), options);
  });
  write_file(arguments.required("pack"), embedding.data);
}

void embed_variants(const Arguments& arguments, const EmbedOptions& options, const Blob& file,
                    const std::string& unpacker) {
  const std::string& path = arguments.operands().front();
  const VariantList list = about(path, [&] { return read_variant_list(file.bytes(), path); });
  Strings inputs;
  for (const VariantList::Variant& variant : list.variants) {
    require_one_container(arguments, inputs.emplace_back(variant.path));
  }
  protect_embed_inputs(arguments, inputs);
  write_embedding(
      arguments, about(path, [&] { return prepare_variants(list, options); }), path,
      {header_for_variants(options, list.macros), unpacker, cxx_header_for(options, list.macros)});
}

void embed_headers(const Arguments& arguments, const EmbedOptions& options) {
  if (options.solid || options.relocatable || options.data) {
    throw Error("--nvrtc-headers excludes --solid, --relocatable and --data");
  }
  const Strings folders = arguments.has("base-dir") ? arguments.values("base-dir") : Strings{"."};
  write_embedding(arguments, prepare_headers(arguments.operands(), folders, options), options.name,
                  {header_for_headers(options)});
}

int run_embed(const Arguments& arguments) {
  const bool are_headers = arguments.has("nvrtc-headers");
  if (arguments.has("base-dir") && !are_headers) {
    throw Error("--base-dir needs --nvrtc-headers");
  }
  const bool is_for_program = arguments.has("object") || arguments.has("llvm-ir") ||
                              arguments.has("source") || arguments.has("header") ||
                              arguments.has("cxx-header");
  if (!is_for_program && !are_headers && arguments.has("pack")) {
    write_pack_alone(arguments);
    return 0;
  }
  if (arguments.operands().size() > 1 && !are_headers) {
    throw Error(
        "stray word '{}'; only --nvrtc-headers, or --solid --pack with no other output, takes "
        "several files",
        printable(arguments.operands()[1]));
  }
  const EmbedOptions options = embed_options(arguments, arguments.required("name"));
  if (!is_for_program) {
    throw Error("name an output: --object, --source, --llvm-ir or --header");
  }
  protect_embed_inputs(arguments, arguments.operands());
  if (are_headers) {
    embed_headers(arguments, options);
    return 0;
  }
  const std::string& path = arguments.operands().front();
  const Blob file = read_file(path);
  if (arguments.has("variants") || (!options.data && is_variant_list(file.bytes()))) {
    embed_variants(arguments, options, file, unpacker_for_variants(options));
    return 0;
  }
  require_one_container(arguments, path);
  const Embedding embedding = about(path, [&] { return prepare_embedding(file, options); });
  write_embedding(arguments, embedding, path,
                  {header_for(options), unpacker_for(options), cxx_header_for(options, {})});
  return 0;
}

int run_embed_step(const Arguments& arguments) {
  if (!arguments.has("solid")) {
    return run_embed(arguments);
  }
  const EmbedOptions options = embed_options(arguments, arguments.required("name"));
  const std::string& list = arguments.operands().front();
  const Blob text = read_file(list);
  if (is_variant_list(text.bytes())) {
    embed_variants(arguments, options, text, "");
    return 0;
  }
  std::vector<Container> modules;
  for (const std::string& path : split(clean_text(text.bytes()), "\n")) {
    const Blob file = read_file(path);
    modules.push_back(about(path, [&] { return read_solid_module(file); }));
  }
  const Embedding embedding =
      about(list, [&] { return prepare_solid_embedding(std::move(modules), options); });
  write_embedding(arguments, embedding, list, {header_for(options)});
  return 0;
}

}  // namespace

Command embed_command() {
  return {
      "embed",
      "FILE --name NAME --object FILE --header FILE [options]",
      "Turn a fatbin, cubin, PTX file or list of variants into an object and a header for a "
      "program.",
      Command::Operands::several,
      {
          {"name", "", "NAME",
           "Name the symbols. The program finds the bytes at NAME_fatbin, and their number in "
           "NAME_fatbin_size."},
          {"tag", "", "TAG",
           "End the symbols in _TAG, so that two fatbins of the same name can share a program. The "
           "header leads the usual names to them."},
          {"object", "", "FILE", "Write the data as an ELF or COFF object, ready to link."},
          {"source", "", "FILE|-",
           "Write the data as portable C. Here and below, - means standard output."},
          {"llvm-ir", "", "FILE|-", "Write the data as a module of LLVM IR for the host."},
          {"header", "", "FILE|-",
           "Write a header for C and C++ that declares the symbols. It holds no data, so it stays "
           "the same when the kernels change."},
          {"cxx-header", "", "FILE|-",
           "Write a header for typed launches from C++17, which declares NAME_module. It needs no "
           "other header, and the program links with -ldl."},
          {"target", "", "TRIPLE",
           "Write the object for this platform, such as aarch64-linux-gnu. The default is the one "
           "that this program runs on."},
          {"relocatable", "", "", "Put the code where nvcc's device link finds it."},
          {"data", "", "", "Embed any file as plain bytes, with a NUL after them."},
          {"variants", "", "",
           "With --data, read the file as a list of variants, and embed the files that it names."},
          {"large", "", "",
           "Place the data so that a program with more than 2 GiB of it can be linked."},
          {"solid", "", "",
           "Compress all images together as a solid pack, which the program unpacks by calling "
           "NAME_fatbin_unpack. That function goes into the file of --source, and so does the data "
           "unless --object or --llvm-ir is given."},
          {"compress-mode", "", "speed|balance|size",
           "Choose how hard --solid compresses. The default is balance."},
          {"pack", "", "FILE",
           "With --solid, write the pack as a file of its own. If this is the only output, no "
           "--name is needed, and the input may be several files, including objects, libraries and "
           "programs. Each fatbin in them becomes one module of the pack."},
          {"nvrtc-headers", "", "",
           "Embed one or more header files in place of device code, for a program that compiles "
           "with NVRTC at run time."},
          {"base-dir", "", "FOLDER",
           "With --nvrtc-headers, name each header by its path below this folder. The default is "
           "the current folder.",
           Option::Count::many},
      },
      run_embed};
}

Command embed_step_command() {
  Options options = embed_command().options;
  options.push_back({"one-container", "", "", "Refuse a file that has several."});
  return {"step embed",
          "FILE --name NAME [options]",
          "As embed, but --solid packs the lines or variants of FILE, and writes no unpacker.",
          Command::Operands::several,
          options,
          run_embed_step};
}

}  // namespace fatbin
