// Every way to name a kernel or variable. Copies of this module must not share anything, and
// nvcc gives what is in an unnamed namespace a global name, so everything is static.
#include <cstring>

#include "ops.h"

static __device__ int variable = 7;
static __constant__ int constant = 30;

static __global__ void answer(int* value) { *value = variable + constant + 5; }

// A kernel and a variable of another module, for nodes that are changed afterwards.
const void* other_kernel();
const void* other_variable();

const void* const kernel = reinterpret_cast<const void*>(answer);

static bool ok(cudaError_t status) { return status == cudaSuccess; }

template <typename Launch>
static bool answers(Launch launch) {
  return result_of(launch) == 42;
}

static bool chevrons() {
  return answers([](int* value) { answer<<<1, 1>>>(value); });
}

struct Graph {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  cudaGraphNode_t node = nullptr;

  Graph() { cudaGraphCreate(&graph, 0); }
  void instantiate() { cudaGraphInstantiate(&exec, graph, 0); }
  void run() {
    if (exec == nullptr) {
      instantiate();
    }
    cudaGraphLaunch(exec, nullptr);
    cudaStreamSynchronize(nullptr);
  }
  void add(cudaGraphNodeParams params) {
#if CUDART_VERSION >= 13000
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params);
#else
    cudaGraphAddNode(&node, graph, nullptr, 0, &params);
#endif
  }
};

// `build` gets both forms of the parameters, for this module's kernel and for the other.
struct Nodes {
  cudaKernelNodeParams own, other;
  cudaGraphNodeParams any;
};

template <typename Build>
static bool graph_answers(Build build) {
  return answers([&](int* value) {
    void* arguments[] = {&value};
    Nodes nodes = {{const_cast<void*>(kernel), 1, 1, 0, arguments},
                   {const_cast<void*>(other_kernel()), 1, 1, 0, arguments},
                   {cudaGraphNodeTypeKernel}};
    nodes.any.kernel.func = nodes.own.func;
    nodes.any.kernel.gridDim = nodes.any.kernel.blockDim = dim3(1);
    nodes.any.kernel.kernelParams = arguments;
    Graph graph;
    build(graph, nodes);
    graph.run();
  });
}

static void add_other(Graph& g, const Nodes& n) {
  cudaGraphAddKernelNode(&g.node, g.graph, nullptr, 0, &n.other);
}

constexpr auto on_device = cudaMemcpyDeviceToDevice;

// `build` copies from `variable`, or a zero to it.
template <typename Build>
static bool graph_reads(Build build) {
  return result_of([&](int* value) {
           Graph graph;
           build(graph, value);
           graph.run();
         }) == 7;
}

template <typename Build>
static bool graph_clears(Build build) {
  return result_of([&](int* value) {
           Graph graph;
           build(graph, value);
           graph.run();
           answer<<<1, 1>>>(value);
         }) == 35;
}

static void read_other(Graph& g, int* value) {
  cudaGraphAddMemcpyNodeFromSymbol(&g.node, g.graph, nullptr, 0, value, other_variable(), 4, 0,
                                   on_device);
}

static void clear_other(Graph& g, int* value) {
  cudaGraphAddMemcpyNodeToSymbol(&g.node, g.graph, nullptr, 0, other_variable(), value, 4, 0,
                                 on_device);
}

static cudaLaunchConfig_t one_thread() { return {1, 1}; }

static int number;
static size_t size;
static void* address;

#define CALL(name, ...) {name, []() -> bool { __VA_ARGS__; }}

