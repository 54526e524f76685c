// What needs two GPUs, or a view of the driver's calls.
#include <cuda.h>
#include <vector_types.h>

#include <thread>

#include "cases.hpp"
#include "matrix.fatbin.hpp"
#include "mock_driver.hpp"
#include "names.fatbin.hpp"
#include "packed.fatbin.hpp"
#include "relocatable.fatbin.h"
#include "types.h"

namespace {

using fatbin::Launch;
using fatbin::Module;
namespace cu = fatbin::detail::cu;

static_assert(cu::invalid_value == CUDA_ERROR_INVALID_VALUE);
static_assert(cu::no_device == CUDA_ERROR_NO_DEVICE);
static_assert(cu::no_binary_for_gpu == CUDA_ERROR_NO_BINARY_FOR_GPU);
static_assert(cu::unsupported_ptx_version == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
static_assert(cu::not_found == CUDA_ERROR_NOT_FOUND);
static_assert(cu::compute_capability_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(cu::compute_capability_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(cu::max_dynamic_shared_size_bytes == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(cu::non_portable_cluster_size_allowed ==
              CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
static_assert(cu::capture_mode_relaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(sizeof(cu::LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(sizeof(cu::LaunchConfig) == sizeof(CUlaunchConfig));
static_assert(std::is_same_v<cu::Address, CUdeviceptr> && std::is_same_v<fatbin::Stream, CUstream>);

using Axpb = fatbin::Kernel<void(Params, float*)>;
static_assert(std::is_invocable_v<Axpb, Launch, Params, float*>);
static_assert(!std::is_invocable_v<Axpb, Launch, Params, double*>);
static_assert(!std::is_invocable_v<Axpb, Launch, Params, const float*>);
static_assert(!std::is_invocable_v<Axpb, Launch, float*, Params>);
static_assert(!std::is_invocable_v<Axpb, Launch, Params>);
static_assert(!std::is_constructible_v<Launch, double, int>);
static_assert(!std::is_constructible_v<Launch, int, int, CUstream>);

// NOLINTNEXTLINE(performance-no-int-to-ptr)
CUstream stream_on(size_t device) { return reinterpret_cast<CUstream>(0x101 + device); }

void use_device(int device) {
  CUcontext context = nullptr;
  cuDevicePrimaryCtxRetain(&context, device);
  cuCtxSetCurrent(context);
}

template <typename Action>
void in_threads(Action action) {
  std::vector<std::thread> all;
  for (int i = 0; i < 8; ++i) {
    all.emplace_back([=] { attempt("thread", [&] { action(i); }); });
  }
  for (std::thread& each : all) {
    each.join();
  }
}

void loads_once() {
  packed_module();
  EXPECT(mock::loads.load(), 0);
  in_threads([](int i) {
    const auto nothing = packed_module().kernel<void()>("nothing");
    packed_module().variable<int>("plain").address();
    for (int kilobytes = 40; kilobytes < 200; ++kilobytes) {
      nothing({1, 1, kilobytes * 1024 + i, stream_on(i % 2)});
    }
    nothing({1, 1});
    EXPECT(mock::launch, "gpu 0 <111 111 0 0>");
    matrix_module("unsigned char", i % 2 == 0 ? 64 : 128);
  });
  EXPECT(mock::loads.load(), 1);
}

void launches() {
  const Axpb axpb = names_module().kernel<void(Params, float*)>("demo::axpb<float, 4>");
  float x = 0;
  const struct {
    Params params;
    float* x;
  } sent = {{1, 2, 3}, &x};
  const long three = 3;
  axpb({dim3(2, 3, 4), {5, three}, three, stream_on(0)}, sent.params, sent.x);
  EXPECT(mock::launch, "gpu 0 <234 531 3 257>");
  EXPECT(mock::arguments, std::string(reinterpret_cast<const char*>(&sent), sizeof sent));
  axpb(Launch(sizeof x, 2U).cluster({4, 2, 2}).cooperative().programmatic(), {}, nullptr);
  EXPECT(mock::launch, "gpu 0 <411 211 0 0> cluster 422 cooperative 1 programmatic 1");
  axpb.operator()<true>({1, 1}, {}, nullptr);
  EXPECT(mock::launch, "gpu 0 <111 111 0 " +
                           std::to_string(reinterpret_cast<size_t>(CU_STREAM_PER_THREAD)) + ">");
  expect_error({"size -1"}, [&] { axpb({-1, 1}, {}, nullptr); });
  expect_error({"size 4294967297"}, [&] { axpb({(1ULL << 32) + 1, 1}, {}, nullptr); });
  expect_error({"'demo::axpb<float, 4>'", "2x1x1 blocks of 3x1x1", "999999 bytes", "(MOCK)"},
               [&] { axpb({2, 3, 999999}, {}, nullptr); });
  expect_error({"an sm_80", "holds sm_90, compute_90."},
               [&] { axpb({1, 1, 0, stream_on(1)}, {}, nullptr); });
}

void each_device() {
  const auto kernel = packed_module().kernel<void(int*)>("unmangled");
  const auto plain = packed_module().variable<int>("plain");
  const int before = mock::attributes_set;
  for (const int device : {1, 0, 1, 0}) {
    use_device(device);
    kernel({1, 1, 100000}, nullptr);
    kernel({1, 1, 60000}, nullptr);
    EXPECT(mock::launch, "gpu " + std::to_string(device) + " <111 111 60000 0>");
    plain.set(10 + device);
  }
  EXPECT(mock::attributes_set - before, 2);
  EXPECT(plain.get(stream_on(1)), 11);
  EXPECT(plain.get(), 10);
}

void own_bytes_in_a_capture() {
  const int before = mock::unloads;
  mock::is_capturing = true;
  attempt("captured", [&] {
    const auto kernel =
        Module::from_bytes(names_fatbin, names_fatbin_size).kernel<void()>("nothing");
    kernel({1, 1, 100000});
    EXPECT(mock::unloads.load(), before);
    expect_error({"is captured"}, [] { names_module().variable<int>("plain").set(1); });
  });
  mock::is_capturing = false;
  EXPECT(mock::unloads.load(), before + 1);
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  cuThreadExchangeStreamCaptureMode(&mode);
  EXPECT(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

// The first image is the cubin, and the mock cannot read it. Nor can it read a compressed one.
void variables_without_ptx() {
  using namespace fatbin::detail;
  const Bytes whole(reinterpret_cast<const char*>(names_fatbin), names_fatbin_size);
  const Bytes cubin = whole.substr(whole.find("\177ELF"));
  EXPECT(Contents(cubin).variables.size(), 8U);
  EXPECT(Contents(cubin).variables, Contents(whole).variables);
  EXPECT(is_truncated(cubin), false);
  EXPECT(is_truncated(cubin.substr(0, 500)), true);
  EXPECT(mangle_variable("::demo:: bias"), "_ZN4demo4biasE");
  EXPECT(mangle_variable("plain"), "plain");
}

}  // namespace

int main() {
  if (std::getenv("ONE_GPU") != nullptr) {
    run_case("unpacks", [] { packed_module().handle(); });
    std::printf("unpacked:%s\n", mock::targets.c_str());
    return verdict();
  }
  run_case("loads once", loads_once);
  attempt("look-ups",
          [] { run_look_ups(Module::from_bytes(relocatable_fatbin, relocatable_fatbin_size)); });
  run_case("launches", launches);
  run_case("each device", each_device);
  run_case("own bytes in a capture", own_bytes_in_a_capture);
  run_case("variables without PTX", variables_without_ptx);
  return verdict();
}
