/* Finds the packs and the GPUs, and unpacks a module for them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../pack.h"
#include "lazy.h"

/* `fatbin shrink --solid` fills in the directory, and tool/shrink/directory.hpp has its layout. The
 * pointer to module n of a pack is the pack's address plus n. */
enum { MODULES, LINK_INPUTS, PACK_COUNT };

struct directory {
  char magic[8];
  uint32_t version;
  int32_t register_function;
  struct {
    int64_t distance;
    uint64_t size;
    uint64_t module_count;
  } packs[PACK_COUNT];
  uint64_t shares_runtime;
};

__asm__(
    ".pushsection .fatbin_lazy, \"a\"\n"
    ".balign 8\n"
    ".globl fatbin_lazy_directory\n"
    ".hidden fatbin_lazy_directory\n"
    "fatbin_lazy_directory:\n"
    ".ascii \"FATBLAZY\"\n"
    ".long 1\n"
    ".long __wrap___cudaRegisterFatBinary - .\n"
    ".zero 56\n"
    ".popsection\n");
#ifdef __cplusplus
extern "C" {
#endif
extern const struct directory fatbin_lazy_directory __attribute__((visibility("hidden")));
#ifdef __cplusplus
}
#endif

enum { WRAPPER_MAGIC = 0x466243b1, LINKED_WRAPPER = 2, CONTAINER_HEADER_SIZE = 16 };

static const uint64_t empty_container[2] = {UINT64_C(0x00100001ba55ed50), 0};
static fatbin2_pack* open_packs[PACK_COUNT];
/* For each module, once it has been asked for. */
static bool* serving;

static uintptr_t address_of(int pack) {
  return (uintptr_t)&fatbin_lazy_directory + (uintptr_t)fatbin_lazy_directory.packs[pack].distance;
}

static bool find_in(int pack, const void* data, uint32_t* number) {
  const uintptr_t offset = (uintptr_t)data - address_of(pack);
  *number = (uint32_t)offset;
  return offset < fatbin_lazy_directory.packs[pack].module_count;
}

