#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <numeric>
#include <system_error>
#include <thread>
#include <vector>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

constexpr std::uint64_t bytes_worth_a_thread = std::uint64_t{64} << 10;

std::size_t thread_limit() {
  const std::string setting = environment("FATBIN_THREADS");
  if (setting.empty()) {
    return core_count();
  }
  const std::uint32_t count = parse_number(setting).value_or(0);
  if (count == 0) {
    throw Error("FATBIN_THREADS must be a positive number, not '{}'", setting);
  }
  return count;
}

}  // namespace

void parallel_for(std::span<const std::uint64_t> sizes,
                  const std::function<void(std::size_t)>& work) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t job) { return sizes[job]; });

  std::vector<std::exception_ptr> failures(sizes.size());
  std::atomic<std::size_t> next = 0;
  const auto run_jobs = [&] {
    for (std::size_t turn = next++; turn < order.size(); turn = next++) {
      try {
        work(order[turn]);
      } catch (...) {
        failures[order[turn]] = std::current_exception();
      }
    }
  };

  const std::size_t worthwhile = std::reduce(sizes.begin(), sizes.end()) / bytes_worth_a_thread;
  const std::size_t thread_count = std::min({thread_limit(), sizes.size(), worthwhile});
  std::vector<std::thread> helpers;
  helpers.reserve(thread_count);
  while (helpers.size() + 1 < thread_count) {
    try {
      helpers.emplace_back(run_jobs);
    } catch (const std::system_error&) {
      break;  // Under a process limit, the threads that did start take all jobs.
    }
  }
  run_jobs();
  for (std::thread& helper : helpers) {
    helper.join();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  }
}

}  // namespace fatbin
