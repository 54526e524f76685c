#include "support/parallel.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <numeric>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

constexpr std::uint64_t bytes_worth_a_thread = std::uint64_t{64} << 10;

std::size_t thread_limit(bool needs_several) {
  const std::string setting = environment("FATBIN_THREADS");
  if (setting.empty()) {
    return needs_several ? core_count() : 1;
  }
  const std::uint32_t count = parse_number(setting).value_or(0);
  if (count == 0) {
    throw Error("FATBIN_THREADS must be a positive number, not '{}'", setting);
  }
  return count;
}

class Pool;

/// The jobs of one call of parallel_for.
struct Batch {
  const std::function<void(std::size_t)>& work;
  Pool& pool;
  /// The batch of the job that has made the call.
  const Batch* parent;
  /// The next is the last.
  std::vector<std::size_t> waiting = {};
  std::vector<std::exception_ptr> failures = {};
  std::size_t running = 0;

  [[nodiscard]] bool is_part_of(const Batch* other) const {
    return this == other || (parent != nullptr && parent->is_part_of(other));
  }
};

thread_local const Batch* current_batch = nullptr;

/// The threads of an outermost call, which the calls within its jobs share. None outlasts it, so a
/// program that uses the C API may fork or unload the library.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    for (std::thread& helper : helpers_) {
      helper.join();
    }
  }

  void run(Batch& batch, std::size_t wanted_threads) {
    std::unique_lock lock(mutex_);
    batches_.push_back(&batch);
    try {
      while (helpers_.size() + 1 < wanted_threads) {
        helpers_.emplace_back([this] {
          std::unique_lock own_lock(mutex_);
          work_on(nullptr, own_lock);
        });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // Under a process limit, those that did start take all jobs.
    }
    changed_.notify_all();
    work_on(&batch, lock);
    batches_.remove(&batch);
    changed_.notify_all();
  }

 private:
  /// A caller takes only the jobs that it waits for, since it may hold a lock that others need. A
  /// helper, which has no `goal`, takes any.
  void work_on(const Batch* goal, std::unique_lock<std::mutex>& lock) {
    while (goal != nullptr ? goal->running + goal->waiting.size() != 0 : !batches_.empty()) {
      const auto found = std::find_if(batches_.rbegin(), batches_.rend(), [&](const Batch* batch) {
        return !batch->waiting.empty() && (goal == nullptr || batch->is_part_of(goal));
      });
      if (found == batches_.rend()) {
        changed_.wait(lock);
        continue;
      }
      Batch& batch = **found;
      const std::size_t job = batch.waiting.back();
      batch.waiting.pop_back();
      ++batch.running;
      lock.unlock();
      const Batch* outer = std::exchange(current_batch, &batch);
      try {
        batch.work(job);
      } catch (...) {
        batch.failures[job] = std::current_exception();
      }
      current_batch = outer;
      lock.lock();
      if (--batch.running + batch.waiting.size() == 0) {
        changed_.notify_all();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Batch*> batches_;
  std::vector<std::thread> helpers_;
};

}  // namespace

unsigned cores_of_cgroups(const std::function<std::string(const std::string&)>& text_of) {
  unsigned cores = ~0U;
  for (const std::string& line : split(text_of("/proc/self/cgroup"), "\n")) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && !has(split(line, ":,"), "cpu")) {
      continue;
    }
    // A container may see its own group as the root, so each folder above counts too.
    std::string folder = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    Strings names = split(line.substr(line.rfind(':') + 1), "/");
    names.insert(names.begin(), "");
    for (const std::string& name : names) {
      folder += name.empty() ? "" : "/" + name;
      const Strings words = split(is_version_2 ? text_of(folder + "/cpu.max")
                                               : text_of(folder + "/cpu.cfs_quota_us") +
                                                     text_of(folder + "/cpu.cfs_period_us"),
                                  white_space);
      const std::uint32_t quota = words.size() == 2 ? parse_number(words[0]).value_or(0) : 0;
      if (const std::uint32_t period = quota != 0 ? parse_number(words[1]).value_or(0) : 0;
          period != 0) {
        cores = std::min(cores, ((quota - 1) / period) + 1);
      }
    }
  }
  return cores;
}

void parallel_for(std::span<const std::uint64_t> sizes,
                  const std::function<void(std::size_t)>& work) {
  const std::size_t worthwhile = std::min<std::size_t>(
      sizes.size(), std::reduce(sizes.begin(), sizes.end()) / bytes_worth_a_thread);
  Pool own_pool;
  Batch batch{work, current_batch != nullptr ? current_batch->pool : own_pool, current_batch};
  batch.failures.resize(sizes.size());
  batch.waiting.resize(sizes.size());
  std::iota(batch.waiting.begin(), batch.waiting.end(), 0);
  // Jobs are taken from the end: the largest first, and equal ones in their order.
  std::ranges::sort(batch.waiting, {},
                    [&](std::size_t job) { return std::pair(sizes[job], ~job); });
  // The threads of a call within a job come on top of those that are busy.
  const std::size_t limit = thread_limit(worthwhile > 1);
  batch.pool.run(batch,
                 current_batch != nullptr && worthwhile > 1 ? limit : std::min(limit, worthwhile));
  for (const std::exception_ptr& failure : batch.failures) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  }
}

}  // namespace fatbin
