// A Python module that links no CUDA library, and so can be imported where there is no GPU.
#include <Python.h>

#include <array>

#include "kernels.fatbin.hpp"

namespace {

PyObject* scale(PyObject* /*module*/, PyObject* arguments) try {
  PyObject* address = nullptr;
  int count = 0;
  float factor = 1;
  PyObject* stream = nullptr;
  if (PyArg_ParseTuple(arguments, "OifO", &address, &count, &factor, &stream) == 0) {
    return nullptr;
  }
  auto* x = static_cast<float*>(PyLong_AsVoidPtr(address));
  auto* queue = static_cast<fatbin::Stream>(PyLong_AsVoidPtr(stream));
  if (PyErr_Occurred() != nullptr) {
    return nullptr;
  }
  static const auto kernel = kernels_module().kernel<void(float*, int, float)>("scale");
  kernel({count / 256 + 1, 256, 0, queue}, x, count, factor);
  Py_RETURN_NONE;
} catch (const std::exception& error) {
  PyErr_SetString(PyExc_RuntimeError, error.what());
  return nullptr;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit_scaling() {
  static std::array<PyMethodDef, 2> functions = {
      {{"scale", scale, METH_VARARGS,
        "scale(address, count, factor, stream) multiplies floats on the GPU."}}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT,
                               "scaling",
                               nullptr,
                               0,
                               functions.data(),
                               nullptr,
                               nullptr,
                               nullptr,
                               nullptr};
  return PyModule_Create(&module);
}
