// Turns each line of PTX into a template and the numbers that fill its slots. Registers are
// numbered as they are made, so two copies of one loop differ in every line, but not in these
// numbers.
#pragma once

#include "container/solid/stream.hpp"

namespace fatbin::solid {

using TemplateCounts = std::unordered_map<std::string, std::uint64_t>;

void count_templates(Bytes text, TemplateCounts& counts);

/// The templates that all images of a pack share.
class TemplateTable {
 public:
  explicit TemplateTable(const TemplateCounts& counts);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return numbers_.size(); }
  /// 1 more than its place in the table, or 0.
  [[nodiscard]] std::uint64_t number_of(const std::string& text) const;

 private:
  std::string bytes_;
  TemplateCounts numbers_;
};

Stream ptx_stream(Bytes text, const TemplateTable& templates);

}  // namespace fatbin::solid
