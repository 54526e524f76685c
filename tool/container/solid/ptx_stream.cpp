#include "container/solid/ptx_stream.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.hpp"

namespace fatbin::solid {
namespace {

/// A longer line is a table of data, or the like, which stays with its image.
constexpr std::size_t longest_shared_template = 250;

struct Operand {
  unsigned marker;
  std::uint32_t number = 0;
  Bytes name = {};
};

struct Line {
  std::string pattern;
  std::vector<Operand> operands;

  void add(const Operand& operand) {
    pattern += static_cast<char>(operand.marker);
    operands.push_back(operand);
  }
};

constexpr bool is_name_character(char c) { return is_word_character(c) || c == '$'; }

/// Only what would be written in the same way again.
std::optional<std::uint32_t> plain_number(Bytes digits) {
  std::uint32_t value = 0;
  for (const char digit : digits) {
    if (!is_digit(digit)) {
      return std::nullopt;
    }
    value = (10 * value) + static_cast<std::uint32_t>(digit - '0');
  }
  const bool is_plain =
      !digits.empty() && digits.size() < 10 && (digits.front() != '0' || digits.size() == 1);
  return is_plain ? std::optional(value) : std::nullopt;
}

unsigned register_marker(Bytes prefix) {
  constexpr std::array<Bytes, 10> classes = {"r",  "rd", "f",  "p",      "fd",
                                             "rs", "h",  "hh", "$L__BB", "_"};
  return FATBIN_REGISTER_SLOT +
         static_cast<unsigned>(std::ranges::find(classes, prefix) - classes.begin());
}

/// `before` is the character before the word.
void add_word(Bytes word, char before, bool is_data, Line& line) {
  if (word.starts_with("_Z") || (word.size() > 24 && before != '.')) {
    const std::size_t parameter = std::min(word.rfind("_param_"), word.size());
    line.add({.marker = FATBIN_NAME_SLOT, .name = word.substr(0, parameter)});
    line.pattern += word.substr(parameter);
    return;
  }
  if (const auto value = before == '.' || is_data ? std::nullopt : plain_number(word)) {
    line.add({FATBIN_INTEGER_SLOT, *value});
    return;
  }
  // A register such as %rd12 has one number, and a label such as $L__BB3_17 has two.
  while (before == '%' || word.starts_with('$') || before == '$') {
    const auto first =
        static_cast<std::size_t>(std::ranges::find_if(word, is_digit) - word.begin());
    const std::size_t end = std::min(word.find('_', first), word.size());
    const auto value = plain_number(word.substr(first, end - first));
    if (first == 0 || !value) {
      break;
    }
    line.pattern += word.substr(0, first);
    line.add({register_marker(word.substr(0, first)), *value});
    word.remove_prefix(end);
    before = '$';
  }
  line.pattern += word;
}

template <typename Visit>
void for_each_line(Bytes text, const Visit& visit) {
  Line line;
  while (!text.empty()) {
    const Bytes rest = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(rest.size());
    const bool is_directive = rest.front() == '.';
    const bool is_data = is_directive && contains(rest, "= {");
    line.pattern.assign(
        is_directive && (contains(rest, ".entry") || contains(rest, ".func")) ? 1 : 0,
        FATBIN_NEW_FUNCTION);
    line.operands.clear();
    for (std::size_t at = 0; at < rest.size();) {
      std::size_t end = at;
      while (end < rest.size() && is_name_character(rest[end])) {
        ++end;
      }
      if (end != at) {
        add_word(rest.substr(at, end - at), at != 0 ? rest[at - 1] : ' ', is_data, line);
        at = end;
        continue;
      }
      const auto byte = static_cast<unsigned char>(rest[at++]);
      if ((byte != 0 && byte <= FATBIN_ESCAPE) || (byte >= FATBIN_REGISTER_SLOT && byte < ' ')) {
        line.pattern += static_cast<char>(FATBIN_ESCAPE);
      }
      line.pattern += static_cast<char>(byte);
    }
    visit(line);
  }
}

/// The registers of one class in the current function.
class RegisterClass {
 public:
  /// `slot` has the place of the register that this slot had last.
  std::uint64_t code_for(std::uint32_t number, std::uint32_t& slot) {
    constexpr std::uint64_t very_recent = 2;
    const auto [found, is_new] =
        places_.emplace(number, static_cast<std::uint32_t>(places_.size()));
    const std::uint32_t place = found->second;
    const std::uint64_t from_slot = change_code(std::exchange(slot, place), place);
    if (!is_new) {
      const std::uint64_t back = places_.size() - 1 - place;
      return back <= std::max(very_recent, from_slot) ? (3 * back) + FATBIN_RECENT_REGISTER
                                                      : (3 * from_slot) + FATBIN_NEAR_LAST_IN_SLOT;
    }
    const auto distance = [&](std::uint32_t cursor) {
      return change_code(std::uint64_t{cursor} + 1, number);
    };
    const auto nearest =
        static_cast<unsigned>(std::ranges::min_element(cursors_, {}, distance) - cursors_.begin());
    const std::uint64_t code = 3 * ((distance(cursors_[nearest]) * FATBIN_CURSORS) + nearest);
    fatbin_move_cursors(cursors_.data(), nearest, number);
    return code + FATBIN_NEW_REGISTER;
  }

