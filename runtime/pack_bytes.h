/* Checked reading and writing for the decoder. Every CUDA host is little-endian. */
#ifndef FATBIN_RUNTIME_PACK_BYTES_H
#define FATBIN_RUNTIME_PACK_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "pack_format.h"

static inline uint32_t fatbin_u16(const unsigned char* at) {
  uint16_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline uint32_t fatbin_u32(const unsigned char* at) {
  uint32_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline uint64_t fatbin_u64(const unsigned char* at) {
  uint64_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline void fatbin_put_u32(unsigned char* at, uint32_t value) { memcpy(at, &value, 4); }
static inline void fatbin_put_u64(unsigned char* at, uint64_t value) { memcpy(at, &value, 8); }

/* Reading past the end gives zeros and sets `overrun`, so that it can be checked once, later. */
struct fatbin_reader {
  const unsigned char* at;
  size_t left;
  int overrun;
};

static inline struct fatbin_reader fatbin_reader_of(const unsigned char* bytes, size_t size) {
  struct fatbin_reader reader;
  reader.at = bytes;
  reader.left = size;
  reader.overrun = 0;
  return reader;
}

/* Null past the end. */
static inline const unsigned char* fatbin_take(struct fatbin_reader* reader, uint64_t size) {
  const unsigned char* bytes = reader->at;
  if (size > reader->left) {
    reader->overrun = 1;
    return NULL;
  }
  reader->at += size;
  reader->left -= (size_t)size;
  return bytes;
}

static inline int fatbin_copy(struct fatbin_reader* reader, unsigned char* out, uint64_t size) {
  const unsigned char* bytes = fatbin_take(reader, size);
  if (bytes != NULL) {
    memcpy(out, bytes, (size_t)size);
  }
  return bytes != NULL;
}

static inline unsigned fatbin_byte(struct fatbin_reader* reader) {
  const unsigned char* byte = fatbin_take(reader, 1);
  return byte != NULL ? *byte : 0;
}

static inline uint64_t fatbin_number(struct fatbin_reader* reader) {
  uint64_t value = 0;
  unsigned shift;
  for (shift = 0; shift < 64; shift += FATBIN_NUMBER_BITS) {
    const uint64_t byte = fatbin_byte(reader);
    value += byte << shift;
    if (byte < FATBIN_NUMBER_GOES_ON) {
      break;
    }
  }
  return value;
}

/* 0, 1, 2, 3 stand for 0, -1, 1, -2. The result is added with wrap-around. */
static inline uint64_t fatbin_difference(uint64_t code) { return (code >> 1) ^ (0 - (code & 1)); }

static inline uint64_t fatbin_change(struct fatbin_reader* reader) {
  return fatbin_difference(fatbin_number(reader));
}

/* Texts that are spelled out once, and named by their number from then on. */
struct fatbin_text {
  const unsigned char* bytes;
  size_t size;
};

struct fatbin_pool {
  struct fatbin_text* texts;
  size_t count;
  size_t capacity;
  uint64_t last;
};

/* Makes room for one more item. Gives the array, or null, and then the old one is still valid. */
static inline void* fatbin_grow(void* items, size_t count, size_t* capacity, size_t item_size) {
  void* larger;
  if (count < *capacity) {
    return items;
  }
  larger = count < SIZE_MAX / 4 / item_size ? realloc(items, (2 * count + 64) * item_size) : NULL;
  *capacity = larger != NULL ? 2 * count + 64 : *capacity;
  return larger;
}

/* The code 0 brings a new text from `spelled`, up to a NUL. Any other is 1 more than the number of
 * an earlier text or, if `relative`, than its change from the last one. */
static inline const struct fatbin_text* fatbin_pooled(struct fatbin_pool* pool, uint64_t code,
                                                      int relative, struct fatbin_reader* spelled) {
  if (code != 0) {
    pool->last = relative ? pool->last + fatbin_difference(code - 1) : code - 1;
  } else {
    const unsigned char* end = (const unsigned char*)memchr(spelled->at, 0, spelled->left);
    void* texts = end != NULL
                      ? fatbin_grow(pool->texts, pool->count, &pool->capacity, sizeof *pool->texts)
                      : NULL;
    if (texts == NULL) {
      return NULL;
    }
    pool->texts = (struct fatbin_text*)texts;
    pool->last = pool->count++;
    pool->texts[pool->last].size = (size_t)(end - spelled->at);
    pool->texts[pool->last].bytes = fatbin_take(spelled, pool->texts[pool->last].size + 1);
  }
  return pool->last < pool->count ? pool->texts + pool->last : NULL;
}

#endif
