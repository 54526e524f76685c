/* A runtime of CUDA 12 or 13 asks dlsym for cuGetProcAddress_v2, and that for all other functions
 * of the driver. It passes each module to cuLibraryLoadData when it first needs it. */
#include <string.h>

#include "loader.h"

/* From cuda.h. */
enum { INVALID_IMAGE = 200, MAJOR = 75, MINOR = 76, FIRST_WITH_STATUS = 12000 };

static dlsym_function real_dlsym;
static struct driver driver;
static int (*real_get_address)(const char*, void**, int, uint64_t, void*);
static int (*real_get_address_v1)(const char*, void**, int, uint64_t);
static int (*real_load)(void*, const void*, void*, void*, unsigned, void*, void*, unsigned);

struct driver find_driver(void* library, dlsym_function find) {
  const struct driver found = {find(library, "cuDeviceGetCount"), find(library, "cuDeviceGet"),
                               find(library, "cuDeviceGetAttribute")};
  return found;
}

bool find_gpus(const struct driver* functions, struct gpus* gpus) {
  int count = 0;
  gpus->count = 0;
  if (!functions->device_count || functions->device_count(&count) != 0) {
    return false;
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    int major = 0;
    int minor = 0;
    if (functions->device(&device, ordinal) != 0 ||
        functions->attribute(&major, MAJOR, device) != 0 ||
        functions->attribute(&minor, MINOR, device) != 0 ||
        gpus->count == sizeof gpus->sm / sizeof *gpus->sm) {
      gpus->count = 0;
      break;
    }
    uint32_t at = 0;
    gpus->sm[gpus->count] = (10 * major) + minor;
    while (gpus->sm[at] != gpus->sm[gpus->count]) {
      ++at;
    }
    gpus->count += at == gpus->count ? 1 : 0;
  }
  return count != 0;
}

const struct fatbin_stand_in* as_stand_in(const void* data) {
  const struct fatbin_stand_in* found = data;
  return data && (uintptr_t)data % sizeof *found == 0 &&
                 found->container[0] == FATBIN_EMPTY_CONTAINER && found->container[1] == 0 &&
                 found->mark == FATBIN_STAND_IN_MARK
             ? found
             : NULL;
}

static int load(void* library, const void* code, void* jit_options, void* jit_values,
                unsigned jit_count, void* options, void* values, unsigned count) {
  /* It may also be PTX, of any length. */
  const bool is_wrapper = code && strncmp(code, "\xb1\x43\x62\x46", 4) == 0;
  struct wrapper* wrapper = (struct wrapper*)code;
  const struct fatbin_stand_in* stand_in =
      is_wrapper ? as_stand_in(__atomic_load_n(&wrapper->data, __ATOMIC_ACQUIRE)) : NULL;
  if (stand_in) {
    const struct fatbin_directory* directory = at_distance(stand_in, -(int64_t)stand_in->distance);
    struct gpus gpus;
    find_gpus(&driver, &gpus);
    if (!((unpack_function)at_distance(directory, directory->unpack))(wrapper, &gpus)) {
      return INVALID_IMAGE;
    }
  }
  return real_load(library, code, jit_options, jit_values, jit_count, options, values, count);
}

static void intercept(const char* name, void** function, int version);

static int get_address(const char* name, void** function, int version, uint64_t flags,
                       void* status) {
  const int result = real_get_address(name, function, version, flags, status);
  if (result == 0) {
    intercept(name, function, version);
  }
  return result;
}

static int get_address_v1(const char* name, void** function, int version, uint64_t flags) {
  const int result = real_get_address_v1(name, function, version, flags);
  if (result == 0) {
    intercept(name, function, version);
  }
  return result;
}

static void intercept(const char* name, void** function, int version) {
  if (!*function) {
    return;
  }
  if (strcmp(name, "cuLibraryLoadData") == 0) {
    real_load = *function;
    *function = load;
  } else if (strcmp(name, "cuGetProcAddress") == 0 && version >= FIRST_WITH_STATUS) {
    real_get_address = *function;
    *function = get_address;
  } else if (strcmp(name, "cuGetProcAddress") == 0) {
    real_get_address_v1 = *function;
    *function = get_address_v1;
  }
}

void* door(void* handle, const char* name) {
  if (strcmp(name, DOOR_NAME) == 0) {
    return door;
  }
  if (strcmp(name, "cuGetProcAddress_v2") != 0) {
    /* Optimised, this is a tail call, so the caller that RTLD_NEXT refers to stays the same. */
    return real_dlsym(handle, name);
  }
  /* Later the runtime holds its own lock, for which a thread inside dlopen may be waiting. */
  const struct driver found = find_driver(handle, real_dlsym);
  void* function = real_dlsym(handle, name);
  if (function) {
    driver = found;
    intercept("cuGetProcAddress", &function, FIRST_WITH_STATUS);
  }
  return function;
}

void set_up_door(dlsym_function real) { real_dlsym = real; }
