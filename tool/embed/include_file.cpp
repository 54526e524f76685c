#include "embed/include_file.hpp"

#include "container/host_file.hpp"

namespace fatbin {

void write_include_file(const Rope& fatbin, IncludeFileStyle style, const TextSink& sink) {
  const std::string_view definition =
      template_text(style.use_assembler ? "include_asm.h.in" : "include_array.h.in");
  const std::string text = render(
      "include.h.in", {{"DEFINITION", std::string(definition)},
                       {"SECTION", std::string(style.relocatable ? section::relocatable_fatbins
                                                                 : section::fatbins)},
                       {"WORD_COUNT", std::to_string(fatbin.size() / 8)},
                       {"RELOCATABLE", style.relocatable ? "1" : "0"},
                       {"LINKED", style.linked ? "1" : "0"}});
  write_with_data(text, fatbin,
                  style.use_assembler ? DataSyntax::assembler_words : DataSyntax::c_words, sink);
}

}  // namespace fatbin
