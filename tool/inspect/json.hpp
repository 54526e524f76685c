#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "image/facts.hpp"
#include "inspect/totals.hpp"

namespace fatbin {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline Json as_json(const Total& total, Json row = Json::object()) {
  row["images"] = total.images;
  row["stored_size"] = total.stored_size;
  row["size"] = total.size;
  return row;
}

inline Json as_json(const Resources& resources, Json row = Json::object()) {
  const auto or_null = [](std::optional<std::uint32_t> value) {
    return value ? Json(*value) : Json();
  };
  row["registers"] = resources.registers;
  row["stack"] = or_null(resources.stack);
  row["spills"] = or_null(resources.spills);
  row["shared"] = resources.shared;
  row["constant"] = resources.constant;
  return row;
}

/// An array with a line for each row. Rows become text at once, since trees of them are large.
class JsonRows {
 public:
  void add(const Json& row) { text_.append(text_.empty() ? "\n" : ",\n").append(json_text(row)); }
  [[nodiscard]] std::string text() const { return "[" + text_ + "\n]"; }

 private:
  std::string text_;
};

}  // namespace fatbin
