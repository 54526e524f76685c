// The programs beside nvcc that make device code. Each constructor throws if its own is missing.
#pragma once

#include "toolkit/toolkit.hpp"

namespace fatbin {

struct Clang {
  /// `found` is empty if there is none, and `chosen` is what the user has named, if anything.
  Clang(Host& host, std::string found, const std::string& chosen);

  std::string program;

  /// Throws if it does not know the GPU.
  void require(Host& host, Arch arch) const;
  /// Those that lead it to the toolkit.
  static Strings options_for(const Host& host, const Toolkit& toolkit);
};

/// llc decides the release, and the other programs come from its folder, so that all agree.
std::string llvm_program(const Host& host, const std::string& llc, std::string_view name);

struct Llvm {
  Llvm(Host& host, const std::string& found_llc);

  std::string llc;
  std::string opt;
  std::string link;
  Archs gpus;

  /// llc only warns about a GPU that it does not know, and then writes PTX that ptxas refuses. PTX
  /// for an older GPU assembles for the newer one.
  [[nodiscard]] std::string gpu_for(Arch arch) const;
};

struct Tileiras {
  Tileiras(Host& host, std::string found);

  std::string program;
  Archs gpus;
  Strings options;
  Version newest_bytecode;
};

}  // namespace fatbin
