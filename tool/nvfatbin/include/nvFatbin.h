/* Fatbin's implementation of the nvFatbin C API: builds a fatbin in memory. See docs/api.md.
 *
 * The add functions copy their input, and one that fails leaves the handle as it was. Separate
 * handles may be used from separate threads; one handle must not be used from two at once. */
#ifndef FATBIN_NVFATBIN_H
#define FATBIN_NVFATBIN_H

#include <stddef.h>

#if defined(FATBIN_BUILDING_NVFATBIN) && defined(_WIN32)
#define FATBIN_NVFATBIN_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define FATBIN_NVFATBIN_API __attribute__((visibility("default")))
#else
#define FATBIN_NVFATBIN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN: this is C, and the API fixes the names. */

typedef enum {
  NVFATBIN_SUCCESS = 0,
  /* The input is of another kind, or nvFatbinSize has not been called since the last add. */
  NVFATBIN_ERROR_INTERNAL = 1,
  NVFATBIN_ERROR_ELF_ARCH_MISMATCH = 2,
  /* Not an ELF file, or one of the wrong class. */
  NVFATBIN_ERROR_ELF_SIZE_MISMATCH = 3,
  NVFATBIN_ERROR_MISSING_PTX_VERSION = 4,
  NVFATBIN_ERROR_NULL_POINTER = 5,
  /* The image exceeds the bounds of docs/limits.md. */
  NVFATBIN_ERROR_COMPRESSION_FAILED = 6,
  NVFATBIN_ERROR_COMPRESSED_SIZE_EXCEEDED = 7,
  NVFATBIN_ERROR_UNRECOGNIZED_OPTION = 8,
  NVFATBIN_ERROR_INVALID_ARCH = 9,
  NVFATBIN_ERROR_INVALID_NVVM = 10,
  NVFATBIN_ERROR_EMPTY_INPUT = 11,
  NVFATBIN_ERROR_MISSING_PTX_ARCH = 12,
  NVFATBIN_ERROR_PTX_ARCH_MISMATCH = 13,
  NVFATBIN_ERROR_MISSING_FATBIN = 14,
  NVFATBIN_ERROR_INVALID_INDEX = 15,
  /* The same relocatable PTX was added twice. */
  NVFATBIN_ERROR_IDENTIFIER_REUSE = 16,
  NVFATBIN_ERROR_INTERNAL_PTX_OPTION = 17
} nvFatbinResult;

typedef struct _nvFatbinHandle* nvFatbinHandle;

/* Each option has one dash: -32, -64, -c, -g, -compress=true|false, -compress-all,
 * -compress-mode=default|speed|balance|size|none, -compress-level=N, -concat, -cuda, -opencl,
 * -host=linux|windows|mac. `options` may be null if `count` is 0. */
FATBIN_NVFATBIN_API nvFatbinResult nvFatbinCreate(nvFatbinHandle* handle, const char** options,
                                                  size_t count);

/* Sets *handle to null. */
FATBIN_NVFATBIN_API nvFatbinResult nvFatbinDestroy(nvFatbinHandle* handle);

/* `arch` is like "90" or "90a", without "sm_". `identifier` names the source for debuggers, and
 * may be null. `ptxas_options`, which may be null too, is one string such as "-maxrregcount=32"
 * that the driver applies when it compiles the PTX. `size` may count a final NUL or not. */
FATBIN_NVFATBIN_API nvFatbinResult nvFatbinAddPTX(nvFatbinHandle handle, const char* code,
                                                  size_t size, const char* arch,
                                                  const char* identifier,
                                                  const char* ptxas_options);

FATBIN_NVFATBIN_API nvFatbinResult nvFatbinAddCubin(nvFatbinHandle handle, const void* code,
                                                    size_t size, const char* arch,
                                                    const char* identifier);

/* `link_options`, which may be null, is one string such as "-maxreg 32" that nvlink reads when it
 * generates code from the LTO IR. Settings for arithmetic have no effect there. */
FATBIN_NVFATBIN_API nvFatbinResult nvFatbinAddLTOIR(nvFatbinHandle handle, const void* code,
                                                    size_t size, const char* arch,
                                                    const char* identifier,
                                                    const char* link_options);

/* Adds the relocatable PTX of a host object or archive, with the options that it has there. */
FATBIN_NVFATBIN_API nvFatbinResult nvFatbinAddReloc(nvFatbinHandle handle, const void* code,
                                                    size_t size);

/* No valid index is known, so any input gives NVFATBIN_ERROR_INVALID_INDEX. */
FATBIN_NVFATBIN_API nvFatbinResult nvFatbinAddIndex(nvFatbinHandle handle, const void* code,
                                                    size_t size, const char* identifier);

FATBIN_NVFATBIN_API nvFatbinResult nvFatbinAddTileIR(nvFatbinHandle handle, const void* code,
                                                     size_t size, const char* identifier,
                                                     const char* tileiras_options);

/* Compresses the images. Call it after the last add and before nvFatbinGet. */
FATBIN_NVFATBIN_API nvFatbinResult nvFatbinSize(nvFatbinHandle handle, size_t* size);

FATBIN_NVFATBIN_API nvFatbinResult nvFatbinGet(nvFatbinHandle handle, void* buffer);

/* The CUDA release whose functions this library has. */
FATBIN_NVFATBIN_API nvFatbinResult nvFatbinVersion(unsigned int* major, unsigned int* minor);

/* Null for NVFATBIN_SUCCESS. */
FATBIN_NVFATBIN_API const char* nvFatbinGetErrorString(nvFatbinResult result);

/* NOLINTEND */

#ifdef __cplusplus
}
#endif

#endif
