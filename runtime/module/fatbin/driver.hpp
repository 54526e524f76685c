// The part of the CUDA driver API that modules need, declared without cuda.h.
#pragma once

#include <cstddef>
#include <string>

#include "error.hpp"
#include "spelling.hpp"

#ifdef _WIN32
// As in windows.h, whose macros would reach the user's code.
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryExA(const char*, void*, unsigned long);
__declspec(dllimport) long long(__stdcall* __stdcall GetProcAddress(HINSTANCE__*, const char*))();
}
#else
#include <dlfcn.h>
#endif

struct CUctx_st;
struct CUfunc_st;
struct CUkern_st;
struct CUlib_st;
struct CUmod_st;
struct CUstream_st;

namespace fatbin {
inline namespace module2 {
namespace detail {

namespace cu {

constexpr int invalid_value = 1;
constexpr int no_device = 100;
constexpr int no_binary_for_gpu = 209;
constexpr int unsupported_ptx_version = 222;
constexpr int not_found = 500;

constexpr int compute_capability_major = 75;
constexpr int compute_capability_minor = 76;
constexpr int max_dynamic_shared_size_bytes = 8;
constexpr int non_portable_cluster_size_allowed = 14;
constexpr int capture_mode_relaxed = 2;
constexpr std::size_t stream_per_thread = 2;

constexpr int cooperative = 2;
constexpr int cluster_dimension = 4;
constexpr int programmatic_stream_serialization = 6;

using Address = unsigned long long;

struct LaunchAttribute {
  int id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  CUstream_st* stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

}  // namespace cu

/// Converts to a pointer to any function.
struct DriverFunction {
  void (*address)();

  template <typename Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address);
  }
};

class DriverFile {
 public:
  DriverFile() {
#ifdef _WIN32
    const unsigned long in_system32 = 0x800;
    handle_ = LoadLibraryExA("nvcuda.dll", nullptr, in_system32);
    const char* why = "nvcuda.dll cannot be loaded";
#else
    handle_ = dlopen("libcuda.so.1", RTLD_NOW);
    const char* why = handle_ == nullptr ? dlerror() : nullptr;
#endif
    if (handle_ == nullptr) {
      throw Error(std::string("There is no NVIDIA driver: ") + (why ? why : ""), cu::no_device);
    }
  }

  DriverFunction operator[](const char* name) const {
#ifdef _WIN32
    const auto address = GetProcAddress(static_cast<HINSTANCE__*>(handle_), name);
#else
    void* const address = dlsym(handle_, name);
#endif
    if (address == nullptr) {
      throw Error(std::string("The NVIDIA driver lacks ") + name +
                  ". Update it to release 550 (CUDA 12.4) or newer.");
    }
    return {reinterpret_cast<void (*)()>(address)};
  }

 private:
  void* handle_;
};

struct Driver {
  DriverFile file;
  int (*error_name)(int, const char**) = file["cuGetErrorName"];
  int (*error_text)(int, const char**) = file["cuGetErrorString"];
  int (*init)(unsigned) = file["cuInit"];
  int (*device_count)(int*) = file["cuDeviceGetCount"];
  int (*device_attribute)(int*, int, int) = file["cuDeviceGetAttribute"];
  int (*retain_primary)(CUctx_st**, int) = file["cuDevicePrimaryCtxRetain"];
  int (*get_context)(CUctx_st**) = file["cuCtxGetCurrent"];
  int (*set_context)(CUctx_st*) = file["cuCtxSetCurrent"];
  int (*push_context)(CUctx_st*) = file["cuCtxPushCurrent_v2"];
  int (*pop_context)(CUctx_st**) = file["cuCtxPopCurrent_v2"];
  int (*context_device)(int*) = file["cuCtxGetDevice"];
  int (*stream_context)(CUstream_st*, CUctx_st**) = file["cuStreamGetCtx"];
  int (*is_capturing)(CUstream_st*, int*) = file["cuStreamIsCapturing"];
  int (*synchronize)(CUstream_st*) = file["cuStreamSynchronize"];
  int (*exchange_capture_mode)(int*) = file["cuThreadExchangeStreamCaptureMode"];
  int (*load)(CUlib_st**, const void*, int*, void**, unsigned, int*, void**,
              unsigned) = file["cuLibraryLoadData"];
  int (*unload)(CUlib_st*) = file["cuLibraryUnload"];
  int (*get_module)(CUmod_st**, CUlib_st*) = file["cuLibraryGetModule"];
  int (*kernel_count)(unsigned*, CUlib_st*) = file["cuLibraryGetKernelCount"];
  int (*list_kernels)(CUkern_st**, unsigned, CUlib_st*) = file["cuLibraryEnumerateKernels"];
  int (*get_global)(cu::Address*, size_t*, CUlib_st*, const char*) = file["cuLibraryGetGlobal"];
  int (*get_managed)(cu::Address*, size_t*, CUlib_st*, const char*) = file["cuLibraryGetManaged"];
  int (*kernel_name)(const char**, CUkern_st*) = file["cuKernelGetName"];
  int (*kernel_function)(CUfunc_st**, CUkern_st*) = file["cuKernelGetFunction"];
  int (*parameter)(CUkern_st*, size_t, size_t*, size_t*) = file["cuKernelGetParamInfo"];
  int (*get_attribute)(int*, int, CUkern_st*, int) = file["cuKernelGetAttribute"];
  int (*set_attribute)(int, int, CUkern_st*, int) = file["cuKernelSetAttribute"];
  int (*launch)(const cu::LaunchConfig*, CUfunc_st*, void**, void**) = file["cuLaunchKernelEx"];
  int (*upload)(cu::Address, const void*, size_t, CUstream_st*) = file["cuMemcpyHtoDAsync_v2"];
  int (*download)(void*, cu::Address, size_t, CUstream_st*) = file["cuMemcpyDtoHAsync_v2"];

  Driver() { check(init(0), "Cannot start CUDA"); }

  std::string describe(int code) const {
    const char* name = nullptr;
    const char* text = nullptr;
    if (error_name(code, &name) != 0 || error_text(code, &text) != 0) {
      return "CUDA error " + detail::decimal(code);
    }
    return std::string(text) + " (" + name + ")";
  }

  void check(int code, const char* failure) const {
    if (code != 0) {
      throw Error(failure + (": " + describe(code)) + ".", code);
    }
  }
};

FATBIN_HIDDEN inline const Driver& driver() {
  static const Driver instance;
  return instance;
}

}  // namespace detail
}  // namespace module2
}  // namespace fatbin