static const fatbin2_pack* open_pack(int pack, const char** why) {
  fatbin2_pack* known = FATBIN_LAZY_LOAD(open_packs[pack]);
  if (known) {
    return known;
  }
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  const void* data = (const void*)address_of(pack);
  fatbin2_pack* fresh = fatbin2_open(data, fatbin_lazy_directory.packs[pack].size, why);
  if (!fresh || __atomic_compare_exchange_n(&open_packs[pack], &known, fresh, false,
                                            __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    return fresh;
  }
  fatbin2_close(fresh);
  return known;
}

uint32_t fatbin_lazy_module_count(void) {
  return (uint32_t)fatbin_lazy_directory.packs[MODULES].module_count;
}

bool fatbin_lazy_shares_runtime(void) { return fatbin_lazy_directory.shares_runtime != 0; }

bool fatbin_lazy_find_module(const void* data, uint32_t* number) {
  return find_in(MODULES, data, number);
}

void* fatbin_lazy_empty_module(void) {
  static struct fatbin_lazy_wrapper wrapper = {WRAPPER_MAGIC, 1, empty_container, NULL};
  return &wrapper;
}

struct fatbin_lazy_gpus fatbin_lazy_find_gpus(void) {
  enum { MAJOR = 75, MINOR = 76 };
  struct fatbin_lazy_gpus gpus = {{0}, 0};
  int devices = 0;
  if (fatbin_lazy_device_count(&devices) != 0) {
    return gpus;
  }
  for (int device = 0; device < devices; ++device) {
    int major = 0;
    int minor = 0;
    if (fatbin_lazy_device_attribute(&major, MAJOR, device) != 0 ||
        fatbin_lazy_device_attribute(&minor, MINOR, device) != 0 ||
        gpus.count == sizeof gpus.sm / sizeof *gpus.sm) {
      gpus.count = 0;
      break;
    }
    size_t at = 0;
    gpus.sm[gpus.count] = (10 * major) + minor;
    while (gpus.sm[at] != gpus.sm[gpus.count]) {
      ++at;
    }
    gpus.count += at == gpus.count ? 1 : 0;
  }
  return gpus;
}

/* The fields of an entry's header, as docs/formats.md has them. */
struct entry {
  uint16_t kind;
  uint16_t format;
  uint32_t header_size;
  uint64_t payload_size;
  uint32_t unread[3];
  int32_t sm;
  uint32_t identifier[2];
  uint64_t flags;
};
enum { PTX = 1, CUBIN = 2, SUFFIX_A = 0x100000, SUFFIX_F = 0x200000 };

static struct entry entry_at(const void* head) {
  struct entry entry;
  memcpy(&entry, head, sizeof entry);
  return entry;
}

static bool seems_to_run(struct entry entry, int sm) {
  const bool in_family = entry.sm / 10 == sm / 10;
  if ((entry.flags & SUFFIX_A) != 0) {
    return entry.sm == sm;
  }
  return entry.sm <= sm && (in_family || (entry.kind == PTX && (entry.flags & SUFFIX_F) == 0));
}

bool fatbin_lazy_serves(uint32_t number, const struct fatbin_lazy_gpus* gpus) {
  const fatbin2_pack* pack = open_pack(MODULES, NULL);
  if (!pack || gpus->count == 0) {
    return true;
  }
  if (!serving) {
    serving = (bool*)fatbin_lazy_grow(NULL, 0, fatbin_lazy_module_count(), sizeof *serving);
    for (uint32_t index = 0; index < fatbin2_image_count(pack); ++index) {
      const struct fatbin2_image image = fatbin2_describe(pack, index);
      for (size_t gpu = 0; gpu < gpus->count && image.module < fatbin_lazy_module_count(); ++gpu) {
        serving[image.module] |= seems_to_run(entry_at(image.head), gpus->sm[gpu]);
      }
    }
  }
  return serving[number];
}

static bool has_own_cubin(const char* container, size_t size, int sm) {
  for (size_t at = CONTAINER_HEADER_SIZE; at + sizeof(struct entry) <= size;) {
    const struct entry entry = entry_at(container + at);
    if (entry.kind == CUBIN && entry.sm == sm) {
      return true;
    }
    at += entry.header_size + entry.payload_size;
  }
  return false;
}

static bool is_switched_on(const char* variable) {
  const char* value = getenv(variable);
  return value && *value && strcmp(value, "0") != 0;
}

struct job {
  const struct fatbin_lazy_gpus* gpus;
  struct fatbin_lazy_unpacked* result;
  const char* why;
  size_t size;
};

static const void* unpack_one(struct job* job, int which, uint32_t number,
                              enum fatbin2_choice choice) {
  const char* why = "the pack is damaged, or memory has run out";
  const char* why_not_open = why;
  const fatbin2_pack* pack = open_pack(which, &why_not_open);
  void* container =
      pack ? fatbin2_unpack(pack, number, job->gpus->sm, job->gpus->count, choice, &job->size)
           : NULL;
  if (!container) {
    job->why = pack ? why : why_not_open;
    job->size = sizeof empty_container;
    return empty_container;
  }
  return job->result->owned[job->result->owned_count++] = container;
}

bool fatbin_lazy_unpack(const struct fatbin_lazy_wrapper* wrapper,
                        const struct fatbin_lazy_gpus* gpus, struct fatbin_lazy_unpacked* result) {
  const bool forces_jit = is_switched_on("CUDA_FORCE_PTX_JIT") || is_switched_on("CUDA_FORCE_JIT");
  size_t input_count = 0;
  while (wrapper->version == LINKED_WRAPPER && wrapper->inputs && wrapper->inputs[input_count]) {
    ++input_count;
  }
  struct job job = {gpus, result, NULL, 0};
  uint32_t module = 0;
  find_in(MODULES, wrapper->data, &module);
  result->owned = (void**)fatbin_lazy_grow(NULL, 0, input_count + 2, sizeof(void*));
  result->owned_count = 0;
  result->wrapper = *wrapper;
  result->wrapper.data =
      unpack_one(&job, MODULES, module, forces_jit ? FATBIN2_USABLE : FATBIN2_BEST);

  if (input_count != 0) {
    /* CUDA links the inputs again only if the result has no machine code for a GPU. */
    bool may_link = forces_jit || gpus->count == 0;
    for (size_t gpu = 0; gpu < gpus->count; ++gpu) {
      may_link |= !has_own_cubin((const char*)result->wrapper.data, job.size, gpus->sm[gpu]);
    }
    const void** inputs = (const void**)fatbin_lazy_grow(NULL, 0, input_count + 1, sizeof(void*));
    result->wrapper.inputs = inputs;
    result->owned[result->owned_count++] = (void*)inputs;
    for (size_t index = 0; index < input_count; ++index) {
      uint32_t input = 0;
      inputs[index] = wrapper->inputs[index];
      if (find_in(LINK_INPUTS, inputs[index], &input)) {
        inputs[index] = may_link && !job.why ? unpack_one(&job, LINK_INPUTS, input, FATBIN2_USABLE)
                                             : empty_container;
      }
    }
  }
  if (job.why) {
    fprintf(stderr, "fatbin: cannot unpack CUDA module %u, so its kernels will fail: %s\n",
            (unsigned)module, job.why);
  }
  return !job.why;
}

void fatbin_lazy_release(struct fatbin_lazy_unpacked* unpacked) {
  for (size_t index = 0; index < unpacked->owned_count; ++index) {
    free(unpacked->owned[index]);
  }
  free((void*)unpacked->owned);
  memset(unpacked, 0, sizeof *unpacked);
}

void fatbin_lazy_close_packs(void) {
  for (int pack = 0; pack < PACK_COUNT; ++pack) {
    if (open_packs[pack]) {
      fatbin2_close(open_packs[pack]);
      open_packs[pack] = NULL;
    }
  }
  free(serving);
  serving = NULL;
}
