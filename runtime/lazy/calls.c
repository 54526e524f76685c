/* Every function of the CUDA runtime that takes the host's address of a kernel or variable. Those
 * that take only a cudaKernel_t, such as __cudaLaunchKernel, need nothing, since the call that gave
 * the handle was one of these. cmake/detail/lazy.cmake reads the names from this file, and
 * tests/tool/test_lazy_headers.py compares them and their parameters with each toolkit's. */
#include "lazy.h"

/* dim3 */
struct dimensions {
  unsigned x, y, z;
};

/* The start of cudaGraphNodeParams. */
struct any_node {
  int type;
  int reserved[3];
  const void* kernel;
};

/* cudaLaunchParams */
struct launch {
  const void* kernel;
  struct dimensions grid, block;
  void** arguments;
  size_t shared;
  void* stream;
};

/* cudaKernelNodeParams starts with the kernel. */
static void need_kernel_node(const void* node) {
  if (node) {
    fatbin_lazy_need(*(const void* const*)node);
  }
}

static void need_any_node(const void* node) {
  const int kernel_node = 0;
  if (node && ((const struct any_node*)node)->type == kernel_node) {
    fatbin_lazy_need(((const struct any_node*)node)->kernel);
  }
}

static void need_launches(const void* launches, unsigned count) {
  for (unsigned index = 0; launches && index < count; ++index) {
    fatbin_lazy_need(((const struct launch*)launches)[index].kernel);
  }
}

/* CUDA 13 gave cudaGraphAddNode a sixth parameter. All six travel in registers. */
static void need_fifth_or_sixth(const void* fifth, const void* sixth) {
  int version = 0;
  fatbin_lazy_runtime_version(&version);
  need_any_node(version < 13000 ? fifth : sixth);
}

#define WRAP(name, parameters, arguments, first)     \
  FATBIN_LAZY_OPTIONAL int __real_##name parameters; \
  FATBIN_LAZY_API int __wrap_##name parameters {     \
    first;                                           \
    return __real_##name arguments;                  \
  }
