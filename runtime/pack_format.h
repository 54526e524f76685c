/* The numbers of the format, which the writer in tool/container/solid/ shares. */
#ifndef FATBIN_RUNTIME_PACK_FORMAT_H
#define FATBIN_RUNTIME_PACK_FORMAT_H

#include <stdint.h>

#define FATBIN_HEADER_SIZE 32u
#define FATBIN_NONE 0xffffffffu

#define FATBIN_MOST_IMAGES_IN_MODULE 65536u
#define FATBIN_MOST_IMAGES 1048576u
#define FATBIN_MOST_SHAPES 65536u
#define FATBIN_LARGEST_IMAGE ((uint64_t)2000 << 20)
#define FATBIN_LARGEST_MODULE ((uint64_t)8 << 30)
#define FATBIN_LARGEST_TABLE ((uint64_t)256 << 20)
/* How far a frame and a stream can expand. */
#define FATBIN_BEST_RATIO 32768u
#define FATBIN_BEST_STREAM_RATIO 1024u
/* The links from an image to its bases, and from there to leaders. */
#define FATBIN_DEEPEST_CHAIN 4u
#define FATBIN_DEEPEST_LEADERS 2u

/* A number's bytes add up, each shifted 6 bits more than the last. One below this is its last. */
#define FATBIN_NUMBER_GOES_ON 192u
#define FATBIN_NUMBER_BITS 6u

enum fatbin_stream_kind { FATBIN_PLAIN_STREAM, FATBIN_CUBIN_STREAM, FATBIN_PTX_STREAM };

enum fatbin_cubin_part {
  FATBIN_NAMES,
  FATBIN_STRINGS,
  FATBIN_SECTIONS,
  FATBIN_SYMBOLS,
  FATBIN_RELOCATIONS,
  FATBIN_NUMBERS,
  FATBIN_OTHER,
  FATBIN_ATTRIBUTES,
  FATBIN_UNWINDING,
  FATBIN_CONSTANTS,
  FATBIN_CAPSULES,
  FATBIN_ROWS,
  FATBIN_COLUMNS,
  FATBIN_CUBIN_PARTS
};

/* A section's form is the part that has its content, or one of these. */
enum { FATBIN_ZEROS = FATBIN_CUBIN_PARTS, FATBIN_NO_CONTENT };

/* The first byte of a section's description has its form, and these. */
enum {
  FATBIN_FORM_MASK = 15,
  FATBIN_NEW_KIND = 16,
  FATBIN_NEW_SIZE = 32,
  FATBIN_ODD_PLACE = 64,
  FATBIN_HIGH_INFO = 128
};

enum {
  FATBIN_HAS_NAME = 1,
  FATBIN_HAS_SECTION = 2,
  FATBIN_HAS_VALUE = 4,
  FATBIN_HAS_SIZE = 8,
  FATBIN_FILLS_SECTION = 16
};

/* What the two high bits of an attribute's first byte say about its words. */
enum { FATBIN_RISING = 1, FATBIN_RISING_PAIRS = 2, FATBIN_FIRST_FOLLOWS_LAST = 3 };

/* A shape is 16 bytes of an instruction, with zeros where the columns go, and its family in the
 * last two. The instructions of an odd family have 7 bytes in the columns, and the others 4. */
#define FATBIN_FAMILIES 512u
#define FATBIN_ROW_SIZE 5u

enum fatbin_ptx_part { FATBIN_PTX_NAMES, FATBIN_PTX_TEMPLATES, FATBIN_PTX_LINES, FATBIN_PTX_PARTS };

/* The bytes of a template that do not stand for themselves. */
enum {
  FATBIN_NAME_SLOT = 1,
  FATBIN_INTEGER_SLOT = 2,
  FATBIN_NEW_FUNCTION = 3,
  FATBIN_ESCAPE = 4,
  FATBIN_REGISTER_SLOT = 16,
  FATBIN_REGISTER_CLASSES = 16
};

/* A register's code, modulo 3. */
enum { FATBIN_NEW_REGISTER, FATBIN_RECENT_REGISTER, FATBIN_NEAR_LAST_IN_SLOT };
#define FATBIN_CURSORS 3u

/* A new register is told from one of the last few runs of numbers. A far one starts a new run. */
static inline void fatbin_move_cursors(uint32_t* cursors, unsigned used, uint32_t number) {
  unsigned at = number - cursors[used] + 8 <= 16 ? used : FATBIN_CURSORS - 1;
  for (; at > 0; --at) {
    cursors[at] = cursors[at - 1];
  }
  cursors[0] = number;
}

#endif
