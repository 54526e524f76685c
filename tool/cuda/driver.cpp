#include "cuda/driver.hpp"

#include <array>

#include "cuda/library.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

// Values of the enumerations in cuda.h.
constexpr int attribute_major = 75;
constexpr int attribute_minor = 76;
constexpr int attribute_registers = 4;
constexpr int jit_input_fatbin = 2;
constexpr int jit_error_log = 5;
constexpr int jit_error_log_size = 6;

}  // namespace

template <typename... Arguments>
void Driver::call(const char* function, Arguments... arguments) const {
  if (const int status = call_library(library_, function, arguments...); status != 0) {
    const char* name = nullptr;
    call_library(library_, "cuGetErrorName", status, &name);
    throw Error("{}", name != nullptr ? name : formatted("CUDA error {}", status));
  }
}

Driver::Driver() : library_(load_library(on_windows ? "nvcuda.dll" : "libcuda.so.1")) {
  if (library_ == nullptr) {
    why_none_ = "no NVIDIA driver is installed";
    return;
  }
  int count = 0;
  int version = 0;
  try {
    call("cuInit", 0U);
    call("cuDeviceGetCount", &count);
    call("cuDriverGetVersion", &version);
  } catch (const Error& error) {
    why_none_ = formatted("the driver says {}", error.what());
    return;
  }
  version_ = {static_cast<std::uint32_t>(version / 1000),
              static_cast<std::uint32_t>(version % 1000 / 10)};
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    int major = 0;
    int minor = 0;
    std::array<char, 256> name{};
    call("cuDeviceGet", &device, ordinal);
    call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
    call("cuDeviceGetAttribute", &major, attribute_major, device);
    call("cuDeviceGetAttribute", &minor, attribute_minor, device);
    gpus_.push_back({device, name.data(), static_cast<std::uint32_t>((major * 10) + minor)});
  }
}

void Driver::use(const Gpu& gpu) const {
  void* context = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, gpu.device);
  call("cuCtxSetCurrent", context);
}

std::string Driver::link(const Gpu& gpu, const Strings& fatbins) const {
  use(gpu);
  void* state = nullptr;
  call("cuLinkCreate_v2", 0U, nullptr, nullptr, &state);
  for (const std::string& fatbin : fatbins) {
    call("cuLinkAddData_v2", state, jit_input_fatbin, fatbin.data(), fatbin.size(), "input", 0U,
         nullptr, nullptr);
  }
  const char* cubin = nullptr;
  std::size_t size = 0;
  call("cuLinkComplete", state, &cubin, &size);
  std::string result(cubin, size);
  call("cuLinkDestroy", state);
  return result;
}

void Driver::load(const Gpu& gpu, Bytes image, const Strings& kernels) const {
  use(gpu);
  // The copy is aligned, and ends in the NUL that PTX needs.
  const std::string copy(image);
  std::array<char, 4096> log{};
  std::array options = {jit_error_log, jit_error_log_size};
  std::array values = {reinterpret_cast<std::uintptr_t>(log.data()), log.size() - 1};
  void* module = nullptr;
  try {
    call("cuModuleLoadDataEx", &module, copy.c_str(), 2U, options.data(), values.data());
  } catch (const Error& error) {
    throw Error("{}{}{}", error.what(), log.front() == '\0' ? "" : ": ",
                join(split(log.data(), "\r\n"), "; "));
  }
  for (const std::string& kernel : kernels) {
    about("kernel " + printable(kernel), [&] {
      void* function = nullptr;
      int registers = 0;
      call("cuModuleGetFunction", &function, module, kernel.c_str());
      // The driver may put off loading a kernel until something is asked of it.
      call("cuFuncGetAttribute", &registers, attribute_registers, function);
    });
  }
  call("cuModuleUnload", module);
}

int Driver::skip() const {
  if (gpu_is_required()) {
    throw Error("there is no GPU ({}), and FATBIN_REQUIRE_GPU is set", why_none_);
  }
  write_standard_output(formatted("Skipped: there is no GPU ({}).\n", why_none_));
  return skip_status;
}

bool gpu_is_required() {
  const std::string value = environment("FATBIN_REQUIRE_GPU");
  return !value.empty() && value != "0";
}

}  // namespace fatbin
