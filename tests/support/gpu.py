"""Just enough of the CUDA driver API to load a module and run a kernel."""

import ctypes
import functools

from support.tools import absent, read

REGISTERS = 4


class DriverError(Exception):
    pass


class Gpu:
    def __init__(self, driver):
        self.driver = driver
        context = ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        major, minor = (self.number("cuDeviceGetAttribute", which, 0) for which in (75, 76))
        self.sm = major * 10 + minor
        version = self.number("cuDriverGetVersion")
        self.version = f"{version // 1000}.{version % 1000 // 10}"

    def call(self, function, *arguments):
        status = getattr(self.driver, function)(*arguments)
        if status != 0:
            name = ctypes.c_char_p()
            self.driver.cuGetErrorName(status, ctypes.byref(name))
            raise DriverError(name.value.decode())

    def number(self, function, *arguments):
        value = ctypes.c_int()
        self.call(function, ctypes.byref(value), *arguments)
        return value.value

    def kernel(self, image, name):
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        data = image if isinstance(image, bytes) else read(image)
        self.call("cuModuleLoadData", ctypes.byref(module), data)
        self.call("cuModuleGetFunction", ctypes.byref(function), module, name.encode())
        return function

    def run(self, image, name="which", values=(0,), element=ctypes.c_int, threads=1):
        """Runs a kernel whose one argument points to `values`, and returns them afterwards."""
        function = self.kernel(image, name)
        host = (element * len(values))(*values)
        size, pointer = ctypes.c_size_t(ctypes.sizeof(host)), ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(pointer), size)
        self.call("cuMemcpyHtoD_v2", pointer, host, size)
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(pointer))
        self.call("cuLaunchKernel", function, 1, 1, 1, threads, 1, 1, 0, None, arguments, None)
        self.call("cuCtxSynchronize")
        self.call("cuMemcpyDtoH_v2", host, pointer, size)
        self.call("cuMemFree_v2", pointer)
        return list(host)

    def registers(self, image, name):
        return self.number("cuFuncGetAttribute", REGISTERS, self.kernel(image, name))


@functools.cache
def find_gpu():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    return Gpu(driver) if driver.cuInit(0) == 0 else None


def gpu():
    return find_gpu() or absent("there is no GPU", "FATBIN_REQUIRE_GPU")


def hopper():
    """For tests whose images are built for sm_90."""
    return gpu() if gpu().sm == 90 else absent("this GPU is not an sm_90", "FATBIN_REQUIRE_GPU")
