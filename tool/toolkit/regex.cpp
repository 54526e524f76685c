#include "toolkit/regex.hpp"

#include <map>
#include <regex>

namespace fatbin {
namespace {

const std::regex& compiled(const char* pattern) {
  thread_local std::map<std::string, std::regex> known;
  return known.try_emplace(pattern, pattern).first->second;
}

}  // namespace

Strings find_all(const std::string& text, const char* pattern) {
  const std::regex& regex = compiled(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), regex, regex.mark_count() != 0),
          std::sregex_token_iterator()};
}

std::string find_first(const std::string& text, const char* pattern) {
  const Strings found = find_all(text, pattern);
  return found.empty() ? "" : found.front();
}

std::string substitute(const std::string& text, const char* pattern, const char* replacement) {
  return std::regex_replace(text, compiled(pattern), replacement);
}

}  // namespace fatbin
