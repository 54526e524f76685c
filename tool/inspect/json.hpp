#pragma once

#include <nlohmann/json.hpp>
#include <string>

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

/// An array with a line for each row. Rows become text at once, since trees of them are large.
class JsonRows {
 public:
  void add(const Json& row) { text_.append(text_.empty() ? "\n" : ",\n").append(json_text(row)); }
  [[nodiscard]] std::string text() const { return "[" + text_ + "\n]"; }

 private:
  std::string text_;
};

}  // namespace fatbin
