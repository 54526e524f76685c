#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace fatbin {

/// Calls `work(i)` for each job, on all cores or on `FATBIN_THREADS` of them. `sizes[i]` is the
/// number of bytes that job i handles: large jobs start first, and tiny batches use no threads.
/// If jobs fail, the error of the lowest index is thrown, whatever the number of threads.
void parallel_for(std::span<const std::uint64_t> sizes,
                  const std::function<void(std::size_t)>& work);

}  // namespace fatbin
