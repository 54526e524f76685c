#include "embed/embedding.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

std::string section_of(const Embedding& embedding) {
  if (embedding.large) {
    return std::string(large_section_prefix) + embedding.section;
  }
  return embedding.section.empty() ? ".rodata" : embedding.section;
}

}  // namespace

void write_embedding_as_source(const Embedding& embedding, const TextSink& sink) {
  const bool in_section = embedding.large || !embedding.section.empty();
  write_with_data(render("source.c.in", {{"SYMBOL", embedding.symbol},
                                         {"OFFSET", std::to_string(embedding.offset)},
                                         {"SIZE", std::to_string(embedding.size)},
                                         {"IN_SECTION", in_section ? "1" : "0"},
                                         {"SECTION", section_of(embedding)}}),
                  embedding.data, DataSyntax::c_words, sink);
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
  write_with_data(render("module.ll.in", {{"STORED_SIZE", std::to_string(embedding.data.size())},
                                          {"OFFSET", std::to_string(embedding.offset)},
                                          {"SIZE", std::to_string(embedding.size)},
                                          {"SECTION", section_of(embedding)},
                                          {"SYMBOL", embedding.symbol}}),
                  embedding.data, DataSyntax::llvm_string, sink);
}

std::string header_for(const EmbedOptions& options) {
  return render(options.solid ? "solid_header.h.in" : "header.h.in", {{"NAME", options.name}});
}

std::string unpacker_for(const EmbedOptions& options) {
  return render("unpack.c.in", {{"NAME", options.name}});
}

}  // namespace fatbin
