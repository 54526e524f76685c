#include "plan/variants.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "embed/template.hpp"
#include "support/error.hpp"
#include "support/words.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

void check_macro(const std::string& macro, const Strings& earlier) {
  if (!is_identifier(macro)) {
    throw Error("'{}' is not a name for a variant's macro.", macro);
  }
  if (has(earlier, macro)) {
    throw Error("the variants have the macro {} twice.", macro);
  }
}

void check_value(const std::string& macro, const std::string& value) {
  std::string_view fault;
  if (value.empty()) {
    fault = "is empty";
  } else if (value.find_first_of(std::string_view("\r\n\t\0", 4)) != std::string::npos) {
    fault = "has a line break or a tab";
  } else if (contains(value, ";") ||
             value.substr(0, value.find_last_not_of(' ') + 1).ends_with('\\') ||
             std::ranges::count(value, '[') != std::ranges::count(value, ']')) {
    fault = "has a semicolon, a lone square bracket or a final backslash, which CMake misreads";
  } else if (contains(value, "$<")) {
    fault = "has a generator expression, which cannot name a variant";
  }
  if (!fault.empty()) {
    throw Error("the value '{}' of {} {}.", value, macro, fault);
  }
}

/// Takes the parser's events, since only they keep a number as it was written.
class VariantsReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Variants variants;

  bool null() override { return other_value(); }
  bool binary(binary_t& /*bytes*/) override { return other_value(); }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return add(text); }
  bool string(string_t& value) override { return add(value); }
  bool start_array(std::size_t /*size*/) override {
    return depth_ == 0 ? ++depth_ != 0 : other_value();
  }
  bool start_object(std::size_t /*size*/) override {
    return depth_ == 1 ? ++depth_ != 0 : other_value();
  }

  bool key(string_t& macro) override {
    check_macro(macro, macros_);
    macros_.push_back(macro);
    return true;
  }

  bool end_array() override {
    if (variants.rows.empty()) {
      throw Error("the array is empty, so there is no variant to build.");
    }
    return true;
  }

  bool end_object() override {
    if (macros_.empty()) {
      throw Error(R"(expected an object with a value for each macro, as in {{"T": "int"}}.)");
    }
    variants.macros = variants.rows.empty() ? macros_ : variants.macros;
    Strings& row = variants.rows.emplace_back();
    for (const std::string& macro : variants.macros) {
      const auto value = values_.extract(macro);
      if (!value) {
        throw Error("this variant lacks {}, which the first one has.", macro);
      }
      row.push_back(value.mapped());
    }
    if (!values_.empty()) {
      throw Error("this variant has {}, which the first one lacks.", values_.begin()->first);
    }
    if (const auto [first, is_new] = numbers_.emplace(row, variants.rows.size()); !is_new) {
      throw Error("this variant repeats number {}.", first->second);
    }
    macros_.clear();
    return --depth_ != 0;
  }

  bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                   const nlohmann::json::exception& failure) override {
    const std::string_view message = failure.what();
    throw Error("this is not JSON: {}", printable(message.substr(message.find(" - ") + 3)));
  }

 private:
  bool add(const std::string& value) {
    if (depth_ != 2) {
      return other_value();
    }
    check_value(macros_.back(), value);
    return values_.emplace(macros_.back(), value).second;
  }

  [[nodiscard]] bool other_value() const {
    if (depth_ == 2) {
      throw Error("the value of {} must be a string, a number, true or false.", macros_.back());
    }
    throw Error("expected {}.", depth_ == 0
                                    ? "an array with an object for each variant"
                                    : R"(an object of strings and numbers, as in {"T": "int"})");
  }

  int depth_ = 0;
  Strings macros_;
  std::map<std::string, std::string> values_;
  std::map<Strings, std::size_t> numbers_;
};

void multiply(Variants& variants, const Strings& words) {
  if (words.size() < 2) {
    throw Error(
        "VARIANT needs a macro and at least one value. Is a variable unset? A macro with the name "
        "of a keyword needs its -D, as in VARIANT -DDEBUG 0 1.");
  }
  const std::string macro = words.front().substr(words.front().starts_with("-D") ? 2 : 0);
  check_macro(macro, variants.macros);
  const std::span values = std::span(words).subspan(1);
  std::set<std::string> seen;
  for (const std::string& value : values) {
    check_value(macro, value);
    if (!seen.insert(value).second) {
      throw Error("VARIANT {} has the value '{}' twice.", macro, value);
    }
  }
  variants.macros.push_back(macro);
  variants.rows.resize(std::max<std::size_t>(variants.rows.size(), 1));
  for (const Strings& row : std::exchange(variants.rows, {})) {
    for (const std::string& value : values) {
      variants.rows.emplace_back(row).push_back(value);
    }
  }
}

