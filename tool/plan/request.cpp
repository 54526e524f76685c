#include "plan/request.hpp"

#include "support/error.hpp"
#include "support/words.hpp"

namespace fatbin::plan {
namespace {

constexpr std::string_view field_end = "\t\n";

template <typename Use>
void for_each_field(std::string_view text, std::string_view separator, const Use& use) {
  while (!text.empty()) {
    const std::string_view field = text.substr(0, text.find(field_end));
    text.remove_prefix(std::min(text.size(), field.size() + field_end.size()));
    const std::size_t at = field.find(separator);
    if (at == std::string_view::npos) {
      throw Error("a setting has a line break before '{}', which no build tool can pass on.",
                  printable(field));
    }
    use(field.substr(0, at), field.substr(at + separator.size()));
  }
}

}  // namespace

bool is_true(std::string_view value) {
  return !value.empty() && !value.ends_with("-NOTFOUND") &&
         !is_one_of(lower_case(value), "0 off no false n ignore notfound");
}

const std::string& Record::operator[](std::string_view key) const {
  static const std::string unset;
  const auto found = fields.find(key);
  return found == fields.end() ? unset : found->second;
}

Strings Record::list(std::string_view key) const { return split_cmake_list((*this)[key]); }

Request::Request(std::string_view text) {
  for_each_field(text, "=", [&](std::string_view key, std::string_view value) {
    if (consume(key, "@")) {
      Record& record = records_.emplace_back(Record{std::string(key), std::string(value)});
      index_.insert({{record.kind, record.name}, &record});
    } else if (records_.empty()) {
      throw Error("this is not a request from Fatbin's CMake functions");
    } else if (!value.ends_with("-NOTFOUND") || contains(value, ";")) {
      records_.back().fields[std::string(key)] = value;
    }
  });
}

Record* Request::find(std::string_view kind, std::string_view name) const {
  const auto found = index_.find({kind, name});
  return found == index_.end() ? nullptr : found->second;
}

const Record& Request::get(std::string_view kind, std::string_view name) const {
  const Record* record = find(kind, name);
  if (record == nullptr) {
    throw Error("the request lacks the {} '{}'", kind, name);
  }
  return *record;
}

std::vector<const Record*> Request::all(std::string_view kind) const {
  std::vector<const Record*> found;
  for (const Record& record : records_) {
    if (record.kind == kind) {
      found.push_back(&record);
    }
  }
  return found;
}

std::vector<const Record*> Request::all(std::string_view kind, std::string_view name) const {
  std::vector<const Record*> found;
  for (auto [at, end] = index_.equal_range({kind, name}); at != end; ++at) {
    found.push_back(at->second);
  }
  return found;
}

Memory::Memory(std::string_view text) {
  for_each_field(text, "\t=", [&](auto key, auto value) { values_.emplace(key, value); });
}

Strings Memory::list(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? Strings() : split(found->second, ";");
}

std::uint32_t Memory::count(const std::string& key) {
  std::string& value = values_["count " + key];
  const std::uint32_t count = parse_number(value).value_or(0) + 1;
  value = std::to_string(count);
  return count;
}

std::string Memory::text() const {
  std::string text;
  for (const auto& [key, value] : values_) {
    text += value.empty() ? "" : formatted("{}\t={}{}", key, value, field_end);
  }
  return text;
}

}  // namespace fatbin::plan
