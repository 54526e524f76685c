#include "shrink/outcome.hpp"

#include "inspect/amounts.hpp"
#include "support/format.hpp"

namespace fatbin {
namespace {

/// Less than this is the rest of a page, which every cut leaves.
constexpr std::uint64_t zeros_worth_a_note = std::uint64_t{256} << 10;

std::string outcome_row(const Outcome& outcome) {
  const double saved =
      100 * (static_cast<double>(outcome.size_before) - static_cast<double>(outcome.size_after)) /
      static_cast<double>(std::max<std::uint64_t>(outcome.size_before, 1));
  return formatted("{:>9} {:>9} {:>5.0f}% {:>10}  {}\n", readable(outcome.size_before),
                   readable(outcome.size_after), saved,
                   outcome.untouched == 0 ? "" : readable(outcome.untouched),
                   printable(outcome.path));
}

std::string notes_on_outcome(const Outcome& outcome) {
  std::string notes;
  for (const std::string& note : outcome.notes) {
    notes += printable(note) + ".\n";
  }
  const bool is_all_the_gain = outcome.zeroed != 0 && outcome.size_after == outcome.size_before;
  if (is_all_the_gain || outcome.zeroed > std::max(zeros_worth_a_note, outcome.size_before / 50)) {
    notes += formatted(
        "{}: {} could not leave the file and are now zeros, so that gain shows only once it is "
        "compressed.\n",
        printable(outcome.path), readable(outcome.zeroed));
  }
  return notes;
}

}  // namespace

std::string describe_outcomes(const std::vector<Outcome>& outcomes) {
  std::string rows;
  std::string notes;
  Outcome total;
  std::size_t count = 0;
  for (const Outcome& outcome : outcomes) {
    if (outcome.changed || outcome.untouched != 0 || outcomes.size() == 1) {
      rows += outcome_row(outcome);
      ++count;
      total.size_before += outcome.size_before;
      total.size_after += outcome.size_after;
      total.untouched += outcome.untouched;
    }
    notes += notes_on_outcome(outcome);
  }
  if (count == 0) {
    return "No file has changed.\n" + notes;
  }
  total.path = formatted("total of {} files", count);
  if (total.untouched != 0) {
    notes += formatted(
        "{} of device code is untouched, since only its own program knows how it is read.\n",
        readable(total.untouched));
  }
  return formatted("{:>9} {:>9} {:>6} {:>10}  File\n", "Before", "After", "Saved", "Untouched") +
         rows + (count > 1 ? outcome_row(total) : "") + (notes.empty() ? "" : "\n") + notes;
}

}  // namespace fatbin
