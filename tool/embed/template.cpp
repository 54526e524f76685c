#include "embed/template.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace fatbin {
namespace {

constexpr std::size_t words_per_line = 8;
constexpr std::size_t block_size = 8 * words_per_line * 1024;

constexpr auto hex_pairs = [] {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<std::array<char, 2>, 256> pairs{};
  for (std::size_t byte = 0; byte < pairs.size(); ++byte) {
    pairs[byte] = {digits[byte >> 4], digits[byte & 0xf]};
  }
  return pairs;
}();

char* put(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

char* put_hex(char* out, char byte) {
  std::memcpy(out, hex_pairs[static_cast<unsigned char>(byte)].data(), 2);
  return out + 2;
}

char* put_word_lines(char* out, Bytes block, std::string_view line_start,
                     std::string_view line_end) {
  for (std::size_t line = 0; line < block.size(); line += 8 * words_per_line) {
    out = put(out, line_start);
    const std::size_t end = std::min(block.size(), line + (8 * words_per_line));
    for (std::size_t word = line; word < end; word += 8) {
      *out++ = '0';
      *out++ = 'x';
      for (std::size_t byte = 8; byte-- > 0;) {
        out = put_hex(out, block[word + byte]);
      }
      *out++ = ',';
    }
    out = put(out - 1, line_end);
  }
  return out;
}

char* put_block(char* out, Bytes block, DataSyntax syntax) {
  if (syntax == DataSyntax::c_words) {
    return put_word_lines(out, block, "", ",\n");
  }
  if (syntax == DataSyntax::assembler_words) {
    return put_word_lines(out, block, "\".quad ", "\\n\"\n");
  }
  for (const char byte : block) {
    *out++ = '\\';
    out = put_hex(out, byte);
  }
  return out;
}

}  // namespace

std::string render(std::string_view file_name, TemplateValues values) {
  std::string text(template_text(file_name));
  for (const auto& [key, value] : values) {
    text = replace_all(text, std::string("@").append(key).append("@"), value);
  }
  return text;
}

void write_with_data(std::string_view text, const Rope& data, DataSyntax syntax,
                     const TextSink& sink) {
  constexpr std::string_view marker = "@DATA@";
  const std::size_t position = text.find(marker);
  sink(text.substr(0, position));

  std::string block;
  std::string spelled(3 * std::min<std::size_t>(block_size, data.size()) + 16, '\0');
  const auto flush = [&] {
    const char* end = put_block(spelled.data(), block, syntax);
    sink({spelled.data(), static_cast<std::size_t>(end - spelled.data())});
    block.clear();
  };
  for (const Blob& piece : data.pieces()) {
    for (Bytes rest = piece.bytes(); !rest.empty();) {
      const Bytes part = rest.substr(0, block_size - block.size());
      block += part;
      rest.remove_prefix(part.size());
      if (block.size() == block_size) {
        flush();
      }
    }
  }
  flush();
  sink(text.substr(position + marker.size()));
}

}  // namespace fatbin
