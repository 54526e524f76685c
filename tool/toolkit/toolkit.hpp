#pragma once

#include <map>
#include <set>

#include "image/arch.hpp"
#include "toolkit/host.hpp"

namespace fatbin {

/// In the order in which people list them: 90, 90a, 100, 100a, 100f.
struct ByName {
  bool operator()(Arch one, Arch other) const {
    return one.sm != other.sm ? one.sm < other.sm : one.name() < other.name();
  }
};
using Archs = std::set<Arch, ByName>;

Strings names_of(const Archs& archs);
/// Those that a program's help names, as `sm_90`.
Archs archs_named_in(const std::string& text, const char* pattern = "sm_([0-9]+[af]?)");

/// A CUDA toolkit in the layout of NVIDIA, conda, the wheels or Debian.
class Toolkit {
 public:
  /// `found` may be a link to nvcc, or a wrapper in front of it.
  Toolkit(Host& host, const std::string& found, const std::string& host_compiler);

  /// Both are without links, so that they stay of one release.
  std::string nvcc;
  std::string root;
  Version version;
  Archs gpus;
  /// Such as `17`, in rising order.
  Strings standards;
  /// The paths through which it was found. If a link among them changes, it may be another.
  Strings ways;

  [[nodiscard]] bool has_option(std::string_view name) const { return contains(help_, name); }
  /// The first of these that it has, or nothing.
  [[nodiscard]] std::string file(const Strings& names) const;
  /// Throws if it lacks the program.
  [[nodiscard]] const std::string& program(const std::string& name) const;
  /// The GPUs of this machine. Throws if there is none.
  [[nodiscard]] const Archs& native() const;
  /// Does nvcc get through an empty source with these options?
  [[nodiscard]] bool accepts(const Strings& options) const;

 private:
  void locate(const std::string& host_compiler);
  [[nodiscard]] std::string prefix_of(const std::string& program) const;

  Host* host_;
  std::string help_;
  mutable std::map<std::string, std::string> programs_;
  mutable Archs native_;
};

}  // namespace fatbin
