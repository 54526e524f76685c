// A module as the driver has it: one CUlibrary, which serves every device and context.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "context.hpp"
#include "images.hpp"
#include "signature.hpp"

namespace fatbin {
inline namespace module2 {
namespace detail {

/// Gives the images for those architectures, or all for {0}, and nothing if none fits. What has to
/// be unpacked goes into the buffer.
using Source = std::function<Bytes(const std::set<int>& architectures, std::string& buffer)>;

/// What a kernel has been allowed on one device. It only grows, since other threads rely on it.
struct Allowance {
  std::atomic<unsigned> shared_bytes{0};
  std::atomic<bool> has_large_clusters{false};
};

struct KernelRecord {
  CUkern_st* handle = nullptr;
  const Symbol* symbol = nullptr;
  /// The first look-up fills in the rest.
  std::unique_ptr<Allowance[]> on_device;
  Sizes sizes;
  Strings types;
};

struct Global {
  cu::Address address = 0;
  size_t size = 0;
};

class Library {
 public:
  Library(std::string name, Source source) : name_(std::move(name)), source_(std::move(source)) {}

  const std::string& name() const { return name_; }
  std::mutex& mutex() { return mutex_; }

  CUlib_st* handle() {
    const std::lock_guard<std::mutex> lock(mutex_);
    load();
    return handle_.get();
  }

  Strings kernel_names() {
    handle();
    Strings names;
    for (const Symbol& symbol : kernel_symbols_) {
      names.push_back(symbol.shown());
    }
    std::sort(names.begin(), names.end());
    return names;
  }

  KernelRecord& find_kernel(std::string_view name, const Signature& signature) {
    const std::lock_guard<std::mutex> lock(mutex_);
    load();
    const Indices& named = kernels_named(name);
    Indices fitting;
    for (const size_t i : named) {
      read_parameters(kernels_[i]);
      if (kernels_[i].sizes == signature.sizes && signature.fits(kernels_[i].types)) {
        fitting.push_back(i);
      }
    }
    if (fitting.empty()) {
      throw Error(misfit(named, signature));
    }
    if (fitting.size() > 1) {
      prefer(fitting, [&](size_t i) { return signature.has_types_of(kernel_symbols_[i]); });
      prefer_spelling(fitting, kernel_symbols_, name);
    }
    if (fitting.size() > 1) {
      throw Error("The kernel " + mention(name) + ambiguity(fitting, kernel_symbols_));
    }
    return kernels_[fitting[0]];
  }

  /// Gives its symbol.
  std::string find_variable(std::string_view name) {
    handle();
    const RelaxedCapture relaxed;
    Indices found = symbols_named(variables_, name);
    // Some may belong to the images of other GPUs.
    prefer(found, [&](size_t i) { return global(variables_[i].symbol).has_value(); });
    prefer_spelling(found, variables_, name);
    if (found.size() > 1) {
      throw Error("The variable " + mention(name) + ambiguity(found, variables_));
    }
    std::string symbol = found.empty() ? mangle_variable(name) : variables_[found[0]].symbol;
    if (global(symbol)) {
      return symbol;
    }
    const char* const hint =
        contents_.is_all_readable
            ? ""
            : " In a compressed image, a template or a variable with internal linkage is found "
              "only by its mangled name.";
    throw Error(
        "There is no variable " + mention(name) + "." + hint + nearest_names(variables_, name),
        cu::not_found);
  }

  /// In the current context.
  std::optional<Global> global(const std::string& symbol) const {
    Global found;
    int code = driver().get_global(&found.address, &found.size, handle_.get(), symbol.c_str());
    if (code == cu::not_found || code == cu::invalid_value) {
      if (driver().get_managed(&found.address, &found.size, handle_.get(), symbol.c_str()) != 0) {
        return std::nullopt;
      }
      code = 0;
    }
    check(code, "Cannot find the variable " + mention(symbol));
    return found;
  }

  std::string mention(std::string_view member) const {
    return "'" + std::string(member) + "' in the module '" + name_ + "'";
  }

  /// As Driver::check, with the fix where the current GPU cannot run the module.
  void check(int code, const std::string& failure) const {
    if (code == cu::no_binary_for_gpu) {
      const std::string sm = detail::decimal(architecture_of(current_device()));
      const std::string held = join(contents_.images, ", ");
      throw Error("The module '" + name_ + "' has no image for this GPU, which is an sm_" + sm +
                      "." + (held.empty() ? "" : " It holds " + held + ".") + " Add " + sm +
                      " to its ARCHITECTURES, or to CMAKE_CUDA_ARCHITECTURES.",
                  code);
    }
    if (code == cu::unsupported_ptx_version) {
      throw Error(failure + ": its PTX is newer than the driver. Update the driver, or add " +
                      detail::decimal(architecture_of(current_device())) +
                      "-real to its ARCHITECTURES.",
                  code);
    }
    driver().check(code, failure.c_str());
  }

 private:
  using Handle = std::unique_ptr<CUlib_st, int (*)(CUlib_st*)>;

  // After a failure nothing is loaded, and the next use tries again.
  void load() {
    if (handle_) {
      return;
    }
    const RelaxedCapture relaxed;
    const Driver& cuda = driver();
    const std::string failure = "Cannot load the module '" + name_ + "'";
    std::string buffer;
    const Bytes image = read_source(buffer, failure);
    CUlib_st* loaded = nullptr;
    check(cuda.load(&loaded, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0), failure);
    Handle library(loaded, cuda.unload);
    // A driver that loads lazily has not chosen an image yet.
    CUmod_st* in_context = nullptr;
    check(cuda.get_module(&in_context, loaded), failure);
    list_kernels(loaded, failure);
    variables_ = std::vector<Symbol>(contents_.variables.begin(), contents_.variables.end());
    handle_ = std::move(library);
  }

  Bytes read_source(std::string& buffer, const std::string& failure) {
    std::set<int> architectures;
    for (int device = device_count(); device-- > 0;) {
      architectures.insert(architecture_of(device));
    }
    const Bytes image = source_(architectures, buffer);
    const Bytes described = image.empty() ? source_({0}, buffer) : image;
    if (described.empty()) {
      throw Error(failure + ": it is empty or damaged, or memory has run out.");
    }
    contents_ = Contents(described);
    check(image.empty() ? cu::no_binary_for_gpu : 0, failure);
    return image;
  }

  void list_kernels(CUlib_st* library, const std::string& failure) {
    unsigned count = 0;
    check(driver().kernel_count(&count, library), failure);
    std::vector<CUkern_st*> handles(count);
    check(count == 0 ? 0 : driver().list_kernels(handles.data(), count, library), failure);
    kernels_ = std::vector<KernelRecord>(count);
    kernel_symbols_.clear();
    kernel_symbols_.reserve(count);
    for (unsigned i = 0; i < count; ++i) {
      const char* symbol = nullptr;
      check(driver().kernel_name(&symbol, handles[i]), failure);
      kernels_[i].handle = handles[i];
      kernels_[i].symbol = &kernel_symbols_.emplace_back(symbol);
    }
  }

  const Indices& kernels_named(std::string_view name) {
    if (const auto known = named_.find(name); known != named_.end()) {
      return known->second;
    }
    Indices found = symbols_named(kernel_symbols_, name);
    if (found.empty()) {
      const bool may_be_template = kernels_.empty() || name.find('<') != std::string::npos;
      throw Error("There is no kernel " + mention(name) + "." +
                      (may_be_template ? " KERNELS in add_fatbin instantiates a template." : "") +
                      nearest_names(kernel_symbols_, name),
                  cu::not_found);
    }
    return named_.emplace(name, std::move(found)).first->second;
  }

  void read_parameters(KernelRecord& kernel) const {
    if (kernel.on_device) {
      return;
    }
    const RelaxedCapture relaxed;
    const std::string failure = "Cannot load the kernel " + mention(kernel.symbol->shown());
    CUfunc_st* in_context = nullptr;
    check(driver().kernel_function(&in_context, kernel.handle), failure);
    // The driver has no count of parameters, but refuses the index after the last.
    kernel.sizes.clear();
    size_t offset = 0;
    size_t size = 0;
    int code = 0;
    while ((code = driver().parameter(kernel.handle, kernel.sizes.size(), &offset, &size)) == 0) {
      kernel.sizes.push_back(size);
    }
    check(code == cu::invalid_value ? 0 : code, failure);
    kernel.types = parameter_types(*kernel.symbol);
    kernel.on_device = std::make_unique<Allowance[]>(static_cast<size_t>(device_count()));
  }

  std::string misfit(const Indices& named, const Signature& signature) const {
    std::string text = "The kernel " + mention(kernel_symbols_[named[0]].source.name) +
                       " has another signature:\n  " + signature.shown() + " has " +
                       describe_sizes(signature.sizes);
    for (const size_t i : named) {
      text += "\n  the kernel " + kernel_symbols_[i].shown() + " has " +
              describe_sizes(kernels_[i].sizes);
      if (kernels_[i].sizes == signature.sizes) {
        text += ", but their types differ";
      }
    }
    return text;
  }

  const std::string name_;
  const Source source_;
  std::mutex mutex_;
  // Once the handle is set, these four keep their size and their names.
  Contents contents_;
  std::vector<Symbol> kernel_symbols_;
  std::vector<Symbol> variables_;
  std::vector<KernelRecord> kernels_;
  std::map<std::string, Indices, std::less<>> named_;
  Handle handle_{nullptr, nullptr};
};

}  // namespace detail
}  // namespace module2
}  // namespace fatbin
