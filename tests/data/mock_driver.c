/* Stands in for libcuda.so.1. MOCK_GPUS lists the GPUs, such as "80 90". The fatbins of each module
 * that it loads become the files seen<n>. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_INITIALIZED = 3, NO_DEVICE = 100, NO_BINARY = 209, MAJOR = 75 };

struct wrapper {
  int magic, version;
  const uint64_t* data;
  const uint64_t* const* inputs;
};

static int gpus[8];
static int gpu_count;
static int file_count;

int cuInit(unsigned flags) {
  (void)flags;
  char* text = getenv("MOCK_GPUS");
  if (!text) {
    text = "90";
  }
  if (gpu_count == 0) {
    puts("start");
    fflush(stdout);
    while (*text && gpu_count < 8) {
      gpus[gpu_count++] = (int)strtol(text, &text, 10);
    }
  }
  return gpu_count != 0 ? 0 : NO_DEVICE;
}

int cuDeviceGetCount(int* count) {
  *count = gpu_count;
  return gpu_count != 0 ? 0 : NOT_INITIALIZED;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetAttribute(int* value, int which, int device) {
  *value = which == MAJOR ? gpus[device] / 10 : gpus[device] % 10;
  return 0;
}

static uint64_t save(const uint64_t* container) {
  char name[32];
  snprintf(name, sizeof name, "seen%d", __atomic_fetch_add(&file_count, 1, __ATOMIC_RELAXED));
  FILE* file = fopen(name, "wb");
  if (!file || (uint32_t)container[0] != 0xba55ed50) {
    abort();
  }
  fwrite(container, 1, 16 + container[1], file);
  fclose(file);
  return container[1];
}

static int load(void* library, const struct wrapper* wrapper) {
  (void)library;
  uint64_t size = save(wrapper->data);
  for (const uint64_t* const* input = wrapper->inputs; wrapper->version == 2 && *input; ++input) {
    size += save(*input);
  }
  return size != 0 ? 0 : NO_BINARY;
}

static int get_address(const char* name, void** function) {
  *function = strcmp(name, "cuGetProcAddress") == 0 ? (void*)get_address
              : strcmp(name, "cuInit") == 0         ? (void*)cuInit
                                                    : (void*)load;
  return 0;
}

int cuGetProcAddress_v2(const char* name, void** function) { return get_address(name, function); }
