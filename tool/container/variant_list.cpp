#include "container/variant_list.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

using Parsed = nlohmann::ordered_json;

const Parsed& array_in(const Parsed& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_array() || found->empty()) {
    throw Error("\"{}\" must be an array that is not empty", key);
  }
  return *found;
}

std::string string_from(const Parsed& value, const char* key) {
  if (!value.is_string() || value.get<std::string>().find('\0') != std::string::npos) {
    throw Error("\"{}\" takes only strings, without NUL", key);
  }
  return value.get<std::string>();
}

Strings strings_in(const Parsed& object, const char* key) {
  Strings strings;
  for (const Parsed& item : array_in(object, key)) {
    strings.push_back(string_from(item, key));
  }
  return strings;
}

Parsed parse_json(Bytes file) {
  try {
    return Parsed::parse(file.begin(), file.end());
  } catch (const Parsed::exception& failure) {
    const std::string_view message = failure.what();
    throw Error("not a list of variants: {}", printable(message.substr(message.find(' ') + 1)));
  }
}

}  // namespace

std::string VariantList::describe(const Variant& variant) const {
  Strings pairs;
  for (std::size_t index = 0; index < macros.size(); ++index) {
    pairs.push_back(formatted("{}={}", macros[index], variant.values[index]));
  }
  return printable(join(pairs, " "));
}

bool is_variant_list(Bytes file) {
  consume(file, byte_order_mark);
  const std::size_t start = file.find_first_not_of(white_space);
  return start != Bytes::npos && file[start] == '{';
}

VariantList read_variant_list(Bytes file, const std::string& path) {
  const Parsed document = parse_json(file);
  VariantList list{strings_in(document, "macros"), {}};
  for (const std::string& macro : list.macros) {
    if (!is_identifier(macro)) {
      throw Error("'{}' is not the name of a macro", printable(macro));
    }
  }
  std::set<Strings> seen;
  for (const Parsed& item : array_in(document, "variants")) {
    about(formatted("variant {}", list.variants.size() + 1), [&] {
      const Strings values = strings_in(item, "values");
      if (values.size() != list.macros.size()) {
        throw Error("it has {} values for {} macros", values.size(), list.macros.size());
      }
      const auto name = item.find("file");
      if (name == item.end()) {
        throw Error("it has no \"file\"");
      }
      list.variants.push_back(
          {values, from_path(to_path(path).parent_path() / to_path(string_from(*name, "file")))});
      if (!seen.insert(values).second) {
        throw Error("{} is there twice", list.describe(list.variants.back()));
      }
    });
  }
  return list;
}

}  // namespace fatbin
