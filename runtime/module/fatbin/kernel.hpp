#pragma once

#include "launch.hpp"
#include "library.hpp"

namespace fatbin {
inline namespace module2 {
namespace detail {

/// The part of a kernel that does not depend on its signature.
class Launcher {
 public:
  Launcher(std::shared_ptr<Library> library, std::string_view name, const Signature& signature)
      : library_(std::move(library)), kernel_(&library_->find_kernel(name, signature)) {}

  CUkern_st* handle() const { return kernel_->handle; }

  void run(const Launch& launch, bool per_thread, void** arguments) const {
    cu::LaunchAttribute attributes[3];
    unsigned count = 0;
    bool has_large_clusters = false;
    if (const auto& size = launch.cluster_) {
      const unsigned largest_portable = 8;
      attributes[count++] = {cu::cluster_dimension, {size->x, size->y, size->z}};
      has_large_clusters = 1ULL * size->x * size->y * size->z > largest_portable;
    }
    if (launch.is_cooperative_) {
      attributes[count++] = {cu::cooperative, {1}};
    }
    if (launch.is_programmatic_) {
      attributes[count++] = {cu::programmatic_stream_serialization, {1}};
    }
    const cu::LaunchConfig config = {{launch.grid_.x, launch.grid_.y, launch.grid_.z},
                                     {launch.block_.x, launch.block_.y, launch.block_.z},
                                     launch.shared_bytes_,
                                     meant_stream(launch.stream_, per_thread),
                                     count == 0 ? nullptr : attributes,
                                     count};
    if (launch.shared_bytes_ != 0 || has_large_clusters) {
      allow(launch, has_large_clusters);
    } else {
      ensure_context();
    }
    // Given a CUkernel, the driver takes the function of the stream's context.
    const int code =
        driver().launch(&config, reinterpret_cast<CUfunc_st*>(kernel_->handle), arguments, nullptr);
    if (code != 0) {
      fail(code, launch);
    }
  }

 private:
  // A kernel must opt in to more than 48 kB of shared memory, and to large clusters.
  void allow(const Launch& launch, bool has_large_clusters) const {
    const StreamContext context(launch.stream_);
    const int device = current_device();
    Allowance& allowed = kernel_->on_device[static_cast<size_t>(device)];
    if (launch.shared_bytes_ <= allowed.shared_bytes &&
        (!has_large_clusters || allowed.has_large_clusters)) {
      return;
    }
    const std::lock_guard<std::mutex> lock(library_->mutex());
    const RelaxedCapture relaxed;
    const auto raise = [&](int attribute, int wanted) {
      int value = 0;
      int code = driver().get_attribute(&value, attribute, kernel_->handle, device);
      if (code == 0 && value < wanted) {
        code = driver().set_attribute(attribute, value = wanted, kernel_->handle, device);
      }
      if (code != 0) {
        fail(code, launch);
      }
      return static_cast<unsigned>(value);
    };
    allowed.shared_bytes =
        raise(cu::max_dynamic_shared_size_bytes, static_cast<int>(launch.shared_bytes_));
    if (has_large_clusters) {
      allowed.has_large_clusters = raise(cu::non_portable_cluster_size_allowed, 1) != 0;
    }
  }

  void fail(int code, const Launch& launch) const {
    const auto shown = [](Dim size) {
      return detail::decimal(size.x) + "x" + detail::decimal(size.y) + "x" +
             detail::decimal(size.z);
    };
    const StreamContext context(code == cu::no_binary_for_gpu ? launch.stream_ : nullptr);
    library_->check(
        code, "Cannot launch " + library_->mention(kernel_->symbol->source.name) + " with " +
                  shown(launch.grid_) + " blocks of " + shown(launch.block_) + " threads" +
                  (launch.cluster_ ? ", clusters of " + shown(*launch.cluster_) : "") + " and " +
                  detail::decimal(launch.shared_bytes_) + " bytes of dynamic shared memory");
  }

  std::shared_ptr<Library> library_;
  const KernelRecord* kernel_;
};

}  // namespace detail

template <typename Signature>
class Kernel {
  static_assert(!std::is_same_v<Signature, Signature>,
                "Write a kernel's signature as void(Parameters...).");
};

/// It is cheap to copy, serves all threads and devices, and keeps its module loaded.
template <typename... Parameters>
class Kernel<void(Parameters...)> {
  static_assert(!(std::is_reference_v<Parameters> || ...),
                "A kernel takes its parameters by value. Write a pointer for a reference.");

 public:
  template <bool PerThread = FATBIN_PER_THREAD_STREAM>
  void operator()(const Launch& launch, const Parameters&... arguments) const {
    void* addresses[] = {const_cast<void*>(static_cast<const void*>(std::addressof(arguments)))...,
                         nullptr};
    launcher_.run(launch, PerThread, addresses);
  }

  /// The CUkernel or cudaKernel_t, for attributes, occupancy and graph nodes.
  CUkern_st* handle() const { return launcher_.handle(); }

 private:
  friend class Module;

  Kernel(std::shared_ptr<detail::Library> library, std::string_view name)
      : launcher_(std::move(library), name, detail::Signature::of<Parameters...>()) {}

  detail::Launcher launcher_;
};

}  // namespace module2
}  // namespace fatbin
