#include "cli/command.hpp"
#include "embed/embedding.hpp"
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
  for (const char* option : {"source", "llvm-ir", "header"}) {
    texts.push_back(arguments.value(option).value_or(""));
  }
  if (std::erase(texts, "-") != 0) {
    texts.emplace_back("/dev/stdout");
  }
  extend(texts, {arguments.value("object").value_or(""), arguments.value("pack").value_or("")});
  return texts;
}

int run_embed(const Arguments& arguments) {
  const EmbedOptions options{
      .name = arguments.required("name"),
      .tag = arguments.value("tag").value_or(""),
      .relocatable = arguments.has("relocatable"),
      .large = arguments.has("large"),
      .solid = arguments.has("solid"),
      .solid_mode = parse_compress_mode(arguments.value("compress-mode").value_or("default"))};
  options.validate();
  const bool data_outside_source = arguments.has("object") || arguments.has("llvm-ir");
  if (!data_outside_source && !arguments.has("source") && !arguments.has("header") &&
      !arguments.has("pack")) {
    throw Error("name an output: --object, --source, --llvm-ir or --header");
  }
  if (!options.solid && (arguments.has("compress-mode") || arguments.has("pack"))) {
    throw Error("--compress-mode and --pack need --solid; 'fatbin repack' recompresses a fatbin");
  }

  const std::string& path = arguments.operands().front();
  Strings inputs = arguments.options_files();
  inputs.push_back(path);
  require_distinct(inputs, embed_outputs(arguments));
  const Blob file = read_file(path);
  const Embedding embedding = about(path, [&] { return prepare_embedding(file, options); });

  OutputSet outputs;
  if (arguments.has("object")) {
    const Target target =
        arguments.has("target") ? Target::parse(arguments.required("target")) : Target::host();
    const Rope object = about(path, [&] { return embedding_as_object(embedding, target); });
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
    if (!options.solid || !data_outside_source) {
      write_embedding_as_source(embedding, source);
    }
    if (options.solid) {
      source(unpacker_for(options));
    }
  }
  if (arguments.has("header")) {
    open_text(outputs, arguments.required("header"))(header_for(options));
  }
  outputs.commit();
  return 0;
}

}  // namespace

Command embed_command() {
  return {
      "embed",
      "FILE --name NAME --object FILE --header FILE [options]",
      "Turn a fatbin, cubin or PTX file into something that links into a program.",
      Command::Operands::one,
      {
          {"name", "", "NAME", "The program sees NAME_fatbin and NAME_fatbin_size."},
          {"tag", "", "TAG", "Keep the symbols apart from those of another fatbin called NAME."},
          {"object", "", "FILE", "Write an ELF or COFF object."},
          {"source", "", "FILE|-", "Write portable C."},
          {"llvm-ir", "", "FILE|-", "Write a host module of LLVM IR."},
          {"header", "", "FILE|-", "Write the declarations, for C and C++."},
          {"target", "", "TRIPLE", "The object's platform, such as aarch64-linux-gnu."},
          {"relocatable", "", "", "Make the code an input of nvcc's device link."},
          {"large", "", "", "Place the data so that more than 2 GiB links."},
          {"solid", "", "",
           "Compress across architectures; the program sees NAME_fatbin_unpack. --source then "
           "holds\n      the unpacker, and the data only if there is no --object or --llvm-ir."},
          {"compress-mode", "", "speed|balance|size", "The effort of --solid. Default: balance."},
          {"pack", "", "FILE", "Write the solid pack by itself."},
      },
      run_embed};
}

}  // namespace fatbin