// clang-format off
const Call calls[] = {
  {"chevrons", chevrons},
  CALL("launch", return answers([](int* v) {
    void* arguments[] = {&v};
    cudaLaunchKernel(kernel, 1, 1, arguments, 0, nullptr);
  })),
  CALL("extended launch", return answers([](int* v) {
    const cudaLaunchConfig_t config = one_thread();
    cudaLaunchKernelEx(&config, answer, v);
  })),
  CALL("cooperative launch", return answers([](int* v) {
    void* arguments[] = {&v};
    cudaLaunchCooperativeKernel(kernel, 1, 1, arguments, 0, nullptr);
  })),
  CALL("handle", return answers([](int* v) {
    cudaKernel_t handle = nullptr;
    cudaGetKernel(&handle, kernel);
    answer<<<1, handle != nullptr>>>(v);
  })),
  CALL("driver's function", cudaFunction_t f = nullptr; return ok(cudaGetFuncBySymbol(&f, kernel)) && f),
  CALL("capture", return answers([](int* v) {
    cudaStream_t stream = nullptr;
    Graph g;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    answer<<<1, 1, 0, stream>>>(v);
    cudaStreamEndCapture(stream, &g.graph);
    g.run();
  })),

  CALL("attributes", cudaFuncAttributes a{}; return ok(cudaFuncGetAttributes(&a, kernel)) && a.numRegs > 0),
  CALL("name", const char* n = ""; return ok(cudaFuncGetName(&n, kernel)) && std::strstr(n, "answer")),
  CALL("parameter", size_t at = 1; return ok(cudaFuncGetParamInfo(kernel, 0, &at, &size)) && size == 8),
  CALL("more shared memory", return answers([](int* v) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    answer<<<1, 1, 65536>>>(v);
  })),
  CALL("cache", return ok(cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferL1))),
  CALL("occupancy", return ok(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel, 32, 0)) && number > 0),
  CALL("best block size", int grid = 0; return ok(cudaOccupancyMaxPotentialBlockSize(&grid, &number, answer)) && grid > 0),
  CALL("occupancy with flags", return ok(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, kernel, 32, 0, 0))),
  CALL("shared memory left", return ok(cudaOccupancyAvailableDynamicSMemPerBlock(&size, kernel, 1, 32)) && size > 0),
  CALL("cluster size", const auto c = one_thread(); return ok(cudaOccupancyMaxPotentialClusterSize(&number, kernel, &c))),
  CALL("clusters", cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {1, 1, 1};
    auto c = one_thread();
    c.attrs = &cluster;
    c.numAttrs = 1;
    return ok(cudaOccupancyMaxActiveClusters(&number, kernel, &c))),

  CALL("variable's address", return ok(cudaGetSymbolAddress(&address, variable))),
  CALL("variable's size", return ok(cudaGetSymbolSize(&size, constant)) && size == 4),
  CALL("read", return ok(cudaMemcpyFromSymbol(&number, variable, 4)) && number == 7),
  CALL("write", return result_of([](int* v) {
    cudaMemcpyToSymbol(constant, v, 4, 0, on_device);
    answer<<<1, 1>>>(v);
  }) == 12),
  CALL("read later", return result_of([](int* v) { cudaMemcpyFromSymbolAsync(v, constant, 4, 0, on_device); }) == 30),
  CALL("write later", return result_of([](int* v) {
    cudaMemcpyToSymbolAsync(variable, v, 4, 0, on_device);
    answer<<<1, 1>>>(v);
  }) == 35),

  CALL("kernel node", return graph_answers([](Graph& g, Nodes& n) {
    cudaGraphAddKernelNode(&g.node, g.graph, nullptr, 0, &n.own);
  })),
  CALL("any node", return graph_answers([](Graph& g, Nodes& n) { g.add(n.any); })),
  CALL("changed kernel node", return graph_answers([](Graph& g, Nodes& n) {
    add_other(g, n);
    cudaGraphKernelNodeSetParams(g.node, &n.own);
  })),
  CALL("changed node", return graph_answers([](Graph& g, Nodes& n) {
    add_other(g, n);
    cudaGraphNodeSetParams(g.node, &n.any);
  })),
  CALL("updated kernel node", return graph_answers([](Graph& g, Nodes& n) {
    add_other(g, n);
    g.instantiate();
    cudaGraphExecKernelNodeSetParams(g.exec, g.node, &n.own);
  })),
  CALL("updated node", return graph_answers([](Graph& g, Nodes& n) {
    add_other(g, n);
    g.instantiate();
    cudaGraphExecNodeSetParams(g.exec, g.node, &n.any);
  })),
  CALL("reading node", return graph_reads([](Graph& g, int* v) {
    cudaGraphAddMemcpyNodeFromSymbol(&g.node, g.graph, nullptr, 0, v, variable, 4, 0, on_device);
  })),
  CALL("changed reading node", return graph_reads([](Graph& g, int* v) {
    read_other(g, v);
    cudaGraphMemcpyNodeSetParamsFromSymbol(g.node, v, variable, 4, 0, on_device);
  })),
  CALL("updated reading node", return graph_reads([](Graph& g, int* v) {
    read_other(g, v);
    g.instantiate();
    cudaGraphExecMemcpyNodeSetParamsFromSymbol(g.exec, g.node, v, variable, 4, 0, on_device);
  })),
  CALL("writing node", return graph_clears([](Graph& g, int* v) {
    cudaGraphAddMemcpyNodeToSymbol(&g.node, g.graph, nullptr, 0, variable, v, 4, 0, on_device);
  })),
  CALL("changed writing node", return graph_clears([](Graph& g, int* v) {
    clear_other(g, v);
    cudaGraphMemcpyNodeSetParamsToSymbol(g.node, variable, v, 4, 0, on_device);
  })),
  CALL("updated writing node", return graph_clears([](Graph& g, int* v) {
    clear_other(g, v);
    g.instantiate();
    cudaGraphExecMemcpyNodeSetParamsToSymbol(g.exec, g.node, variable, v, 4, 0, on_device);
  })),
  CALL("after a reset", return chevrons() && ok(cudaDeviceReset()) && chevrons()),
};
// clang-format on

const bool added = (add_module(calls, sizeof calls / sizeof *calls, kernel), true);