 private:
  std::unordered_map<std::uint32_t, std::uint32_t> places_;
  std::array<std::uint32_t, FATBIN_CURSORS> cursors_ = {};
};

/// What the slots of one template had last.
struct SlotMemory {
  std::vector<std::uint32_t> slots;
  std::size_t function = 0;
};

}  // namespace

void count_templates(Bytes text, TemplateCounts& counts) {
  for_each_line(text, [&](const Line& line) {
    if (line.pattern.size() <= longest_shared_template) {
      ++counts[line.pattern];
    }
  });
}

TemplateTable::TemplateTable(const TemplateCounts& counts) {
  constexpr std::size_t most_templates = 200000;
  std::vector<std::pair<std::uint64_t, Bytes>> order;
  for (const auto& [pattern, count] : counts) {
    if (count > 1) {
      order.emplace_back(std::countl_zero(count), pattern);
    }
  }
  // The common ones get the short numbers. Among those about as common, like ones stand together.
  std::ranges::sort(order);
  order.resize(std::min(order.size(), most_templates));
  for (const auto& [rarity, pattern] : order) {
    put_number(bytes_, pattern.size());
    bytes_ += pattern;
    numbers_.emplace(pattern, numbers_.size() + 1);
  }
}

std::uint64_t TemplateTable::number_of(const std::string& text) const {
  const auto found = numbers_.find(text);
  return found != numbers_.end() ? found->second : 0;
}

Stream ptx_stream(Bytes text, const TemplateTable& templates) {
  std::vector<std::string> parts(FATBIN_PTX_PARTS);
  std::string& codes = parts[FATBIN_PTX_LINES];
  std::vector<SlotMemory> memories(templates.size() + 1);
  std::array<RegisterClass, FATBIN_REGISTER_CLASSES> classes;
  std::size_t function = 0;
  TextPool names(true);
  for_each_line(text, [&](const Line& line) {
    const std::uint64_t number = templates.number_of(line.pattern);
    put_number(codes, number);
    if (number == 0) {
      put_number(parts[FATBIN_PTX_TEMPLATES], line.pattern.size());
      parts[FATBIN_PTX_TEMPLATES] += line.pattern;
      memories[0].slots.clear();
    }
    if (line.pattern.front() == FATBIN_NEW_FUNCTION) {
      classes = {};
      ++function;
    }
    SlotMemory& memory = memories[number];
    const bool is_first_use = std::exchange(memory.function, function) != function;
    memory.slots.resize(line.operands.size());
    auto slot = memory.slots.begin();
    for (const Operand& operand : line.operands) {
      if (operand.marker == FATBIN_NAME_SLOT) {
        names.put(operand.name, codes, parts[FATBIN_PTX_NAMES]);
      } else if (operand.marker == FATBIN_INTEGER_SLOT) {
        put_change(codes, std::exchange(*slot, operand.number), operand.number);
      } else {
        *slot = is_first_use ? 0 : *slot;
        put_number(codes,
                   classes[operand.marker - FATBIN_REGISTER_SLOT].code_for(operand.number, *slot));
      }
      ++slot;
    }
  });
  return Stream::of_parts(FATBIN_PTX_STREAM, parts);
}

}  // namespace fatbin::solid
