#include <algorithm>
#include <set>

#include "embed/embedding.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

std::string section_of(const Embedding& embedding) {
  if (embedding.large) {
    return std::string(large_section_prefix) + embedding.section;
  }
  return embedding.section.empty() ? ".rodata" : embedding.section;
}

std::string render_for(const Embedding& embedding, std::string_view file_name) {
  const bool in_section = embedding.large || !embedding.section.empty();
  return render(file_name, {{"SYMBOL", embedding.symbol},
                            {"TAG", embedding.suffix},
                            {"STORED_SIZE", std::to_string(embedding.data.size())},
                            {"LABELS_SIZE", std::to_string(embedding.labels.size())},
                            {"OFFSET", std::to_string(embedding.offset)},
                            {"SIZE", std::to_string(embedding.size)},
                            {"HAS_POINTER", embedding.has_pointer ? "1" : "0"},
                            {"IN_SECTION", in_section ? "1" : "0"},
                            {"SECTION", section_of(embedding)}});
}

std::string render_for(const EmbedOptions& options, std::string_view file_name) {
  return render(file_name,
                {{"NAME", options.name}, {"PACK", options.name}, {"TAG", options.suffix()}});
}

/// Appends a file of runtime/, with its own headers in place of the lines that include them.
void append_runtime(std::string& text, std::string_view file_name,
                    std::set<std::string_view>& seen) {
  if (!seen.insert(file_name).second) {
    return;
  }
  for (std::string_view rest = template_text(file_name); !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (consume(line, "#include \"")) {
      append_runtime(text, line.substr(0, line.find('"')), seen);
    } else if (line != "#pragma once") {
      text.append(line).push_back('\n');
    }
  }
}

std::string render_reader(const EmbedOptions& pack, bool has_decoder, const std::string& decoder) {
  return render("unpack.c.in", {{"PACK", pack.name},
                                {"TAG", pack.suffix()},
                                {"HAS_DECODER", has_decoder ? "1" : "0"},
                                {"DECODER", decoder}});
}

/// The part of an unpacker that opens the pack, and gives its modules by number.
std::string pack_reader_for(const EmbedOptions& options) {
  std::string decoder;
  std::set<std::string_view> seen;
  append_runtime(decoder, "pack.c", seen);
  return render_reader(options, true, decoder);
}

std::string table_as_source(const Embedding& embedding, const Embedding::Table& table) {
  using Of = Embedding::Table::Of;
  const std::string_view number = table.elements == Of::ints ? "const int" : "const size_t";
  const std::string_view pointer =
      table.elements == Of::images ? "const unsigned char *" : "const char *";
  const std::string array =
      embedding.symbol + (table.elements == Of::labels ? "_labels" : "_words");
  Strings cells;
  for (const std::uint64_t value : table.values) {
    cells.push_back(table.has_pointers() ? formatted("({}){} + {}", pointer, array, value)
                                         : std::to_string(value));
  }
  const bool has_rows = table.shape.size() == 2;
  const std::size_t width = has_rows ? table.shape.back() : 1;
  std::string rows;
  for (std::size_t start = 0; start < cells.size(); start += width) {
    const std::string row = join(std::span(cells).subspan(start, width), ", ");
    rows += has_rows ? formatted("{{{}}},\n", row) : row + ",\n";
  }
  std::string shape;
  for (const std::size_t extent : table.shape) {
    shape += formatted("[{}]", extent);
  }
  return render("table.c.in", {{"TYPE", table.has_pointers() ? formatted("{}const", pointer)
                                                             : std::string(number)},
                               {"TABLE", table.name + embedding.suffix},
                               {"SHAPE", shape},
                               {"ROWS", rows}});
}

std::string table_as_llvm_ir(const Embedding& embedding, const Embedding::Table& table) {
  using Of = Embedding::Table::Of;
  const bool of_labels = table.elements == Of::labels;
  const std::string number = table.elements == Of::ints ? "i32" : "i64";
  const std::string array = embedding.symbol + (of_labels ? ".labels" : ".data");
  const std::uint64_t array_size = of_labels ? embedding.labels.size() : embedding.data.size();
  Strings cells;
  for (const std::uint64_t value : table.values) {
    cells.push_back(
        table.has_pointers()
            ? formatted("i8* getelementptr inbounds ([{0} x i8], [{0} x i8]* @{1}, i64 0, i64 {2})",
                        array_size, array, value)
            : formatted("{} {}", number, value));
  }
  return render("table.ll.in", {{"TABLE", table.name + embedding.suffix},
                                {"COUNT", std::to_string(cells.size())},
                                {"TYPE", table.has_pointers() ? "i8*" : number},
                                {"ROWS", join(cells, ",\n")}});
}

}  // namespace