/* These have a twin for per-thread default streams, whose name has a suffix. */
#define WRAP_TWINS(name, suffix, parameters, arguments, first) \
  WRAP(name, parameters, arguments, first)                     \
  WRAP(name##suffix, parameters, arguments, first)

/* clang-format off */
WRAP_TWINS(cudaLaunchKernel, _ptsz,
     (void *kernel, struct dimensions grid, struct dimensions block, void *arguments, size_t shared,
      void *stream),
     (kernel, grid, block, arguments, shared, stream), fatbin_lazy_need(kernel))
WRAP_TWINS(cudaLaunchCooperativeKernel, _ptsz,
     (void *kernel, struct dimensions grid, struct dimensions block, void *arguments, size_t shared,
      void *stream),
     (kernel, grid, block, arguments, shared, stream), fatbin_lazy_need(kernel))
WRAP_TWINS(cudaLaunchKernelExC, _ptsz, (void *config, void *kernel, void *arguments),
     (config, kernel, arguments), fatbin_lazy_need(kernel))
WRAP(cudaLaunchCooperativeKernelMultiDevice, (void *launches, unsigned count, unsigned flags),
     (launches, count, flags), need_launches(launches, count))

WRAP(__cudaGetKernel, (void *out, void *kernel),
     (out, kernel), fatbin_lazy_need(kernel))
WRAP(cudaGetKernel, (void *out, void *kernel),
     (out, kernel), fatbin_lazy_need(kernel))
WRAP(cudaGetFuncBySymbol, (void *out, void *kernel),
     (out, kernel), fatbin_lazy_need(kernel))
WRAP(cudaFuncGetAttributes, (void *out, void *kernel),
     (out, kernel), fatbin_lazy_need(kernel))
WRAP(cudaFuncGetName, (void *out, void *kernel),
     (out, kernel), fatbin_lazy_need(kernel))
WRAP(cudaFuncGetParamCount, (void *kernel, void *out),
     (kernel, out), fatbin_lazy_need(kernel))
WRAP(cudaFuncGetParamInfo, (void *kernel, size_t index, void *offset, void *size_out),
     (kernel, index, offset, size_out), fatbin_lazy_need(kernel))
WRAP(cudaFuncSetAttribute, (void *kernel, int which, int value),
     (kernel, which, value), fatbin_lazy_need(kernel))
WRAP(cudaFuncSetCacheConfig, (void *kernel, int config),
     (kernel, config), fatbin_lazy_need(kernel))
WRAP(cudaFuncSetSharedMemConfig, (void *kernel, int config),
     (kernel, config), fatbin_lazy_need(kernel))
WRAP(cudaKernelSetAttributeForDevice, (void *kernel, int which, int value, int device),
     (kernel, which, value, device), fatbin_lazy_need(kernel))

WRAP(cudaOccupancyAvailableDynamicSMemPerBlock, (void *out, void *kernel, int blocks, int threads),
     (out, kernel, blocks, threads), fatbin_lazy_need(kernel))
WRAP(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
     (void *out, void *kernel, int threads, size_t shared),
     (out, kernel, threads, shared), fatbin_lazy_need(kernel))
WRAP(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
     (void *out, void *kernel, int threads, size_t shared, unsigned flags),
     (out, kernel, threads, shared, flags), fatbin_lazy_need(kernel))
WRAP(cudaOccupancyMaxActiveClusters, (void *out, void *kernel, void *config),
     (out, kernel, config), fatbin_lazy_need(kernel))
WRAP(cudaOccupancyMaxPotentialClusterSize, (void *out, void *kernel, void *config),
     (out, kernel, config), fatbin_lazy_need(kernel))

WRAP(cudaGetSymbolAddress, (void *out, void *symbol),
     (out, symbol), fatbin_lazy_need(symbol))
WRAP(cudaGetSymbolSize, (void *out, void *symbol),
     (out, symbol), fatbin_lazy_need(symbol))
WRAP_TWINS(cudaMemcpyToSymbol, _ptds,
     (void *symbol, void *from, size_t count, size_t offset, int kind),
     (symbol, from, count, offset, kind), fatbin_lazy_need(symbol))
WRAP_TWINS(cudaMemcpyFromSymbol, _ptds,
     (void *to, void *symbol, size_t count, size_t offset, int kind),
     (to, symbol, count, offset, kind), fatbin_lazy_need(symbol))
WRAP_TWINS(cudaMemcpyToSymbolAsync, _ptsz,
     (void *symbol, void *from, size_t count, size_t offset, int kind, void *stream),
     (symbol, from, count, offset, kind, stream), fatbin_lazy_need(symbol))
WRAP_TWINS(cudaMemcpyFromSymbolAsync, _ptsz,
     (void *to, void *symbol, size_t count, size_t offset, int kind, void *stream),
     (to, symbol, count, offset, kind, stream), fatbin_lazy_need(symbol))

WRAP(cudaGraphAddKernelNode, (void *out, void *graph, void *after, size_t edges, void *params),
     (out, graph, after, edges, params), need_kernel_node(params))
WRAP(cudaGraphKernelNodeSetParams, (void *node, void *params),
     (node, params), need_kernel_node(params))
WRAP(cudaGraphExecKernelNodeSetParams, (void *graph, void *node, void *params),
     (graph, node, params), need_kernel_node(params))
WRAP(cudaGraphAddNode,
     (void *out, void *graph, void *after, void *fourth, void *fifth, void *sixth),
     (out, graph, after, fourth, fifth, sixth), need_fifth_or_sixth(fifth, sixth))
WRAP(cudaGraphAddNode_v2,
     (void *out, void *graph, void *after, void *data, size_t edges, void *params),
     (out, graph, after, data, edges, params), need_any_node(params))
WRAP(cudaGraphNodeSetParams, (void *node, void *params),
     (node, params), need_any_node(params))
WRAP(cudaGraphExecNodeSetParams, (void *graph, void *node, void *params),
     (graph, node, params), need_any_node(params))
WRAP(cudaGraphAddMemcpyNodeToSymbol,
     (void *out, void *graph, void *after, size_t edges, void *symbol, void *from, size_t count,
      size_t offset, int kind),
     (out, graph, after, edges, symbol, from, count, offset, kind), fatbin_lazy_need(symbol))
WRAP(cudaGraphAddMemcpyNodeFromSymbol,
     (void *out, void *graph, void *after, size_t edges, void *to, void *symbol, size_t count,
      size_t offset, int kind),
     (out, graph, after, edges, to, symbol, count, offset, kind), fatbin_lazy_need(symbol))
WRAP(cudaGraphMemcpyNodeSetParamsToSymbol,
     (void *node, void *symbol, void *from, size_t count, size_t offset, int kind),
     (node, symbol, from, count, offset, kind), fatbin_lazy_need(symbol))
WRAP(cudaGraphMemcpyNodeSetParamsFromSymbol,
     (void *node, void *to, void *symbol, size_t count, size_t offset, int kind),
     (node, to, symbol, count, offset, kind), fatbin_lazy_need(symbol))
WRAP(cudaGraphExecMemcpyNodeSetParamsToSymbol,
     (void *graph, void *node, void *symbol, void *from, size_t count, size_t offset, int kind),
     (graph, node, symbol, from, count, offset, kind), fatbin_lazy_need(symbol))
WRAP(cudaGraphExecMemcpyNodeSetParamsFromSymbol,
     (void *graph, void *node, void *to, void *symbol, size_t count, size_t offset, int kind),
     (graph, node, to, symbol, count, offset, kind), fatbin_lazy_need(symbol))
/* clang-format on */

/* CUDA 13 dropped that function. Unlike a call, a look at its address cannot start the driver. */
bool fatbin_lazy_is_cuda_12(void) { return __real_cudaLaunchCooperativeKernelMultiDevice != NULL; }
