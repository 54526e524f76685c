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
                            {"OFFSET", std::to_string(embedding.offset)},
                            {"SIZE", std::to_string(embedding.size)},
                            {"IN_SECTION", in_section ? "1" : "0"},
                            {"SECTION", section_of(embedding)}});
}

std::string render_for(const EmbedOptions& options, std::string_view file_name) {
  return render(
      file_name,
      {{"NAME", options.name}, {"PACK", options.name}, {"MODULE", "0"}, {"TAG", options.suffix()}});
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
    } else {
      text.append(line).push_back('\n');
    }
  }
}

}  // namespace

void write_embedding_as_source(const Embedding& embedding, const TextSink& sink) {
  write_with_data(render_for(embedding, "source.c.in"), embedding.data, DataSyntax::c_words, sink);
  if (!embedding.suffix.empty()) {
    sink(render_for(embedding, "plain_names.c.in"));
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
  if (!embedding.suffix.empty()) {
    sink(render_for(embedding, "plain_names.ll.in"));
  }
}

std::string header_for(const EmbedOptions& options) {
  return render_for(options, options.solid ? "solid_header.h.in" : "header.h.in");
}

std::string unpacker_for(const EmbedOptions& options) {
  std::string decoder;
  std::set<std::string_view> seen;
  append_runtime(decoder, "pack.c", seen);
  return render("unpack.c.in", {{"PACK", options.name},
                                {"TAG", options.suffix()},
                                {"HAS_DECODER", "1"},
                                {"DECODER", decoder}}) +
         render_for(options, "unpack_module.c.in") +
         (options.tag.empty() ? "" : render_for(options, "plain_unpack.c.in"));
}

}  // namespace fatbin
