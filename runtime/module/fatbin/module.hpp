// Typed kernels and variables of a fatbin, found by their source names. See docs/api.md.
#pragma once

#include "kernel.hpp"
#include "variable.hpp"

namespace fatbin {
inline namespace module2 {

/// It is loaded on first use, and unloaded with the last of its copies, kernels and variables.
class Module {
 public:
  /// Copies a fatbin, a cubin or PTX text. The name appears in errors.
  static Module from_bytes(const void* data, size_t size, const std::string& name = "unnamed") {
    const detail::Bytes bytes(static_cast<const char*>(data), data == nullptr ? 0 : size);
    if (detail::is_truncated(bytes)) {
      throw Error("The module '" + name + "' is cut short at " + detail::decimal(bytes.size()) +
                  " bytes.");
    }
    return {name, [copy = std::string(bytes)](const std::set<int>&, std::string&) {
              return detail::Bytes(copy);
            }};
  }

  Module(std::string name, detail::Source source)
      : library_(new detail::Library(std::move(name), std::move(source))) {}

  template <typename Signature>
  Kernel<Signature> kernel(std::string_view name) const {
    return {library_, name};
  }

  template <typename T>
  Variable<T> variable(std::string_view name) const {
    return {library_, name};
  }

  /// Sorted, and each in a form that kernel() takes.
  std::vector<std::string> kernel_names() const { return library_->kernel_names(); }

  /// The CUlibrary or cudaLibrary_t.
  CUlib_st* handle() const { return library_->handle(); }

 private:
  std::shared_ptr<detail::Library> library_;
};

}  // namespace module2
}  // namespace fatbin
