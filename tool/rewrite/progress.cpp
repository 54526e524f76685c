#include "rewrite/progress.hpp"

#include <algorithm>

#include "support/format.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

constexpr int bar_width = 40;

}  // namespace

ProgressBar::ProgressBar(const char* title, std::uint64_t total)
    : title_(title), total_(total), visible_(total != 0 && is_terminal(stderr)) {
  advance(0);
}

ProgressBar::~ProgressBar() {
  if (visible_) {
    std::fprintf(stderr, "\r%*s\r", bar_width + 18, "");
  }
}

void ProgressBar::advance(std::uint64_t amount) {
  if (!visible_) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  done_ = std::min(done_ + amount, total_);
  const auto percent = static_cast<int>(100 * done_ / total_);
  if (percent != shown_percent_) {
    shown_percent_ = percent;
    const std::string bar(static_cast<std::size_t>(percent * bar_width / 100), '#');
    std::fputs(formatted("\r{} [{:<{}}] {:>3}%", title_, bar, bar_width, percent).c_str(), stderr);
  }
}

}  // namespace fatbin
