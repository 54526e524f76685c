#pragma once

#include <cstdint>
#include <mutex>

namespace fatbin {

/// A bar on the standard error stream, if that is a terminal. It is gone when the work is done.
class ProgressBar {
 public:
  ProgressBar(const char* title, std::uint64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(std::uint64_t amount);

 private:
  const char* title_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  int shown_percent_ = -1;
  bool visible_;
  std::mutex mutex_;
};

}  // namespace fatbin