/// By the number of the macro.
std::map<std::size_t, std::string> excluded_values(const Strings& macros, const Strings& words) {
  if (words.empty()) {
    throw Error("EXCLUDE_VARIANT needs at least one <macro>=<value>.");
  }
  std::map<std::size_t, std::string> values;
  for (const std::string& word : words) {
    const std::size_t at = word.find('=');
    const auto macro = std::ranges::find(macros, word.substr(0, at));
    if (at == std::string::npos || macro == macros.end()) {
      throw Error("'{}' is not <macro>=<value> for a macro of a variant: {}.", word,
                  join(macros, ", "));
    }
    if (!values.emplace(macro - macros.begin(), word.substr(at + 1)).second) {
      throw Error("EXCLUDE_VARIANT names {} twice. Repeat the keyword for each.", *macro);
    }
  }
  return values;
}

Strings items_of(const Keywords::Use& use) {
  Strings items;
  for (const std::string& word : use.words) {
    extend(items, word.empty() ? Strings{""} : split_cmake_list(word, true));
  }
  for (const std::string& item : std::span(items).subspan(items.empty() ? 0 : 1)) {
    if (!find_first(
             item,
             "^(?:(?:EXCLUDED?_?)?VARIANTS?(?:_?FILES?)?|EXCLUDE|KERNEL|SOURCE|ARCHITECTURE)$")
             .empty()) {
      throw Error("unknown keyword '{}'. If it is a value, use VARIANTS_FILE.", item);
    }
  }
  return items;
}

std::string quoted_list(const Strings& items) {
  Strings quoted;
  for (const std::string& item : items) {
    quoted.push_back(nlohmann::json(item).dump());
  }
  return join(quoted, ", ");
}

}  // namespace

Variants Variants::read_file(std::string_view text, const std::string& path) {
  if (contains(text.substr(0, 4), std::string_view("\0", 1))) {
    throw Error("'{}' is saved as UTF-16. Save it as UTF-8.", path);
  }
  std::istringstream stream{std::string(text)};
  VariantsReader reader;
  try {
    nlohmann::json::sax_parse(stream, &reader);
  } catch (const Error& error) {
    stream.clear();
    const Bytes before = text.substr(0, static_cast<std::size_t>(stream.tellg()));
    const Bytes read = before.substr(0, before.find_last_not_of(white_space) + 1);
    throw Error("{}:{}: {}", path, 1 + std::ranges::count(read, '\n'), error.what());
  }
  return reader.variants;
}

void Variants::apply(const Keywords& keywords) {
  for (const Keywords::Use& use : keywords.uses()) {
    if (use.keyword == "VARIANT") {
      multiply(*this, items_of(use));
    }
  }
  const std::vector<Strings> all_rows = rows;
  for (const Keywords::Use& use : keywords.uses()) {
    if (use.keyword != "EXCLUDE_VARIANT") {
      continue;
    }
    const auto values = excluded_values(macros, items_of(use));
    const auto is_excluded = [&](const Strings& row) {
      return std::ranges::all_of(values,
                                 [&](const auto& one) { return row[one.first] == one.second; });
    };
    if (std::ranges::none_of(all_rows, is_excluded)) {
      warnings.push_back(formatted("EXCLUDE_VARIANT {} matches no variant. Is a value mistyped?",
                                   join(use.words, " ")));
    }
    std::erase_if(rows, is_excluded);
    if (rows.empty()) {
      throw Error("EXCLUDE_VARIANT leaves no variant to build.");
    }
  }
}

Strings Variants::keys() const {
  constexpr std::size_t longest = 64;
  Strings result;
  for (const Strings& row : rows) {
    const std::string text = join(row, "-");
    const bool is_plain = text.size() <= longest && text == lower_case(text) &&
                          std::ranges::all_of(join(row, ""), is_word_character);
    result.push_back(is_plain
                         ? text
                         : formatted("{}-{:.10}",
                                     substitute(text.substr(0, longest), "[^A-Za-z0-9_-]+", "_"),
                                     fingerprint(join(row, "\n"))));
  }
  return result;
}

std::string Variants::list(const std::string& stem, std::string_view extension) const {
  Strings items;
  for (const std::string& key : keys()) {
    items.push_back(formatted(R"({{"values": [{}], "file": {}}})", quoted_list(rows[items.size()]),
                              quoted_list({formatted("{}-{}{}", stem, key, extension)})));
  }
  return render("variants.json.in",
                {{"MACROS", quoted_list(macros)}, {"VARIANTS", join(items, ",\n    ")}});
}

std::string Variants::header(const Strings& row) const {
  std::string text;
  for (std::size_t index = 0; index < macros.size(); ++index) {
    text += render("variant.h.in", {{"MACRO", macros[index]}, {"VALUE", row[index]}});
  }
  return text;
}

}  // namespace fatbin::plan
