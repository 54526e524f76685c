// ops.sort(numbers) sorts up to 4,096 integers on the GPU.
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <climits>
#include <cub/block/block_radix_sort.cuh>
#include <vector>

constexpr int threads = 128;

template <int PerThread>
__global__ void sort_block(long* numbers, int count) {
  long own[PerThread];
  const int first = threadIdx.x * PerThread;
  for (int i = 0; i < PerThread; ++i) {
    own[i] = first + i < count ? numbers[first + i] : LONG_MAX;
  }
  cub::BlockRadixSort<long, threads, PerThread>().Sort(own);
  for (int i = 0; i < PerThread && first + i < count; ++i) {
    numbers[first + i] = own[i];
  }
}

template <int PerThread = 32>
void launch_smallest(long* numbers, int count) {
  if constexpr (PerThread > 1) {
    if (count <= threads * (PerThread - 1)) {
      return launch_smallest<PerThread - 1>(numbers, count);
    }
  }
  sort_block<PerThread><<<1, threads>>>(numbers, count);
}

static PyObject* sort(PyObject*, PyObject* list) {
  const Py_ssize_t count = PyList_Size(list);
  if (count < 0 || count > 32 * threads) {
    return PyErr_Format(PyExc_ValueError, "expected a list of at most %d integers", 32 * threads);
  }
  std::vector<long> numbers(count);
  for (Py_ssize_t i = 0; i < count; ++i) {
    numbers[i] = PyLong_AsLong(PyList_GetItem(list, i));
  }
  if (PyErr_Occurred()) {
    return nullptr;
  }
  long* on_gpu = nullptr;
  cudaMalloc(&on_gpu, count * sizeof(long));
  cudaMemcpy(on_gpu, numbers.data(), count * sizeof(long), cudaMemcpyHostToDevice);
  launch_smallest(on_gpu, count);
  cudaMemcpy(numbers.data(), on_gpu, count * sizeof(long), cudaMemcpyDeviceToHost);
  cudaFree(on_gpu);
  if (const cudaError_t error = cudaGetLastError()) {
    return PyErr_Format(PyExc_RuntimeError, "%s", cudaGetErrorString(error));
  }
  PyObject* sorted = PyList_New(count);
  for (Py_ssize_t i = 0; sorted && i < count; ++i) {
    PyList_SetItem(sorted, i, PyLong_FromLong(numbers[i]));
  }
  return sorted;
}

PyMODINIT_FUNC PyInit_ops() {
  static PyMethodDef functions[] = {{"sort", sort, METH_O, "Sorts a list of integers."}, {}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ops", nullptr, 0, functions};
  return PyModule_Create(&module);
}
