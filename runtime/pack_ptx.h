/* Joins PTX. A line is a template, with a number from the stream for each of its slots. */
#ifndef FATBIN_RUNTIME_PACK_PTX_H
#define FATBIN_RUNTIME_PACK_PTX_H

#include "pack_bytes.h"

struct fatbin_template {
  struct fatbin_text text;
  /* In `slots`, which has a place for each marker of the table. */
  size_t first_slot;
  /* The function in which it was last used. */
  size_t function;
};

/* The registers or labels of one class in the current function, in the order of their first use. */
struct fatbin_registers {
  uint32_t* numbers;
  size_t count;
  size_t capacity;
  uint32_t cursors[FATBIN_CURSORS];
};

struct fatbin_ptx {
  struct fatbin_reader* parts;
  struct fatbin_template* templates;
  size_t template_count;
  uint32_t* slots;
  size_t function;
  struct fatbin_pool names;
  struct fatbin_registers classes[FATBIN_REGISTER_CLASSES];
  unsigned char* out;
  size_t room;
};

static inline int fatbin_is_marker(unsigned byte) {
  return byte - 1 < FATBIN_ESCAPE || byte - FATBIN_REGISTER_SLOT < FATBIN_REGISTER_CLASSES;
}

static inline int fatbin_take_template(struct fatbin_reader* reader, struct fatbin_text* text) {
  const uint64_t size = fatbin_number(reader);
  text->bytes = fatbin_take(reader, size);
  text->size = (size_t)size;
  return text->bytes != NULL;
}

static int fatbin_read_templates(struct fatbin_ptx* ptx, struct fatbin_reader table) {
  size_t capacity = 0;
  size_t slots = 0;
  while (table.left != 0) {
    void* templates =
        fatbin_grow(ptx->templates, ptx->template_count, &capacity, sizeof *ptx->templates);
    struct fatbin_template* next;
    size_t at;
    if (templates == NULL) {
      return 0;
    }
    ptx->templates = (struct fatbin_template*)templates;
    next = ptx->templates + ptx->template_count++;
    next->first_slot = slots;
    next->function = 0;
    if (!fatbin_take_template(&table, &next->text)) {
      return 0;
    }
    for (at = 0; at < next->text.size; ++at) {
      slots += (size_t)fatbin_is_marker(next->text.bytes[at]);
    }
  }
  ptx->slots = (uint32_t*)calloc(slots + 1, sizeof *ptx->slots);
  return ptx->slots != NULL;
}

static inline int fatbin_write_text(struct fatbin_ptx* ptx, const unsigned char* bytes,
                                    size_t size) {
  if (size > ptx->room) {
    return 0;
  }
  memcpy(ptx->out, bytes, size);
  ptx->out += size;
  ptx->room -= size;
  return 1;
}

static inline int fatbin_write_decimal(struct fatbin_ptx* ptx, uint32_t value) {
  unsigned char digits[10];
  size_t at = sizeof digits;
  do {
    digits[--at] = (unsigned char)('0' + value % 10);
    value /= 10;
  } while (value != 0);
  return fatbin_write_text(ptx, digits + at, sizeof digits - at);
}

/* `slot` has the place in the class of the register that this slot had last. */
static int fatbin_write_register(struct fatbin_ptx* ptx, struct fatbin_registers* known,
                                 uint64_t code, uint32_t* slot) {
  const uint64_t rest = code / 3;
  if (code % 3 == FATBIN_NEW_REGISTER) {
    const unsigned cursor = (unsigned)(rest % FATBIN_CURSORS);
    const uint32_t number =
        (uint32_t)(known->cursors[cursor] + 1 + fatbin_difference(rest / FATBIN_CURSORS));
    void* numbers = fatbin_grow(known->numbers, known->count, &known->capacity, sizeof number);
    if (numbers == NULL) {
      return 0;
    }
    known->numbers = (uint32_t*)numbers;
    *slot = (uint32_t)known->count;
    known->numbers[known->count++] = number;
    fatbin_move_cursors(known->cursors, cursor, number);
  } else {
    *slot = (uint32_t)(code % 3 == FATBIN_RECENT_REGISTER ? known->count - 1 - rest
                                                          : *slot + fatbin_difference(rest));
  }
  return *slot < known->count && fatbin_write_decimal(ptx, known->numbers[*slot]);
}