void write_embedding_as_source(const Embedding& embedding, const TextSink& sink) {
  write_with_data(render_for(embedding, "source.c.in"), embedding.data, DataSyntax::c_words, sink);
  if (!embedding.labels.empty()) {
    write_with_data(render_for(embedding, "labels.c.in"), Rope(embedding.labels),
                    DataSyntax::c_words, sink);
  }
  for (const Embedding::Table& table : embedding.tables) {
    sink(table_as_source(embedding, table));
  }
  for (const Embedding::Module& module : embedding.modules) {
    sink(render("registration.c.in", {{"SYMBOL", embedding.symbol},
                                      {"ID", module.id},
                                      {"WORD", std::to_string(module.offset / 8)}}));
  }
}

void write_embedding_as_llvm_ir(const Embedding& embedding, const TextSink& sink) {
  if (!embedding.modules.empty()) {
    throw Error("--relocatable needs --object or --source; nvlink cannot read LLVM IR");
  }
  write_with_data(render_for(embedding, "module.ll.in"), embedding.data, DataSyntax::llvm_string,
                  sink);
  if (!embedding.labels.empty()) {
    write_with_data(render_for(embedding, "labels.ll.in"), Rope(embedding.labels),
                    DataSyntax::llvm_string, sink);
  }
  for (const Embedding::Table& table : embedding.tables) {
    sink(table_as_llvm_ir(embedding, table));
  }
}

std::string header_for(const EmbedOptions& options) {
  return render_for(options, options.solid ? "solid_header.h.in" : "header.h.in");
}

std::string header_for_variants(const EmbedOptions& options, const Strings& macros) {
  Strings arguments;
  for (std::size_t number = 1; number <= macros.size(); ++number) {
    arguments.push_back(formatted("fatbin_value{}", number));
  }
  return render("variant_header.h.in",
                {{"NAME", options.name},
                 {"TAG", options.suffix()},
                 {"SOLID", options.solid ? "1" : "0"},
                 {"COUNT", std::to_string(macros.size())},
                 {"MACROS", join(macros, ", ")},
                 {"PARAMETERS", "const char *" + join(arguments, ", const char *")},
                 {"ARGUMENTS", join(arguments, ", ")}});
}

std::string header_for_headers(const EmbedOptions& options) {
  return render_for(options, "headers_header.h.in");
}

std::string cxx_header_for(const EmbedOptions& options, const Strings& macros) {
  // The host code may define the macros too, so the parameters have other names.
  return render(macros.empty() ? "module.hpp.in" : "variant_modules.hpp.in",
                {{"NAME", options.name},
                 {"TAG", options.suffix()},
                 {"SOLID", options.solid ? "1" : "0"},
                 {"MACROS", join(macros, " ")},
                 {"PARAMETERS", join(prefixed("const ::fatbin::VariantValue& of_", macros), ", ")},
                 {"ARGUMENTS", join(prefixed("of_", macros), ".text(), ") + ".text()"}});
}

std::string standing_alone(const std::string& cxx_header, const std::string& c_header,
                           const std::string& name) {
  std::string runtime = "#ifndef FATBIN_LAUNCHING\n#define FATBIN_LAUNCHING\n";
  std::set<std::string_view> seen;
  append_runtime(runtime, "embedded.hpp", seen);
  return replace_all(
      replace_all(cxx_header, formatted("#include \"{}.fatbin.h\"\n", name), c_header),
      "#include <fatbin/embedded.hpp>", runtime + "#endif");
}

std::string pack_reader_with_include(const EmbedOptions& pack, bool has_decoder) {
  return render_reader(pack, has_decoder,
                       has_decoder ? "#include \"pack.c\"" : "#include \"pack.h\"");
}

std::string module_unpackers(const EmbedOptions& pack, const Strings& names) {
  std::string text;
  for (std::size_t number = 0; number < names.size(); ++number) {
    text += render("unpack_module.c.in", {{"NAME", names[number]},
                                          {"PACK", pack.name},
                                          {"MODULE", std::to_string(number)},
                                          {"TAG", pack.suffix()}});
  }
  return text;
}

std::string variant_unpackers(const EmbedOptions& options) {
  return render_for(options, "unpack_variants.c.in");
}

std::string unpacker_for(const EmbedOptions& options) {
  return options.solid ? pack_reader_for(options) + module_unpackers(options, {options.name}) : "";
}

std::string unpacker_for_variants(const EmbedOptions& options) {
  return options.solid ? pack_reader_for(options) + variant_unpackers(options) : "";
}

}  // namespace fatbin
