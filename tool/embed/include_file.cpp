#include "embed/include_file.hpp"

#include "container/host_file.hpp"
#include "support/format.hpp"

namespace fatbin {
namespace {

std::string digest_for_label(const Rope& fatbin, IncludeFileStyle style) {
  std::string hashes = style.relocatable ? "relocatable" : "";
  for (const Blob& piece : fatbin.pieces()) {
    hashes += to_bytes(std::hash<Bytes>()(piece.bytes()));
  }
  return formatted("{:x}", std::hash<Bytes>()(hashes));
}

}  // namespace

void write_include_file(const Rope& fatbin, IncludeFileStyle style, const TextSink& sink) {
  const std::string_view definition =
      template_text(style.use_assembler ? "include_asm.h.in" : "include_array.h.in");
  const std::string text = render(
      "include.h.in", {{"DEFINITION", std::string(definition)},
                       {"SECTION", std::string(style.relocatable ? section::relocatable_fatbins
                                                                 : section::fatbins)},
                       {"DIGEST", style.use_assembler ? digest_for_label(fatbin, style) : ""},
                       {"WORD_COUNT", std::to_string(fatbin.size() / 8)},
                       {"RELOCATABLE", style.relocatable ? "1" : "0"},
                       {"LINKED", style.linked ? "1" : "0"}});
  write_with_data(text, fatbin,
                  style.use_assembler ? DataSyntax::assembler_words : DataSyntax::c_words, sink);
}

}  // namespace fatbin