static void fatbin_start_function(struct fatbin_ptx* ptx) {
  size_t index;
  ++ptx->function;
  for (index = 0; index < FATBIN_REGISTER_CLASSES; ++index) {
    ptx->classes[index].count = 0;
    memset(ptx->classes[index].cursors, 0, sizeof ptx->classes[index].cursors);
  }
}

static int fatbin_fill_slot(struct fatbin_ptx* ptx, unsigned marker, uint32_t* slot,
                            int is_first_use) {
  struct fatbin_reader* lines = ptx->parts + FATBIN_PTX_LINES;
  const uint64_t code = fatbin_number(lines);
  if (lines->overrun) {
    return 0;
  }
  if (marker == FATBIN_NAME_SLOT) {
    const struct fatbin_text* name =
        fatbin_pooled(&ptx->names, code, 1, ptx->parts + FATBIN_PTX_NAMES);
    return name != NULL && fatbin_write_text(ptx, name->bytes, name->size);
  }
  if (marker == FATBIN_INTEGER_SLOT) {
    return fatbin_write_decimal(ptx, *slot += (uint32_t)fatbin_difference(code));
  }
  *slot = is_first_use ? 0 : *slot;
  return fatbin_write_register(ptx, ptx->classes + (marker - FATBIN_REGISTER_SLOT), code, slot);
}

/* A template that is not in the table has no memory, so each of its slots starts at 0. */
static int fatbin_write_line(struct fatbin_ptx* ptx, struct fatbin_text text,
                             struct fatbin_template* shared) {
  uint32_t* slot = shared != NULL ? ptx->slots + shared->first_slot : NULL;
  size_t at = text.size != 0 && text.bytes[0] == FATBIN_NEW_FUNCTION ? 1 : 0;
  int is_first_use;
  if (at != 0) {
    fatbin_start_function(ptx);
  }
  is_first_use = shared == NULL || shared->function != ptx->function;
  if (shared != NULL) {
    shared->function = ptx->function;
  }
  for (; at < text.size; ++at) {
    const unsigned byte = text.bytes[at];
    uint32_t own = 0;
    const int escapes = byte == FATBIN_ESCAPE && at + 1 < text.size;
    if (escapes || !fatbin_is_marker(byte)) {
      at += escapes ? 1 : 0;
      if (!fatbin_write_text(ptx, text.bytes + at, 1)) {
        return 0;
      }
    } else if (byte == FATBIN_ESCAPE || byte == FATBIN_NEW_FUNCTION ||
               !fatbin_fill_slot(ptx, byte, slot != NULL ? slot : &own, is_first_use)) {
      return 0;
    } else if (slot != NULL) {
      ++slot;
    }
  }
  return 1;
}

static int fatbin_write_lines(struct fatbin_ptx* ptx) {
  struct fatbin_reader* lines = ptx->parts + FATBIN_PTX_LINES;
  while (ptx->room != 0) {
    const uint64_t number = fatbin_number(lines);
    struct fatbin_template* shared =
        number - 1 < ptx->template_count ? ptx->templates + (number - 1) : NULL;
    struct fatbin_text text;
    if (shared != NULL) {
      text = shared->text;
    } else if (number != 0 || !fatbin_take_template(ptx->parts + FATBIN_PTX_TEMPLATES, &text)) {
      return 0;
    }
    if (lines->overrun || !fatbin_write_line(ptx, text, shared)) {
      return 0;
    }
  }
  return 1;
}

static int fatbin_join_ptx(struct fatbin_reader* parts, struct fatbin_reader table,
                           unsigned char* out, size_t size) {
  struct fatbin_ptx ptx;
  size_t index;
  int sound;
  memset(&ptx, 0, sizeof ptx);
  ptx.parts = parts;
  ptx.out = out;
  ptx.room = size;
  sound = fatbin_read_templates(&ptx, table) && fatbin_write_lines(&ptx);
  for (index = 0; index < FATBIN_REGISTER_CLASSES; ++index) {
    free(ptx.classes[index].numbers);
  }
  free(ptx.names.texts);
  free(ptx.slots);
  free(ptx.templates);
  return sound;
}

#endif
