// Hands the embedded OptiX IR to OptiX 7.7 or newer, and runs its one program.
#include <cstdio>
#include <cstdlib>

#include "programs.fatbin.h"

#ifndef HAVE_OPTIX

int main() {
  std::printf("No OptiX SDK, so the %zu bytes of OptiX IR were not run.\n", programs_fatbin_size);
  return 77;
}

#else

#include <cuda_runtime_api.h>
#include <optix.h>
#include <optix_function_table_definition.h>
#include <optix_stubs.h>

// Success is 0 in both APIs.
#define CHECK(call)                                             \
  if (const int status = (call)) {                              \
    std::fprintf(stderr, "%s failed with %d\n", #call, status); \
    std::exit(1);                                               \
  }

struct Shared {
  alignas(OPTIX_SBT_RECORD_ALIGNMENT) char record[OPTIX_SBT_RECORD_HEADER_SIZE];
  unsigned* squares;
  unsigned results[8];
};

int main() {
  Shared* shared = nullptr;
  if (cudaMallocManaged(reinterpret_cast<void**>(&shared), sizeof(Shared)) != cudaSuccess) {
    std::puts("No GPU, so the OptiX IR was not run.");
    return 77;
  }
  OptixDeviceContext context = nullptr;
  CHECK(optixInit());
  CHECK(optixDeviceContextCreate(nullptr, nullptr, &context));

  const OptixModuleCompileOptions for_module = {};
  OptixPipelineCompileOptions for_pipeline = {};
  for_pipeline.pipelineLaunchParamsVariableName = "squares";
  OptixProgramGroupDesc description = {};
  description.kind = OPTIX_PROGRAM_GROUP_KIND_RAYGEN;
  description.raygen.entryFunctionName = "__raygen__square";
  CHECK(optixModuleCreate(context, &for_module, &for_pipeline,
                          reinterpret_cast<const char*>(programs_fatbin), programs_fatbin_size,
                          nullptr, nullptr, &description.raygen.module));

  const OptixProgramGroupOptions for_group = {};
  const OptixPipelineLinkOptions for_link = {};
  OptixProgramGroup group = nullptr;
  OptixPipeline pipeline = nullptr;
  CHECK(optixProgramGroupCreate(context, &description, 1, &for_group, nullptr, nullptr, &group));
  CHECK(optixPipelineCreate(context, &for_pipeline, &for_link, &group, 1, nullptr, nullptr,
                            &pipeline));

  CHECK(optixSbtRecordPackHeader(group, shared->record));
  shared->squares = shared->results;
  OptixShaderBindingTable table = {};
  table.raygenRecord = reinterpret_cast<CUdeviceptr>(shared->record);
  CHECK(optixLaunch(pipeline, nullptr, reinterpret_cast<CUdeviceptr>(&shared->squares),
                    sizeof shared->squares, &table, 8, 1, 1));
  CHECK(cudaDeviceSynchronize());
  std::printf("The square of 7 is %u.\n", shared->results[7]);
  return shared->results[7] == 49 ? 0 : 1;
}

#endif
