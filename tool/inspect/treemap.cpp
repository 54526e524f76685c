#include "inspect/treemap.hpp"

#include "embed/template.hpp"
#include "inspect/json.hpp"
#include "inspect/kernels.hpp"
#include "inspect/symbols.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

/// Whole names would make the page of a large library several times as large.
constexpr std::size_t longest_name = 600;

/// The texts of the page, each once.
class Labels {
 public:
  std::size_t number(const std::string& text) {
    const auto [place, is_new] = numbers_.try_emplace(text, numbers_.size());
    if (is_new) {
      rows_.add(printable(text));
    }
    return place->second;
  }

  /// Without `<`, no name can end the script element that holds it.
  [[nodiscard]] std::string text() const { return replace_all(rows_.text(), "<", "\\u003c"); }

 private:
  std::map<std::string, std::size_t> numbers_;
  JsonRows rows_;
};

std::string module_name(const Container& container, std::size_t index) {
  if (!container.archive_member.empty()) {
    return container.archive_member;
  }
  const std::string_view source = container.entries.front().identifier();
  return formatted("container {}{}{}", index, source.empty() ? "" : " ",
                   source.substr(0, longest_name));
}

}  // namespace

std::string treemap_page(const std::vector<ListedFile>& files, const KernelCosts& costs) {
  Labels labels;
  labels.number("");
  JsonRows kernels;
  for (const KernelCost& kernel : costs.kernels) {
    const std::string family = family_of(kernel.symbol).substr(0, longest_name);
    const std::size_t name = labels.number(short_name(kernel.symbol, longest_name));
    kernels.add({name, family.empty() ? name : labels.number(family + "<>"), kernel.modules});
  }
  JsonRows images;
  for (const DividedImage& image : costs.images) {
    const ListedFile& file = files[image.file];
    Json row = {labels.number(file.path),
                labels.number(module_name(file.containers[image.container], image.container)),
                labels.number(image.entry->describe()), image.readable ? 1 : 0, image.remainder()};
    for (const KernelShare& share : image.shares) {
      row.push_back(share.kernel);
      row.push_back(share.stored_size);
      row.push_back(share.resources ? labels.number(describe(*share.resources)) : 0);
    }
    images.add(row);
  }
  // The data goes in last, so that a name such as `@SCRIPT@` stays as it is.
  return render("treemap.html.in",
                {{"STYLE", render("treemap.css.in", {})},
                 {"SCRIPT", render("treemap.js.in", {})},
                 {"DATA", formatted(R"({{"labels":{},"kernels":{},"images":{}}})", labels.text(),
                                    kernels.text(), images.text())}});
}

}  // namespace fatbin
