// Typed launches beside the runtime API and the driver API, on an sm_90.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <thread>

#include "cases.hpp"
#include "features.fatbin.hpp"
#include "jit.fatbin.hpp"
#include "linked.fatbin.hpp"
#include "matrix.fatbin.hpp"
#include "names.fatbin.hpp"
#include "packed.fatbin.hpp"
#include "packed_matrix.fatbin.hpp"
#include "types.h"

namespace {

using fatbin::Launch;
using fatbin::Module;

#define OK(call) EXPECT(static_cast<int>(call), 0)

/// An int on the GPU, which starts at 0.
struct Cell {
  int* address = nullptr;

  Cell() {
    OK(cudaMalloc(reinterpret_cast<void**>(&address), sizeof(int)));
    OK(cudaMemset(address, 0, sizeof(int)));
    OK(cudaDeviceSynchronize());
  }

  int value() const {
    int result = -1;
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(&result, address, sizeof result, cudaMemcpyDeviceToHost));
    return result;
  }
};

int result_of(const Module& module, const char* name, const Launch& launch = {1, 1}) {
  const Cell cell;
  module.kernel<void(int*)>(name)(launch, cell.address);
  return cell.value();
}

Module fresh_features() { return Module::from_bytes(features_fatbin, features_fatbin_size); }

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void before_any_context() {
  const auto plain = names_module().variable<int>("plain");
  names_module().kernel<void(int*)>("unmangled")({1, 1}, plain.address());
  EXPECT(plain.get(), 4);
  int by_runtime = 0;
  OK(cudaMemcpy(&by_runtime, plain.address(), sizeof by_runtime, cudaMemcpyDeviceToHost));
  EXPECT(by_runtime, 4);
}

void results(const Module& module) {
  const Cell cell;
  auto* const x = reinterpret_cast<float*>(cell.address);
  float value = 10;
  OK(cudaMemcpy(x, &value, sizeof value, cudaMemcpyHostToDevice));
  module.variable<float>("demo::bias").set(2);
  module.kernel<void(Params, float*)>("demo::axpb<float, 8>")({1, 32}, {3, 1, 0}, x);
  OK(cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost));
  EXPECT(value, 40.0F);
  EXPECT(result_of(module, "demo::internal"), 2);
  EXPECT(result_of(module, "anonymous"), 3);
  EXPECT(result_of(module, "overloaded"), 5);
  EXPECT(result_of(module, "keep"), 5 + 7 + 6);
  module.kernel<void()>("nothing")({1, 1});
}

void threads() {
  const Cell cell;
  const Module module = fresh_features();
  std::vector<std::thread> all(8);
  for (std::thread& each : all) {
    each = std::thread([&] {
      attempt("thread", [&] { module.kernel<void(int*, int)>("add")({1, 1}, cell.address, 1); });
    });
  }
  for (std::thread& each : all) {
    each.join();
  }
  const auto add = module.kernel<void(int*, int)>("add");
  std::thread([&] { attempt("only a launch", [&] { add({1, 1}, cell.address, 10); }); }).join();
  add({1, 1, 0, cudaStreamPerThread}, cell.address, 100);
  EXPECT(cell.value(), 118);
}

void shared_memory() {
  const auto sum = features_module().kernel<void(int*, int)>("sum_shared");
  const Cell cell;
  for (const int kilobytes : {1, 47, 100, 60, 220}) {
    sum({1, 1, kilobytes * 1024, new_stream()}, cell.address, kilobytes * 256);
    EXPECT(cell.value(), kilobytes * 256);
  }
  expect_error({"'sum_shared'", "999999 bytes"}, [&] { sum({1, 1, 999999}, cell.address, 1); });
  expect_error({"2048x1x1 threads"}, [&] { sum({1, 2048}, cell.address, 1); });
  sum({1, 1, 200 * 1024}, cell.address, 3);
  EXPECT(cell.value(), 3);
}

void attributes() {
  const Module& module = features_module();
  EXPECT(result_of(module, "shape", {dim3(2, 3, 4), {5, 6, 7}}), 234567);
  EXPECT(result_of(module, "cluster_size", Launch({4, 2}, 32).cluster({2, 2})), 4);
  EXPECT(result_of(module, "cluster_size", Launch(16, 32).cluster(16)), 16);
  const Cell cell;
  cudaStream_t stream = new_stream();
  module.kernel<void(int*, int)>("add")({1, 1, 0, stream}, cell.address, 21);
  module.kernel<void(int*)>("double_later")(Launch(1, 1, 0, stream).programmatic(), cell.address);
  EXPECT(cell.value(), 42);
  int blocks = 0;
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks, reinterpret_cast<CUfunction>(module.kernel<void(int*)>("shape").handle()), 1024, 0));
  EXPECT(blocks, 2);
}

