#include "pack.h"

#include "pack_streams.h"

/* Fields of a fatbin entry's header. */
#define FATBIN_KIND_PTX 1u
#define FATBIN_KIND_CUBIN 2u
#define FATBIN_FLAG_EXACT 0x100000u
#define FATBIN_FLAG_FAMILY 0x200000u

static const char* fatbin_read_pack(fatbin2_pack* pack, const unsigned char* data, size_t size) {
  const char* why;
  if (size < FATBIN_HEADER_SIZE || memcmp(data, "FATSOLID", 8) != 0) {
    return "truncated or damaged: it does not start like a solid pack";
  }
  pack->version = fatbin_u32(data + 8);
  pack->image_count = fatbin_u32(data + 12);
  pack->size = (size_t)fatbin_u64(data + 16);
  if (fatbin_u64(data + 16) > size || pack->size < FATBIN_HEADER_SIZE || pack->size % 8 != 0) {
    return "truncated or damaged: the solid pack's size is wrong";
  }
  if (pack->image_count > FATBIN_MOST_IMAGES) {
    return FATBIN_OVER_LIMIT;
  }
  why = pack->version == 2 ? fatbin_read_version2(pack, data)
                           : "this version of solid packs is unknown to this release";
#ifdef FATBIN_VERSION1_HEADER
  why = pack->version == 1 ? fatbin_read_version1(pack, data) : why;
#endif
  return why != NULL ? why : fatbin_check_records(pack);
}

FATBIN_PACK_API fatbin2_pack* fatbin2_open(const void* data, size_t size, const char** why) {
  fatbin2_pack* pack = (fatbin2_pack*)calloc(1, sizeof *pack);
  const char* failure =
      pack != NULL ? fatbin_read_pack(pack, (const unsigned char*)data, size) : FATBIN_NO_MEMORY;
  if (why != NULL) {
    *why = failure;
  }
  if (failure != NULL) {
    fatbin2_close(pack);
    return NULL;
  }
  return pack;
}

FATBIN_PACK_API void fatbin2_close(fatbin2_pack* pack) {
  if (pack != NULL) {
    free(pack->directory);
    free(pack->records);
    free(pack->module_starts);
    free(pack);
  }
}

FATBIN_PACK_API size_t fatbin2_size(const fatbin2_pack* pack) { return pack->size; }
FATBIN_PACK_API uint32_t fatbin2_module_count(const fatbin2_pack* pack) {
  return pack->module_count;
}
FATBIN_PACK_API uint32_t fatbin2_image_count(const fatbin2_pack* pack) { return pack->image_count; }

FATBIN_PACK_API struct fatbin2_image fatbin2_describe(const fatbin2_pack* pack, uint32_t image) {
  const struct fatbin_record* record = pack->records + image;
  struct fatbin2_image result;
  result.module = record->module;
  result.head = record->head;
  result.head_size = (size_t)record->head_size;
  result.size = (size_t)record->size;
  result.stored_size = (size_t)record->frame.size;
  return result;
}

FATBIN_PACK_API const char* fatbin2_decode(const fatbin2_pack* pack, uint32_t image,
                                           void* payload) {
  struct fatbin_work work;
  const char* why;
  memset(&work, 0, sizeof work);
  why = fatbin_decode(pack, &work, image, (unsigned char*)payload);
  fatbin_end_work(&work);
  return why;
}

static int fatbin_may_serve(const struct fatbin_record* record, uint32_t sm) {
  return record->first_sm <= sm && sm <= record->last_sm;
}

/* NVIDIA does not promise that machine code crosses between these GPUs and the rest of their
 * family, and 101 and 110 are one GPU. tool/image/compatibility.cpp has the rules in full. */
static int fatbin_stands_apart(uint32_t sm) {
  return sm == 32 || sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88 || sm == 101 ||
         sm == 110;
}

