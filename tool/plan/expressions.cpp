#include "plan/expressions.hpp"

#include "support/error.hpp"

namespace fatbin::plan {
namespace {

/// Nothing if the expression, which is without its brackets, is not about the language.
std::optional<std::string> decide(std::string_view expression, std::string_view id) {
  const std::size_t colon = expression.find(':');
  const std::string_view name = expression.substr(0, colon);
  if (!is_one_of(name, "COMPILE_LANGUAGE COMPILE_LANG_AND_ID CUDA_COMPILER_ID") ||
      contains(expression, "$")) {
    return std::nullopt;
  }
  const std::string_view value = name == "CUDA_COMPILER_ID" ? id : "CUDA";
  if (colon == std::string_view::npos) {
    return std::string(value);
  }
  const Strings choices = split(expression.substr(colon + 1), ",");
  const bool holds = has(choices, value) && (name != "COMPILE_LANG_AND_ID" || has(choices, id));
  return holds ? "1" : "0";
}

}  // namespace

Strings whole_items(std::string_view list) {
  Strings items(1);
  int depth = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    depth += list.substr(at, 2) == "$<" ? 1 : list[at] == '>' && depth > 0 ? -1 : 0;
    if (list[at] == ';' && depth == 0 && !items.back().ends_with('\\')) {
      items.emplace_back();
    } else {
      items.back() += list[at];
    }
  }
  std::erase(items, "");
  return items;
}

std::string list_of(const Strings& items) {
  std::string list;
  for (const std::string& item : items) {
    list += (list.empty() ? "" : ";") + replace_all(item, ";", "\\;");
  }
  return list;
}

std::string decide_for_cuda(std::string_view text, std::string_view id) {
  std::string result;
  for (std::size_t start = 0; (start = text.find("$<C")) != std::string_view::npos;) {
    const std::size_t end = text.find('>', start);
    const auto value = end == std::string_view::npos
                           ? std::nullopt
                           : decide(text.substr(start + 2, end - start - 2), id);
    result.append(text.substr(0, start)).append(value.value_or("$<"));
    text.remove_prefix(value ? end + 1 : start + 2);
  }
  return result.append(text);
}

bool depends_on_language(std::string_view text) {
  return contains(text, "$<COMPILE_LANG") || contains(text, "$<CUDA_COMPILER_ID");
}

std::string refer(const std::string& target, std::string_view key) {
  return formatted("$<TARGET_GENEX_EVAL:{0},$<TARGET_PROPERTY:{0},_FATBIN_{1}>>", target, key);
}

std::string identifier_for(std::string_view text) {
  std::string name = !text.empty() && is_digit(text.front()) ? "_" : "";
  for (const char c : text) {
    name += is_word_character(c) ? c : '_';
  }
  return name;
}

void refuse_expressions(std::string_view keyword, std::string_view paths) {
  if (contains(replace_all(paths, "$<CONFIG>", ""), "$<")) {
    throw Error("{} takes no generator expression but $<CONFIG>. Use plain paths.", keyword);
  }
}

}  // namespace fatbin::plan
