/* Puts off the registration of CUDA modules until they are used. The linker's --wrap sends the
 * calls of a program or library here, and __real_x is the CUDA runtime's x.
 *
 *   registration.c  takes the calls that nvcc generates to register a module
 *   calls.c         takes the calls that name a kernel or a variable
 *   modules.c       keeps what was put off, and makes up for it
 *   owners.c        finds the module of a kernel or variable
 *   images.c        finds the packs and the GPUs, and unpacks
 *
 * The files compile as C99 or C++, and need no header of CUDA. */
#ifndef FATBIN_RUNTIME_LAZY_H
#define FATBIN_RUNTIME_LAZY_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FATBIN_LAZY_C extern "C"
#else
#define FATBIN_LAZY_C
#endif
#define FATBIN_LAZY_API FATBIN_LAZY_C __attribute__((visibility("hidden")))
/* For a function that not every release of CUDA has. */
#define FATBIN_LAZY_OPTIONAL FATBIN_LAZY_C __attribute__((weak))

/* In a project with no language but CUDA, nvcc compiles this, and declares the runtime's API with
 * types of its own. So its functions get other names here. */
FATBIN_LAZY_C int fatbin_lazy_runtime_version(int* version) __asm__("cudaRuntimeGetVersion");
FATBIN_LAZY_C int fatbin_lazy_device_count(int* count) __asm__("cudaGetDeviceCount");
FATBIN_LAZY_C int fatbin_lazy_device_attribute(int* value, int attribute,
                                               int device) __asm__("cudaDeviceGetAttribute");

#define FATBIN_LAZY_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define FATBIN_LAZY_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

/* __fatBinC_Wrapper_t. The result of a device link has a list of its inputs, which null ends. */
struct fatbin_lazy_wrapper {
  int magic;
  int version;
  const void* data;
  const void** inputs;
};

enum fatbin_lazy_kind { FATBIN_LAZY_KERNEL, FATBIN_LAZY_VARIABLE, FATBIN_LAZY_MANAGED };

/* The arguments of one call that registers a kernel or variable. */
struct fatbin_lazy_item {
  void* host;
  char* device;
  const char* name;
  size_t size;
  enum fatbin_lazy_kind kind;
  int thread_limit_or_external;
  int constant;
  int global;
};

enum fatbin_lazy_state {
  FATBIN_LAZY_ABSENT,
  FATBIN_LAZY_RECORDING,
  FATBIN_LAZY_WAITING,
  FATBIN_LAZY_REGISTERED
};

/* What CUDA gets in place of a packed module. It must last until that is unregistered. */
struct fatbin_lazy_unpacked {
  struct fatbin_lazy_wrapper wrapper;
  /* The allocations that it leads to. */
  void** owned;
  size_t owned_count;
};

/* Its address is the handle that the generated code keeps. */
struct fatbin_lazy_module {
  const struct fatbin_lazy_wrapper* wrapper;
  enum fatbin_lazy_state state;
  bool damaged;
  struct fatbin_lazy_item* items;
  size_t item_count;
  size_t item_room;
  /* The next of those whose items have no owners yet. */
  struct fatbin_lazy_module* next;
  /* Held while it is unpacked, so that other modules need not wait. */
  pthread_mutex_t unpacking;
  struct fatbin_lazy_unpacked unpacked;
  void** handle;
};

/* With a count of 0 they are unknown, and every image is wanted. */
struct fatbin_lazy_gpus {
  int sm[16];
  size_t count;
};

FATBIN_LAZY_C void** __real___cudaRegisterFatBinary(void* wrapper);
FATBIN_LAZY_C void __real___cudaRegisterFatBinaryEnd(void** handle);
FATBIN_LAZY_C void __real___cudaUnregisterFatBinary(void** handle);

/* registration.c */
FATBIN_LAZY_API void fatbin_lazy_pass_on(void** handle, const struct fatbin_lazy_item* item);

/* calls.c */
FATBIN_LAZY_API bool fatbin_lazy_is_cuda_12(void);

/* modules.c */
/* Gives null for a module that is not packed. */
FATBIN_LAZY_API struct fatbin_lazy_module* fatbin_lazy_begin(const void* wrapper);
/* Gives null for a handle of the CUDA runtime. */
FATBIN_LAZY_API struct fatbin_lazy_module* fatbin_lazy_module_of(void** handle);
FATBIN_LAZY_API void fatbin_lazy_add(void** handle, const struct fatbin_lazy_item* item);
FATBIN_LAZY_API void fatbin_lazy_end(struct fatbin_lazy_module* module);
FATBIN_LAZY_API void fatbin_lazy_remove(struct fatbin_lazy_module* module);
/* Registers the module if that was put off, and gives the CUDA runtime's handle. */
FATBIN_LAZY_API void** fatbin_lazy_real_handle(void** handle);
/* Registers the module of a kernel or variable, if that was put off. Any other address is fine. */
FATBIN_LAZY_API void fatbin_lazy_need(const void* host);
FATBIN_LAZY_API int fatbin_lazy_load_all(void);
/* Like realloc, but it ends the process if even the little for the records cannot be had. */
FATBIN_LAZY_API void* fatbin_lazy_grow(void* old, size_t old_count, size_t count, size_t size);

/* owners.c. One thread at a time may change them, while any number look them up. */
FATBIN_LAZY_API struct fatbin_lazy_module* fatbin_lazy_owner(const void* host);
FATBIN_LAZY_API void fatbin_lazy_set_owner(const void* host, struct fatbin_lazy_module* module);
FATBIN_LAZY_API void fatbin_lazy_forget_owners(void);

/* images.c */
FATBIN_LAZY_API uint32_t fatbin_lazy_module_count(void);
FATBIN_LAZY_API bool fatbin_lazy_shares_runtime(void);
FATBIN_LAZY_API bool fatbin_lazy_find_module(const void* data, uint32_t* number);
FATBIN_LAZY_API struct fatbin_lazy_gpus fatbin_lazy_find_gpus(void);
/* Does the module seem to have an image for one of the GPUs? One thread at a time may ask. */
FATBIN_LAZY_API bool fatbin_lazy_serves(uint32_t number, const struct fatbin_lazy_gpus* gpus);
/* On failure it says why on stderr, and the result has no images. */
FATBIN_LAZY_API bool fatbin_lazy_unpack(const struct fatbin_lazy_wrapper* wrapper,
                                        const struct fatbin_lazy_gpus* gpus,
                                        struct fatbin_lazy_unpacked* result);
FATBIN_LAZY_API void fatbin_lazy_release(struct fatbin_lazy_unpacked* unpacked);
FATBIN_LAZY_API void fatbin_lazy_close_packs(void);
/* The wrapper of a module with no images. */
FATBIN_LAZY_API void* fatbin_lazy_empty_module(void);

#endif
