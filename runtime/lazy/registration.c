/* The calls that nvcc generates for each module. CUDA's crt/host_runtime.h declares them. */
#include "lazy.h"

FATBIN_LAZY_C void __real___cudaRegisterFunction(void** handle, const char* host, char* device,
                                                 const char* name, int thread_limit, void* thread,
                                                 void* block, void* block_size, void* grid_size,
                                                 int* warp_size);
FATBIN_LAZY_C void __real___cudaRegisterVar(void** handle, char* host, char* device,
                                            const char* name, int external, size_t size,
                                            int constant, int global);
FATBIN_LAZY_C void __real___cudaRegisterManagedVar(void** handle, void** host, char* device,
                                                   const char* name, int external, size_t size,
                                                   int constant, int global);
FATBIN_LAZY_C char __real___cudaInitModule(void** handle);

void fatbin_lazy_pass_on(void** handle, const struct fatbin_lazy_item* item) {
  const int number = item->thread_limit_or_external;
  if (item->kind == FATBIN_LAZY_KERNEL) {
    __real___cudaRegisterFunction(handle, (const char*)item->host, item->device, item->name, number,
                                  NULL, NULL, NULL, NULL, NULL);
  } else if (item->kind == FATBIN_LAZY_VARIABLE) {
    __real___cudaRegisterVar(handle, (char*)item->host, item->device, item->name, number,
                             item->size, item->constant, item->global);
  } else {
    __real___cudaRegisterManagedVar(handle, (void**)item->host, item->device, item->name, number,
                                    item->size, item->constant, item->global);
  }
}

FATBIN_LAZY_API void** __wrap___cudaRegisterFatBinary(void* wrapper) {
  struct fatbin_lazy_module* module = fatbin_lazy_begin(wrapper);
  return module ? (void**)module : __real___cudaRegisterFatBinary(wrapper);
}

FATBIN_LAZY_API void __wrap___cudaRegisterFatBinaryEnd(void** handle) {
  struct fatbin_lazy_module* module = fatbin_lazy_module_of(handle);
  if (module) {
    fatbin_lazy_end(module);
  } else {
    __real___cudaRegisterFatBinaryEnd(handle);
  }
}

FATBIN_LAZY_API void __wrap___cudaUnregisterFatBinary(void** handle) {
  struct fatbin_lazy_module* module = fatbin_lazy_module_of(handle);
  if (module) {
    fatbin_lazy_remove(module);
  } else {
    __real___cudaUnregisterFatBinary(handle);
  }
}

FATBIN_LAZY_API void __wrap___cudaRegisterFunction(void** handle, char* host, char* device,
                                                   const char* name, int thread_limit, void* thread,
                                                   void* block, void* block_size, void* grid_size,
                                                   int* warp_size) {
  const struct fatbin_lazy_item item = {host,         device, name, 0, FATBIN_LAZY_KERNEL,
                                        thread_limit, 0,      0};
  /* Compilers pass null for these, so no record has room for them. */
  if (thread || block || block_size || grid_size || warp_size) {
    __real___cudaRegisterFunction(fatbin_lazy_real_handle(handle), host, device, name, thread_limit,
                                  thread, block, block_size, grid_size, warp_size);
  } else {
    fatbin_lazy_add(handle, &item);
  }
}

FATBIN_LAZY_API void __wrap___cudaRegisterVar(void** handle, char* host, char* device,
                                              const char* name, int external, size_t size,
                                              int constant, int global) {
  const struct fatbin_lazy_item item = {host,     device,   name,  size, FATBIN_LAZY_VARIABLE,
                                        external, constant, global};
  fatbin_lazy_add(handle, &item);
}

FATBIN_LAZY_API void __wrap___cudaRegisterManagedVar(void** handle, void** host, char* device,
                                                     const char* name, int external, size_t size,
                                                     int constant, int global) {
  const struct fatbin_lazy_item item = {host,     device,   name,  size, FATBIN_LAZY_MANAGED,
                                        external, constant, global};
  fatbin_lazy_add(handle, &item);
}

/* Host code calls it before it first touches a __managed__ variable. */
FATBIN_LAZY_API char __wrap___cudaInitModule(void** handle) {
  return __real___cudaInitModule(fatbin_lazy_real_handle(handle));
}

/* A module that makes one of these rare calls is registered there and then. No header declares the
 * first two, so ten words are passed on unread. The barrier prevents a tail call, which could write
 * to stack words that the caller never passed. */
#define WRAP_EARLY(name)                                                                          \
  FATBIN_LAZY_OPTIONAL void* __real_##name(void**, void*, void*, void*, void*, void*, void*,      \
                                           void*, void*, void*);                                  \
  FATBIN_LAZY_API void* __wrap_##name(void** handle, void* a, void* b, void* c, void* d, void* e, \
                                      void* f, void* g, void* h, void* i) {                       \
    void* result = __real_##name(fatbin_lazy_real_handle(handle), a, b, c, d, e, f, g, h, i);     \
    __asm__ volatile("" ::: "memory");                                                            \
    return result;                                                                                \
  }

WRAP_EARLY(__cudaRegisterHostVar)
WRAP_EARLY(__cudaRegisterUnifiedTable)
WRAP_EARLY(__cudaRegisterTexture)
WRAP_EARLY(__cudaRegisterSurface)
