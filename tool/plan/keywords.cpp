#include "plan/keywords.hpp"

#include <utility>

#include "support/error.hpp"
#include "support/words.hpp"

namespace fatbin::plan {
namespace {

bool is_in_capitals(std::string_view word) {
  return word.size() > 1 && word.front() != '_' &&
         std::ranges::all_of(word, [](char c) { return c == '_' || (c >= 'A' && c <= 'Z'); });
}

std::string letters_of(std::string_view word) {
  return replace_all(word.substr(0, word.size() - (word.ends_with('S') ? 1 : 0)), "_", "");
}

}  // namespace

Keywords::Keywords(const Record& call, std::string_view positional)
    : subject_(formatted("{}({})", call.kind, call.name)),
      single_(call.list("VALUES")),
      lists_(call.list("LISTS")),
      known_(lists_) {
  extend(known_, single_);
  extend(known_, call.list("SWITCHES"));
  bool takes_more = false;
  for (std::string& word : split_cmake_list(call["WORDS"], true)) {
    if (fatbin::has(known_, word)) {
      takes_more = fatbin::has(single_, word) || fatbin::has(lists_, word);
      uses_.push_back({std::move(word), takes_more ? Strings() : Strings{"TRUE"}});
    } else if (takes_more) {
      uses_.back().words.push_back(std::move(word));
      takes_more = fatbin::has(lists_, uses_.back().keyword);
    } else if (!word.empty()) {
      strays_.push_back(std::move(word));
    }
  }
  if (!positional.empty()) {
    uses_.push_back({lists_.emplace_back(positional), std::exchange(strays_, {})});
  }
  for (const auto& [keyword, words] : uses_) {
    for (const std::string& word : words) {
      if (word.find_first_not_of(';') != std::string::npos) {
        std::string& value = values_[keyword];
        if (value.empty() || !fatbin::has(lists_, keyword)) {
          value = word;
        } else {
          value.append(";").append(word);
        }
      }
    }
  }
}

bool Keywords::is_empty(std::string_view keyword) const {
  return !has(keyword) && std::ranges::count(uses_, keyword, &Use::keyword) != 0;
}

const std::string& Keywords::operator[](std::string_view keyword) const {
  static const std::string unset;
  const auto found = values_.find(keyword);
  return found == values_.end() ? unset : found->second;
}

Strings Keywords::list(std::string_view keyword) const {
  return split_cmake_list((*this)[keyword]);
}

void Keywords::refuse_stray(const std::string& word) const {
  std::string advice = formatted("The keywords are {}.", join(known_, ", "));
  if (fatbin::has(lists_, "SOURCES") && is_one_of(word, "SOLID LARGE FORMAT")) {
    advice = "Give it to embed_fatbin.";
  } else if (fatbin::has(lists_, "SOURCES") && contains(word, ".") && !is_digit(word.back())) {
    advice = "Put SOURCES before the files.";
  }
  throw Error("unknown keyword '{}'. {}", word, advice);
}

void Keywords::check(std::string_view unsearched,
                     const std::function<bool(const std::string&)>& is_known) const {
  if (!strays_.empty()) {
    refuse_stray(strays_.front());
  }
  for (const auto& [keyword, value] : values_) {
    const bool is_searched = fatbin::has(lists_, keyword) && !is_one_of(keyword, unsearched);
    std::string before;
    for (const std::string& word : is_searched ? list(keyword) : Strings()) {
      const bool is_value = is_one_of(
          std::exchange(before, word),
          "-D -U -I -e -L --define-macro --undefine-macro --entries -include --pre-include");
      // These start the name of a GPU, as in RTX 4090.
      if (is_in_capitals(word) && !is_value && !is_one_of(word, "RTX GTX NVIDIA") &&
          !(is_known && is_known(word))) {
        refuse_stray(word);
      }
    }
    if (value.find_first_of("\r\n") != std::string::npos) {
      throw Error("{} holds a line break, which no build tool can pass on. Remove it.", keyword);
    }
  }
  for (const auto& [keyword, words] : uses_) {
    if (words.empty() && fatbin::has(single_, keyword)) {
      throw Error("{} needs a value.", keyword);
    }
  }
}

void Keywords::refuse(std::string_view keywords, std::string_view reason) const {
  for (const auto& [keyword, words] : uses_) {
    if (is_one_of(keyword, keywords) && has(keyword)) {
      throw Error("{} cannot be used here: {}", keyword, reason);
    }
  }
}

void Keywords::choose(std::string_view keyword, std::string_view choices) const {
  if (has(keyword) && !is_one_of((*this)[keyword], choices)) {
    throw Error("'{}' is not a value for {}. Choose from {}.", (*this)[keyword], keyword,
                replace_all(choices, " ", ", "));
  }
}

Strings Keywords::doubts_about_definitions() const {
  Strings doubts;
  for (const std::string& definition : list("COMPILE_DEFINITIONS")) {
    if (is_digit(definition.front()) && !contains((*this)["COMPILE_DEFINITIONS"], "$<")) {
      throw Error("'{}' is not a macro. Is the word before it a mistyped keyword?", definition);
    }
    for (const std::string& keyword : is_in_capitals(definition) ? known_ : Strings()) {
      if (letters_of(keyword) == letters_of(definition)) {
        doubts.push_back(formatted(
            "'{0}' defines a macro. For the keyword, write {1}. For the macro, write -D{0}.",
            definition, keyword));
      }
    }
  }
  return doubts;
}

}  // namespace fatbin::plan