/* The driver takes the cubin of the highest rank. 0 unless it is sure to run on this GPU. */
static uint64_t fatbin_rank(const struct fatbin_record* record, uint32_t sm) {
  const uint32_t built_for = fatbin_u32(record->head + 28);
  const uint32_t flags = fatbin_u32(record->head + 40);
  if (fatbin_u16(record->head) != FATBIN_KIND_CUBIN || !fatbin_may_serve(record, sm) ||
      (built_for != sm && (fatbin_stands_apart(sm) || fatbin_stands_apart(built_for)))) {
    return 0;
  }
  return (uint64_t)built_for * 4 + ((flags & FATBIN_FLAG_EXACT) != 0    ? 3
                                    : (flags & FATBIN_FLAG_FAMILY) != 0 ? 2
                                                                        : 1);
}

static void fatbin_choose(const struct fatbin_record* records, size_t count, uint32_t sm,
                          enum fatbin2_choice choice, unsigned char* wanted) {
  uint64_t best = 0;
  size_t index;
  for (index = 0; index < count && choice == FATBIN2_BEST; ++index) {
    const uint64_t rank = fatbin_rank(records + index, sm);
    best = rank > best ? rank : best;
  }
  for (index = 0; index < count; ++index) {
    const uint32_t kind = fatbin_u16(records[index].head);
    const int competes = best != 0 && (kind == FATBIN_KIND_CUBIN || kind == FATBIN_KIND_PTX);
    if (competes ? fatbin_rank(records + index, sm) == best
                 : fatbin_may_serve(records + index, sm)) {
      wanted[index] = 1;
    }
  }
}

static unsigned char* fatbin_write_container(const fatbin2_pack* pack, uint32_t first, size_t count,
                                             const unsigned char* wanted, size_t* size) {
  uint64_t total = 16;
  struct fatbin_work work;
  unsigned char* result;
  size_t index;
  for (index = 0; index < count; ++index) {
    total += wanted[index]
                 ? pack->records[first + index].head_size + pack->records[first + index].size
                 : 0;
  }
  result = total < SIZE_MAX ? (unsigned char*)malloc((size_t)total) : NULL;
  if (result == NULL) {
    return NULL;
  }
  fatbin_put_u64(result, 0x00100001ba55ed50u);
  fatbin_put_u64(result + 8, total - 16);
  *size = 16;
  memset(&work, 0, sizeof work);
  for (index = 0; index < count && result != NULL; ++index) {
    const struct fatbin_record* record = pack->records + first + index;
    if (wanted[index]) {
      unsigned char* entry = result + *size;
      memcpy(entry, record->head, (size_t)record->head_size);
      *size += (size_t)(record->head_size + record->size);
      if (fatbin_decode(pack, &work, first + (uint32_t)index, entry + record->head_size) != NULL) {
        free(result);
        result = NULL;
      }
    }
  }
  fatbin_end_work(&work);
  return result;
}

FATBIN_PACK_API void* fatbin2_unpack(const fatbin2_pack* pack, uint32_t module, const int* gpus,
                                     size_t gpu_count, enum fatbin2_choice choice, size_t* size) {
  const uint32_t first = module < pack->module_count ? pack->module_starts[module] : 0;
  const size_t count = module < pack->module_count ? pack->module_starts[module + 1] - first : 0;
  unsigned char* wanted = module < pack->module_count ? (unsigned char*)malloc(count + 1) : NULL;
  unsigned char* result = NULL;
  size_t written = 0;
  size_t gpu;
  if (wanted != NULL) {
    memset(wanted, gpu_count == 0, count);
    for (gpu = 0; gpu < gpu_count; ++gpu) {
      fatbin_choose(pack->records + first, count, (uint32_t)gpus[gpu], choice, wanted);
    }
    result = fatbin_write_container(pack, first, count, wanted, &written);
    free(wanted);
  }
  if (size != NULL) {
    *size = result != NULL ? written : 0;
  }
  return result;
}
