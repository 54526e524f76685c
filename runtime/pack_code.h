/* Joins machine code from a row for each instruction and columns with the bytes that vary. */
#ifndef FATBIN_RUNTIME_PACK_CODE_H
#define FATBIN_RUNTIME_PACK_CODE_H

#include "pack_bytes.h"

struct fatbin_shapes {
  const unsigned char* bytes;
  size_t count;
};

/* The columns of a family have equal length and follow one another. */
struct fatbin_family {
  const unsigned char* next;
  uint32_t length;
  uint32_t wide_mask;
};

struct fatbin_code {
  struct fatbin_family families[FATBIN_FAMILIES];
  const unsigned char* shapes;
};

static inline unsigned fatbin_family_of(const unsigned char* shape) {
  return fatbin_u16(shape + 14) % FATBIN_FAMILIES;
}

/* Checks all rows at once, so that the join needs no checks. */
static int fatbin_start_code(struct fatbin_code* code, struct fatbin_shapes shapes,
                             const struct fatbin_reader* rows, struct fatbin_reader* columns) {
  uint32_t* uses = (uint32_t*)calloc(shapes.count + 1, sizeof *uses);
  size_t index;
  int sound;
  if (uses == NULL) {
    return 0;
  }
  for (index = 0; index + FATBIN_ROW_SIZE <= rows->left; index += FATBIN_ROW_SIZE) {
    const size_t number = fatbin_u16(rows->at + index);
    ++uses[number < shapes.count ? number : shapes.count];
  }
  memset(code, 0, sizeof *code);
  code->shapes = shapes.bytes;
  for (index = 0; index < shapes.count; ++index) {
    code->families[fatbin_family_of(shapes.bytes + 16 * index)].length += uses[index];
  }
  for (index = 0; index < FATBIN_FAMILIES; ++index) {
    struct fatbin_family* family = code->families + index;
    family->wide_mask = index % 2 != 0 ? 0xffffffffu : 0;
    family->next = fatbin_take(columns, (uint64_t)family->length * (index % 2 != 0 ? 7 : 4));
  }
  sound = uses[shapes.count] == 0 && !columns->overrun;
  free(uses);
  return sound;
}

/* The columns hold the bytes 2, 3, 8, 4 and then 5 to 7. A narrow family reads its last column
 * again in place of those three, and masks them, since a branch here could not be predicted. */
static int fatbin_join_code(struct fatbin_code* code, struct fatbin_reader* rows,
                            unsigned char* out, uint64_t size) {
  const unsigned char* row = fatbin_take(rows, size / 16 * FATBIN_ROW_SIZE);
  const unsigned char* const shapes = code->shapes;
  const unsigned char* const end = out + size;
  if (row == NULL || size % 16 != 0) {
    return 0;
  }
  for (; out != end; out += 16, row += FATBIN_ROW_SIZE) {
    const unsigned char* shape = shapes + (size_t)16 * fatbin_u16(row);
    const uint64_t low = fatbin_u64(shape);
    const uint64_t high = fatbin_u64(shape + 8);
    struct fatbin_family* family = code->families + (high >> 48) % FATBIN_FAMILIES;
    const unsigned char* column = family->next++;
    const size_t length = family->length;
    const size_t step = length & family->wide_mask;
    const unsigned char* fourth = column + 3 * length;
    const uint32_t wide = (uint32_t)fourth[step] << 8 | (uint32_t)fourth[2 * step] << 16 |
                          (uint32_t)fourth[3 * step] << 24;
    const uint64_t constant = fourth[0] | (wide & family->wide_mask);
    const uint64_t first =
        low | (uint64_t)column[0] << 16 | (uint64_t)column[length] << 24 | constant << 32;
    const uint64_t second =
        (high & 0xffffffffffu) | column[2 * length] | (uint64_t)(fatbin_u32(row + 1) >> 8) << 40;
    fatbin_put_u64(out, first);
    fatbin_put_u64(out + 8, second);
  }
  return 1;
}

#endif
