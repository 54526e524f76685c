// Finds a ptxas for code that was built elsewhere.
#pragma once

#include "image/arch.hpp"
#include "support/lazy.hpp"
#include "support/text.hpp"

namespace fatbin {

struct Ptxas {
  std::string program;
  Version release;

  /// The one of the same toolkit.
  [[nodiscard]] std::string nvlink() const;
};

class Assemblers {
 public:
  /// With no `named` one, it looks in toolkits, on the PATH, and at NVIDIA's wheels in the active
  /// Python environment and in `environments`.
  Assemblers(std::optional<std::string> named, Strings environments);

  /// The newest from the release `oldest` to the major release `newest`. Throws if there is none.
  const Ptxas& choose(Version oldest, std::uint32_t newest);

 private:
  [[nodiscard]] std::vector<Ptxas> find() const;

  std::optional<std::string> named_;
  Strings environments_;
  Lazy<std::vector<Ptxas>> found_;
};

}  // namespace fatbin
