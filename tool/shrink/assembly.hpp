// Runs ptxas and nvlink for all the files of one `fatbin assemble`.
#pragma once

#include <condition_variable>
#include <list>
#include <map>

#include "container/entry.hpp"
#include "toolkit/assemblers.hpp"

namespace fatbin {

/// Its functions may be called from several threads.
class Assembly {
 public:
  explicit Assembly(Assemblers& assemblers);

  [[nodiscard]] Assemblers& assemblers() const { return assemblers_; }
  /// The cubin from this PTX with its stored options. Equal PTX is assembled once.
  Blob assemble(const Ptxas& ptxas, const Entry& ptx, Arch arch, bool relocatable);
  /// `inputs` are relocatable cubins and PTX.
  Blob link(const Ptxas& ptxas, std::span<const Entry* const> inputs, Arch arch);

 private:
  struct Result {
    explicit Result(Entry source) : ptx(std::move(source)) {}

    Entry ptx;
    /// Compressed, since a run keeps them all.
    Lazy<Entry> cubin;
  };

  /// Waits until the memory is free that a program needs for this much input.
  Blob run(Strings command, const std::vector<std::pair<std::string, Blob>>& inputs);

  Assemblers& assemblers_;
  std::mutex mutex_;
  std::condition_variable memory_returned_;
  std::uint64_t memory_;
  std::uint64_t memory_in_use_ = 0;
  std::map<std::string, std::list<Result>> results_;
};

}  // namespace fatbin
