/* What an open pack knows of its images, and how it learns that in version 2. */
#ifndef FATBIN_RUNTIME_PACK_DIRECTORY_H
#define FATBIN_RUNTIME_PACK_DIRECTORY_H

#include <zstd.h>

#include "pack.h"
#include "pack_code.h"

#define FATBIN_NO_MEMORY "there is not enough memory for the solid pack"
#define FATBIN_BAD_DIRECTORY "damaged: the solid pack's list of images does not fit it"
#define FATBIN_OVER_LIMIT \
  "damaged, or over the limits on the number and size of a solid pack's images"

struct fatbin_frame {
  const unsigned char* bytes;
  uint64_t size;
  uint64_t decoded_size;
};

struct fatbin_record {
  const unsigned char* head;
  uint64_t head_size;
  uint64_t size;
  struct fatbin_frame frame;
  uint32_t module;
  /* The images whose streams are in the prefix of the frame, or FATBIN_NONE. */
  uint32_t base;
  uint32_t leader;
  /* The GPUs that may be able to use it. */
  uint32_t first_sm;
  uint32_t last_sm;
};

struct fatbin2_pack {
  uint32_t version;
  size_t size;
  uint32_t module_count;
  uint32_t image_count;
  /* The first image of each module, and then `image_count`. */
  uint32_t* module_starts;
  struct fatbin_record* records;
  unsigned char* directory;
  struct fatbin_shapes shapes;
  struct fatbin_frame templates;
};

static inline int fatbin_could_expand(struct fatbin_frame frame, uint64_t limit) {
  return frame.bytes != NULL && frame.decoded_size <= limit &&
         frame.decoded_size / FATBIN_BEST_RATIO <= frame.size;
}

/* Gives null if the frame is damaged or memory runs out. */
static unsigned char* fatbin_inflate_table(struct fatbin_frame frame) {
  unsigned char* table = (unsigned char*)malloc((size_t)frame.decoded_size + 1);
  if (table != NULL && ZSTD_decompress(table, (size_t)frame.decoded_size, frame.bytes,
                                       (size_t)frame.size) != frame.decoded_size) {
    free(table);
    return NULL;
  }
  return table;
}

static int fatbin_allocate_records(struct fatbin2_pack* pack) {
  pack->module_starts = (uint32_t*)calloc((size_t)pack->module_count + 1, sizeof(uint32_t));
  pack->records =
      (struct fatbin_record*)calloc((size_t)pack->image_count + 1, sizeof *pack->records);
  return pack->module_starts != NULL && pack->records != NULL;
}

static struct fatbin_frame fatbin_next_frame(struct fatbin_reader* directory,
                                             struct fatbin_reader* frames) {
  struct fatbin_frame frame;
  frame.size = fatbin_number(directory);
  frame.decoded_size = fatbin_number(directory);
  frame.bytes = fatbin_take(frames, frame.size);
  return frame;
}

static int fatbin_read_record(struct fatbin_reader* directory, struct fatbin_reader* heads,
                              struct fatbin_reader* frames, uint32_t first_of_module,
                              struct fatbin_record* record) {
  const uint64_t base = fatbin_number(directory);
  record->base = base != 0 ? first_of_module + (uint32_t)base - 1 : FATBIN_NONE;
  record->leader = (uint32_t)fatbin_number(directory) - 1;
  record->frame = fatbin_next_frame(directory, frames);
  if (heads->left < 72) {
    return 0;
  }
  record->first_sm = fatbin_u32(heads->at);
  record->last_sm = fatbin_u32(heads->at + 4);
  fatbin_take(heads, 8);
  record->head_size = fatbin_u32(heads->at + 4);
  record->size = fatbin_u64(heads->at + 8);
  record->head = fatbin_take(heads, record->head_size);
  return record->head != NULL &&
         record->size / FATBIN_BEST_STREAM_RATIO <= record->frame.decoded_size;
}

