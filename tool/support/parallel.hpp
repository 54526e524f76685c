#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace fatbin {

/// Calls `work(i)` for each job, on all cores or on `FATBIN_THREADS` of them. `sizes[i]` is the
/// number of bytes that job i handles: large jobs start first, and tiny batches use no threads.
/// If jobs fail, the error of the lowest index is thrown, whatever the number of threads.
void parallel_for(std::span<const std::uint64_t> sizes,
                  const std::function<void(std::size_t)>& work);

/// The fewest cores that a control group of this process allows, as a container's --cpus sets them.
/// `text_of` gives the content of a file, or nothing.
unsigned cores_of_cgroups(const std::function<std::string(const std::string&)>& text_of);

}  // namespace fatbin
