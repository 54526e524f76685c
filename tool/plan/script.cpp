#include "plan/script.hpp"

namespace fatbin::plan {

std::string Script::text() const {
  std::string text;
  for (const auto& [command, arguments] : calls) {
    text += command + '(';
    for (const std::string& argument : arguments) {
      text += '"';
      for (const char c : argument) {
        if (c == *variant_key) {
          text += "${key}";
        } else {
          text.append(c == '\\' || c == '"' || c == '$' ? 1 : 0, '\\').push_back(c);
        }
      }
      text += "\" ";
    }
    text += ")\n";
  }
  return text;
}

}  // namespace fatbin::plan
