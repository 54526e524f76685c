// Which passes of the front end give the same PTX, so that PTX_ARCHITECTURE can leave them out.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "container/container.hpp"

namespace fatbin {

/// What one source gave for each plain architecture. The function is empty if that is not known.
using Passes = std::map<std::uint32_t, std::function<Blob()>>;

struct SharedPasses {
  /// The shortest value of PTX_ARCHITECTURE that changes no machine code.
  std::vector<std::uint32_t> list;
  /// The runs of the front end for plain architectures, and those of them that the list saves.
  std::size_t runs = 0;
  std::size_t saved = 0;
};

SharedPasses find_shared_passes(const std::vector<Passes>& sources);

/// Empty if the container has only code for `a` and `f` architectures, or none from PTX.
Passes passes_in(const Container& container);
/// The sources of the `passes.txt` at `path`, in each configuration that has been built. Throws if
/// the build is unfinished.
std::vector<Passes> read_passes(const std::string& path);

}  // namespace fatbin