void first_use_in_capture() {
  const Cell sum;
  const Cell added;
  cudaStream_t stream = new_stream();
  const Module module = fresh_features();
  const Module compiled = Module::from_bytes(jit_fatbin, jit_fatbin_size);
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  attempt("captured", [&] {
    module.kernel<void(int*, int)>("sum_shared")({1, 1, 100000, stream}, sum.address, 25000);
    compiled.kernel<void(int*)>("unmangled")({1, 1, 0, stream}, added.address);
    module.kernel<void(int*, int)>("add")({1, 1, 0, stream}, added.address, 5);
    expect_error({"is captured"}, [&] { compiled.variable<int>("plain").set(1, stream); });
  });
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  OK(cudaStreamEndCapture(stream, &graph));
  EXPECT(sum.value(), 0);
  OK(cudaGraphInstantiate(&ready, graph, 0));
  OK(cudaGraphLaunch(ready, stream));
  EXPECT(sum.value(), 25000);
  EXPECT(added.value(), 9);
}

void second_context() {
  const auto plain = names_module().variable<int>("plain");
  const auto sum = features_module().kernel<void(int*, int)>("sum_shared");
  plain.set(1);
  CUcontext context = nullptr;
  CUstream stream = nullptr;
#if CUDA_VERSION >= 13000
  OK(cuCtxCreate(&context, nullptr, 0, 0));
#else
  OK(cuCtxCreate(&context, 0, 0));
#endif
  EXPECT(plain.get(), 8);
  int* const address = plain.address();
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  sum({1, 1, 150000}, address, 20);
  EXPECT(plain.get(), 20);
  OK(cuCtxPopCurrent(&context));
  sum({1, 1, 150000, stream}, address, 30);
  EXPECT(plain.get(stream), 30);
  EXPECT(plain.get(), 1);
  OK(cuCtxDestroy(context));
}

// The kernel reports its multiprocessors, of which a green context has only a few.
void green_context() {
  CUdevResource all;
  CUdevResource part;
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  OK(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  OK(cuDevSmResourceSplitByCount(&part, &parts, &all, nullptr, 0, 8));
  OK(cuDevResourceGenerateDesc(&description, &part, 1));
  OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  const auto used = features_module().variable<int[]>("used_multiprocessors");
  used.set(std::vector<int>(used.size()), stream);
  features_module().kernel<void()>("mark_multiprocessor")({4096, 32, 100000, stream});
  const std::vector<int> marks = used.get(stream);
  EXPECT(static_cast<unsigned>(std::count(marks.begin(), marks.end(), 1)), part.sm.smCount);
  OK(cuStreamDestroy(stream));
  OK(cuGreenCtxDestroy(green));
}

void managed() {
  const auto variable = features_module().variable<int>("shared_with_host");
  variable.set(20);
  features_module().kernel<void()>("add_managed")({1, 1});
  EXPECT(variable.get(), 21);
}

void after_reset() {
  const auto sum = features_module().kernel<void(int*, int)>("sum_shared");
  OK(cudaDeviceReset());
  const Cell cell;
  sum({1, 1, 200 * 1024}, cell.address, 7);
  EXPECT(cell.value(), 7);
}

}  // namespace

int main() {
  run_case("before any context", before_any_context);
  run_look_ups(linked_module());
  run_case("kernels, JIT", [] { look_up_kernels(jit_module()); });
  run_case("results, plain", [] { results(names_module()); });
  run_case("results, solid", [] { results(packed_module()); });
  run_case("results, linked", [] { results(linked_module()); });
  run_case("results, compressed PTX", [] { results(jit_module()); });
  run_case("results, bare cubin", [] {
    const std::string_view whole(reinterpret_cast<const char*>(names_fatbin), names_fatbin_size);
    const std::string_view cubin = whole.substr(whole.find("\177ELF"));
    results(Module::from_bytes(cubin.data(), cubin.size()));
  });
  run_case("results, variants", [] {
    EXPECT(result_of(matrix_module("float", 64), "tiled<float, 64>"), 4064);
    EXPECT(result_of(packed_matrix_module("unsigned char", 128), "tiled<uint8_t, 128>"), 1128);
  });
  run_case("threads", threads);
  run_case("shared memory", shared_memory);
  run_case("sizes, clusters and programmatic launches", attributes);
  run_case("first use in a capture", first_use_in_capture);
  run_case("cooperative", [] {
    EXPECT(result_of(features_module(), "whole_grid", Launch(8, 32).cooperative()), 512);
  });
  run_case("managed", managed);
  run_case("second context", second_context);
  run_case("green context", green_context);
  run_case("after a reset", after_reset);
  return verdict();
}
