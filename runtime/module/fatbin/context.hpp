// Which context, device and stream a call is meant for.
#pragma once

#include "driver.hpp"

// A default template argument, so that sources with both settings can share a program.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define FATBIN_PER_THREAD_STREAM true
#else
#define FATBIN_PER_THREAD_STREAM false
#endif

namespace fatbin {
inline namespace module2 {

/// The same type as cudaStream_t and CUstream.
using Stream = CUstream_st*;

namespace detail {

inline Stream meant_stream(Stream stream, bool per_thread) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver defines this handle as a number.
  return stream == nullptr && per_thread ? reinterpret_cast<Stream>(cu::stream_per_thread) : stream;
}

/// cudaSetDevice makes a context current, so a thread that has none is on the first device.
inline CUctx_st* ensure_context() {
  const Driver& cuda = driver();
  CUctx_st* context = nullptr;
  cuda.check(cuda.get_context(&context), "Cannot get the current context");
  if (context == nullptr) {
    cuda.check(cuda.retain_primary(&context, 0), "Cannot start the first GPU");
    cuda.check(cuda.set_context(context), "Cannot use the first GPU");
  }
  return context;
}

inline int current_device() {
  int device = 0;
  driver().check(driver().context_device(&device), "Cannot get the current GPU");
  return device;
}

inline int device_count() {
  int count = 0;
  driver().check(driver().device_count(&count), "Cannot count the GPUs");
  return count;
}

/// 90 for compute capability 9.0.
inline int architecture_of(int device) {
  const auto read = [device](int attribute) {
    int value = 0;
    driver().check(driver().device_attribute(&value, attribute, device), "Cannot query the GPU");
    return value;
  };
  return read(cu::compute_capability_major) * 10 + read(cu::compute_capability_minor);
}

/// While it lives, the context of a stream is current.
class StreamContext {
 public:
  explicit StreamContext(Stream stream) : cuda_(driver()) {
    CUctx_st* const current = ensure_context();
    CUctx_st* wanted = current;
    if (stream != nullptr) {
      cuda_.check(cuda_.stream_context(stream, &wanted), "Cannot use the stream");
    }
    is_pushed_ = wanted != current;
    if (is_pushed_) {
      cuda_.check(cuda_.push_context(wanted), "Cannot use the stream's context");
    }
  }
  StreamContext(const StreamContext&) = delete;
  StreamContext& operator=(const StreamContext&) = delete;
  ~StreamContext() {
    if (is_pushed_) {
      CUctx_st* popped = nullptr;
      cuda_.pop_context(&popped);
    }
  }

 private:
  const Driver& cuda_;
  bool is_pushed_;
};

/// While it lives, this thread may load code without ending the capture of a graph.
class RelaxedCapture {
 public:
  RelaxedCapture() : cuda_(driver()) {
    ensure_context();
    cuda_.check(cuda_.exchange_capture_mode(&mode_), "Cannot set the capture mode");
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cuda_.exchange_capture_mode(&mode_); }

 private:
  const Driver& cuda_;
  int mode_ = cu::capture_mode_relaxed;
};

}  // namespace detail
}  // namespace module2
}  // namespace fatbin
