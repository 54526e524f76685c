/* Version 1: one module, whose streams each have their own shapes. */
#ifndef FATBIN_TOOL_VERSION1_H
#define FATBIN_TOOL_VERSION1_H

#include "pack_directory.h"

#define FATBIN_V1_SHAPE_BYTES 13u
#define FATBIN_V1_COLUMNS ((size_t)256 * FATBIN_V1_SHAPE_BYTES)

static uint64_t fatbin_v1_checksum(const unsigned char* data, size_t size) {
  uint64_t sum = 0;
  size_t offset;
  for (offset = 0; offset < size; offset += 8) {
    if (offset != 24) {
      sum = (sum ^ fatbin_u64(data + offset)) * 0x9e3779b97f4a7c15u;
      sum ^= sum >> 32;
    }
  }
  return sum;
}

static const char* fatbin_read_version1(struct fatbin2_pack* pack, const unsigned char* data) {
  uint32_t index;
  if (fatbin_v1_checksum(data, pack->size) != fatbin_u64(data + 24)) {
    return "damaged: the solid pack's checksum is wrong";
  }
  if (pack->image_count > (pack->size - FATBIN_HEADER_SIZE) / 32) {
    return FATBIN_BAD_DIRECTORY;
  }
  pack->module_count = 1;
  if (!fatbin_allocate_records(pack)) {
    return FATBIN_NO_MEMORY;
  }
  pack->module_starts[1] = pack->image_count;
  for (index = 0; index < pack->image_count; ++index) {
    const unsigned char* fields = data + FATBIN_HEADER_SIZE + (size_t)index * 32;
    struct fatbin_record* record = pack->records + index;
    struct fatbin_reader rest = fatbin_reader_of(data, pack->size);
    if (fatbin_take(&rest, fatbin_u64(fields)) == NULL || rest.left < 64) {
      return FATBIN_BAD_DIRECTORY;
    }
    record->head_size = fatbin_u32(rest.at + 4);
    record->size = fatbin_u64(rest.at + 8);
    record->head = fatbin_take(&rest, record->head_size);
    record->frame.size = fatbin_u32(fields + 8);
    record->frame.bytes = fatbin_take(&rest, record->frame.size);
    record->frame.decoded_size = fatbin_u64(fields + 24);
    record->base = fatbin_u32(fields + 12);
    record->leader = FATBIN_NONE;
    record->first_sm = fatbin_u32(fields + 16);
    record->last_sm = fatbin_u32(fields + 20);
    if (rest.overrun || record->size / 4 > record->frame.decoded_size) {
      return FATBIN_BAD_DIRECTORY;
    }
  }
  return NULL;
}

/* Sets where each column starts, from the start of `columns`. `next` has only zeros. */
static int fatbin_v1_find_columns(struct fatbin_shapes shapes, const unsigned char* rows,
                                  size_t count, size_t columns_size, size_t* next) {
  size_t* uses = next + FATBIN_V1_COLUMNS;
  uint64_t offset = 0;
  size_t index;
  for (index = 0; index < count; ++index) {
    const size_t number = fatbin_u16(rows + index * FATBIN_ROW_SIZE);
    if (number >= shapes.count) {
      return 0;
    }
    ++uses[number];
  }
  for (index = 0; index < shapes.count * FATBIN_V1_SHAPE_BYTES; ++index) {
    const unsigned char* shape = shapes.bytes + index / FATBIN_V1_SHAPE_BYTES * 16;
    const size_t byte = index % FATBIN_V1_SHAPE_BYTES;
    if ((fatbin_u16(shape + 14) >> byte & 1) != 0) {
      next[(size_t)shape[0] * FATBIN_V1_SHAPE_BYTES + byte] += uses[index / FATBIN_V1_SHAPE_BYTES];
    }
  }
  for (index = 0; index < FATBIN_V1_COLUMNS; ++index) {
    const size_t length = next[index];
    next[index] = (size_t)offset;
    offset += length;
  }
  return offset == columns_size;
}

static int fatbin_v1_join_code(struct fatbin_shapes shapes, const unsigned char* rows, size_t count,
                               struct fatbin_reader columns, unsigned char* out) {
  size_t* next = (size_t*)calloc(FATBIN_V1_COLUMNS + shapes.count, sizeof *next);
  const int sound = next != NULL && fatbin_v1_find_columns(shapes, rows, count, columns.left, next);
  for (; sound && count > 0; --count, rows += FATBIN_ROW_SIZE, out += 16) {
    const unsigned char* shape = shapes.bytes + (size_t)fatbin_u16(rows) * 16;
    size_t* column = next + (size_t)shape[0] * FATBIN_V1_SHAPE_BYTES;
    unsigned varying = fatbin_u16(shape + 14) & ((1u << FATBIN_V1_SHAPE_BYTES) - 1);
    size_t byte;
    memcpy(out, shape, 16);
    memcpy(out + FATBIN_V1_SHAPE_BYTES, rows + 2, 3);
    for (byte = 0; varying != 0; ++byte, varying >>= 1) {
      if ((varying & 1) != 0) {
        out[byte] = columns.at[column[byte]++];
      }
    }
  }
  free(next);
  return sound;
}

static int fatbin_v1_join(struct fatbin_reader stream, unsigned char* out, size_t size) {
  const unsigned char* header = fatbin_take(&stream, 12);
  const unsigned char* rows;
  struct fatbin_shapes shapes;
  uint64_t start;
  uint64_t count;
  if (header == NULL) {
    return 0;
  }
  start = fatbin_u32(header);
  count = fatbin_u32(header + 4);
  shapes.count = fatbin_u32(header + 8);
  shapes.bytes = fatbin_take(&stream, (uint64_t)shapes.count * 16);
  if (start + count * 16 > size || shapes.count > FATBIN_MOST_SHAPES ||
      !fatbin_copy(&stream, out, start) ||
      !fatbin_copy(&stream, out + start + count * 16, size - start - count * 16)) {
    return 0;
  }
  rows = fatbin_take(&stream, count * FATBIN_ROW_SIZE);
  return !stream.overrun && fatbin_v1_join_code(shapes, rows, (size_t)count, stream, out + start);
}

#endif