static const char* fatbin_read_version2(struct fatbin2_pack* pack, const unsigned char* data) {
  struct fatbin_reader frames =
      fatbin_reader_of(data + FATBIN_HEADER_SIZE, pack->size - FATBIN_HEADER_SIZE);
  struct fatbin_reader directory;
  struct fatbin_reader heads;
  struct fatbin_frame frame;
  uint64_t number;
  uint32_t module;
  uint32_t index = 0;
  frame.size = fatbin_u32(data + 24);
  frame.decoded_size = fatbin_u32(data + 28);
  frame.bytes = fatbin_take(&frames, frame.size);
  if (fatbin_could_expand(frame, FATBIN_LARGEST_TABLE)) {
    pack->directory = fatbin_inflate_table(frame);
  }
  if (pack->directory == NULL) {
    return "damaged: the solid pack's list of images does not decode";
  }
  directory = fatbin_reader_of(pack->directory, (size_t)frame.decoded_size);
  number = fatbin_number(&directory);
  if (number > FATBIN_MOST_IMAGES || number > directory.left ||
      pack->image_count > directory.left / 72) {
    return FATBIN_BAD_DIRECTORY;
  }
  pack->module_count = (uint32_t)number;
  if (!fatbin_allocate_records(pack)) {
    return FATBIN_NO_MEMORY;
  }
  number = fatbin_number(&directory);
  pack->shapes.count = number <= FATBIN_MOST_SHAPES ? (size_t)number : 0;
  pack->shapes.bytes = fatbin_take(&directory, 16 * (uint64_t)pack->shapes.count);
  number = fatbin_number(&directory);
  heads.at = fatbin_take(&directory, number);
  heads = fatbin_reader_of(heads.at, heads.at != NULL ? (size_t)number : 0);
  pack->templates = fatbin_next_frame(&directory, &frames);
  for (module = 0; module < pack->module_count; ++module) {
    const uint32_t first = pack->module_starts[module] = index;
    for (number = fatbin_number(&directory); number > 0; --number) {
      if (index == pack->image_count ||
          !fatbin_read_record(&directory, &heads, &frames, first, pack->records + index)) {
        return FATBIN_BAD_DIRECTORY;
      }
      pack->records[index++].module = module;
    }
  }
  pack->module_starts[module] = index;
  return directory.overrun || index != pack->image_count || frames.left >= 8 ||
                 !fatbin_could_expand(pack->templates, FATBIN_LARGEST_TABLE)
             ? FATBIN_BAD_DIRECTORY
             : NULL;
}

/* A chain that runs in a circle is too deep, too. Only a leader from the next level is followed. */
static int fatbin_is_shallow(const struct fatbin2_pack* pack, uint32_t index,
                             unsigned deepest_chain, unsigned leaders) {
  unsigned links;
  for (links = 0; index != FATBIN_NONE; ++links, index = pack->records[index].base) {
    const uint32_t leader = index < pack->image_count ? pack->records[index].leader : FATBIN_NONE;
    if (index >= pack->image_count || links > deepest_chain ||
        (leader != FATBIN_NONE &&
         (leaders == 0 || !fatbin_is_shallow(pack, leader, deepest_chain, leaders - 1)))) {
      return 0;
    }
  }
  return 1;
}

/* The checks that both versions share. */
static const char* fatbin_check_records(const struct fatbin2_pack* pack) {
  uint64_t module_size = 0;
  uint32_t index;
  for (index = 0; index < pack->image_count; ++index) {
    const struct fatbin_record* record = pack->records + index;
    const uint32_t first = pack->module_starts[record->module];
    if (record->head_size < 64 || record->size > FATBIN_LARGEST_IMAGE ||
        index - first >= FATBIN_MOST_IMAGES_IN_MODULE ||
        !fatbin_could_expand(record->frame, FATBIN_LARGEST_IMAGE)) {
      return FATBIN_OVER_LIMIT;
    }
    module_size =
        (index == first ? 0 : module_size) + record->head_size +
        (record->size > record->frame.decoded_size ? record->size : record->frame.decoded_size);
    if (module_size > FATBIN_LARGEST_MODULE) {
      return FATBIN_OVER_LIMIT;
    }
    if (pack->version == 1 && !fatbin_is_shallow(pack, index, 3, 0)) {
      return "damaged: images of the solid pack refer to others more than 3 deep";
    }
    if (!fatbin_is_shallow(pack, index, FATBIN_DEEPEST_CHAIN, FATBIN_DEEPEST_LEADERS)) {
      return "damaged: images of the solid pack refer to others too deep";
    }
  }
  return NULL;
}

#endif
