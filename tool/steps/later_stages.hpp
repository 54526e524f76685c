// nvcc is the authority on what its options mean for ptxas, nvlink and the packer. Its dry run
// prints their command lines, from which only the files and the architecture are taken out.
#pragma once

#include <optional>
#include <string>

#include "image/arch.hpp"
#include "steps/compile_options.hpp"

namespace fatbin {

struct LaterStages {
  Strings ptxas;
  /// The options that are stored with PTX, for the driver's JIT.
  Strings jit;
  /// Those that are stored with LTO IR, for the linker.
  std::string lto;
  Strings packer;
  /// Do the images carry the name of their source?
  bool named = false;
};

/// An empty `nvcc` serves a fatbin of finished images, which needs no toolkit.
LaterStages ask_for_later_stages(const std::string& nvcc, const CompileOptions& options,
                                 std::optional<Arch> arch);
/// With the folders of the toolkit's libraries, and without cudadevrt.
Strings ask_for_nvlink_options(const std::string& nvcc, const CompileOptions& options, Arch arch);

}  // namespace fatbin
