/* Stands in for the CUDA runtime, and reaches the driver as that of CUDA 12 and 13 does. It prints
 * the name of each kernel that is used, and runs nothing. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef GET_ADDRESS
#define GET_ADDRESS "cuGetProcAddress_v2"
#endif

enum { MOST = 64, NO_DEVICE = 100, UNKNOWN_KERNEL = 98 };

static struct module {
  const void* wrapper;
  pthread_mutex_t mutex;
  int is_loaded;
} modules[MOST];
static struct kernel {
  struct module* module;
  const void* host;
  const char* name;
} kernels[MOST];
static int module_count;
static int kernel_count;

static int (*get_address)(const char*, void*, int, uint64_t, void*);
static int (*load)(void*, const void*, void*, void*, unsigned, void*, void*, unsigned);
static int start_status = NO_DEVICE;

static int load_once(struct module* module) {
  pthread_mutex_lock(&module->mutex);
  const int status = module->is_loaded ? 0 : load(NULL, module->wrapper, 0, 0, 0, 0, 0, 0);
  module->is_loaded = status == 0;
  pthread_mutex_unlock(&module->mutex);
  return status;
}

static void start(void) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  int (*init)(unsigned) = NULL;
  if (!driver) {
    return;
  }
  *(void**)&get_address = dlsym(driver, GET_ADDRESS);
  get_address("cuGetProcAddress", (void*)&get_address, 12000, 0, NULL);
  get_address("cuLibraryLoadData", (void*)&load, 12000, 0, NULL);
  get_address("cuInit", (void*)&init, 2000, 0, NULL);
  start_status = init(0);
  for (int index = 0; index < module_count && getenv("CUDA_MODULE_LOADING"); ++index) {
    load_once(modules + index);
  }
}

int cudaFree(void* memory) {
  (void)memory;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  return start_status;
}

int cudaLaunchKernel(const void* host) {
  for (int index = kernel_count; index-- > 0 && cudaFree(NULL) == 0;) {
    if (kernels[index].host == host) {
      const int status = load_once(kernels[index].module);
      printf("%s %s\n", status == 0 ? "use" : "fail", kernels[index].name);
      fflush(stdout);
      return status;
    }
  }
  return UNKNOWN_KERNEL;
}

void* __cudaRegisterFatBinary(const void* wrapper) {
  modules[module_count].wrapper = wrapper;
  return modules + module_count++;
}

void __cudaRegisterFunction(void* module, const void* host, const char* code, const char* name) {
  (void)code;
  kernels[kernel_count++] = (struct kernel){module, host, name};
}

int __cudaGetKernel(const void** kernel, const void* host) {
  *kernel = host;
  return 0;
}
int __cudaLaunchKernel(const void* kernel) { return cudaLaunchKernel(kernel); }
int __cudaPushCallConfiguration(void) { return 0; }
int __cudaPopCallConfiguration(void) { return 0; }
int __cudaInitModule(void) { return 0; }
void __cudaRegisterVar(void) {}
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
/* NOLINTEND(bugprone-reserved-identifier) */
