/* Joins a cubin from the parts of its stream. */
#ifndef FATBIN_RUNTIME_PACK_CUBIN_H
#define FATBIN_RUNTIME_PACK_CUBIN_H

#include "pack_code.h"

/* As in the file. */
struct fatbin_section_header {
  uint32_t name;
  uint32_t type;
  uint64_t flags;
  uint64_t address;
  uint64_t offset;
  uint64_t size;
  uint32_t link;
  uint32_t info;
  uint64_t alignment;
  uint64_t entry_size;
};

/* A name is the number of a string in its table, and how many bytes of that string to skip. */
struct fatbin_name {
  uint64_t string;
  uint64_t skip;
};

struct fatbin_section {
  struct fatbin_section_header header;
  struct fatbin_name name;
  unsigned form;
  /* Where its strings are in `string_starts`. */
  size_t first_string;
  size_t string_count;
};

struct fatbin_cubin {
  struct fatbin_reader* parts;
  struct fatbin_section* sections;
  size_t section_count;
  uint32_t* string_starts;
  size_t string_count;
  struct fatbin_pool affixes;
  struct fatbin_pool cores;
  uint32_t last_of_attribute[256];
  uint32_t last_capsule;
  struct fatbin_code code;
};

static inline void fatbin_next_name(struct fatbin_reader* reader, struct fatbin_name* name) {
  const uint64_t code = fatbin_number(reader);
  name->string += fatbin_difference(code / 2);
  name->skip = code % 2 != 0 ? fatbin_number(reader) : 0;
}

static inline int fatbin_put_name(const struct fatbin_cubin* cubin, uint64_t table,
                                  struct fatbin_name name, unsigned char* out) {
  if (table >= cubin->section_count || name.string >= cubin->sections[table].string_count) {
    return 0;
  }
  fatbin_put_u32(
      out, (uint32_t)(cubin->string_starts[cubin->sections[table].first_string + name.string] +
                      name.skip));
  return 1;
}

/* Each section is described by how it differs from the one before. */
static void fatbin_read_sections(struct fatbin_cubin* cubin) {
  struct fatbin_reader* reader = cubin->parts + FATBIN_SECTIONS;
  struct fatbin_reader* numbers = cubin->parts + FATBIN_NUMBERS;
  struct fatbin_section section;
  struct fatbin_section_header* header = &section.header;
  uint64_t end = 64;
  size_t index;
  memset(&section, 0, sizeof section);
  for (index = 0; index < cubin->section_count; ++index) {
    const unsigned marks = fatbin_byte(reader);
    section.form = marks & FATBIN_FORM_MASK;
    if ((marks & FATBIN_NEW_KIND) != 0) {
      const uint64_t type = fatbin_number(reader);
      header->type = (uint32_t)(type / 2) ^ (type % 2 != 0 ? 0x70000000u : 0);
      header->flags = fatbin_number(reader);
      header->address = fatbin_number(reader);
      header->link = (uint32_t)fatbin_number(reader);
      header->alignment = fatbin_number(reader);
      header->entry_size = fatbin_number(reader);
    }
    header->info = (uint32_t)(header->info + fatbin_change(reader)) & 0xffffffu;
    header->info |= (marks & FATBIN_HIGH_INFO) != 0 ? (uint32_t)fatbin_byte(numbers) << 24 : 0;
    header->offset =
        header->alignment > 1 ? (end + header->alignment - 1) & (0 - header->alignment) : end;
    header->offset += (marks & FATBIN_ODD_PLACE) != 0 ? fatbin_change(numbers) : 0;
    if ((marks & FATBIN_NEW_SIZE) != 0) {
      const uint64_t size = fatbin_number(numbers);
      header->size = size % 2 != 0 ? size / 2 : size * 64;
    }
    fatbin_next_name(reader, &section.name);
    end = section.form != FATBIN_NO_CONTENT ? header->offset + header->size : end;
    cubin->sections[index] = section;
  }
}

/* A string is a prefix, a core and a suffix. The core is the kernel's name, which many share. */
static int fatbin_join_strings(struct fatbin_cubin* cubin, struct fatbin_section* section,
                               unsigned char* out) {
  struct fatbin_reader* codes = cubin->parts + FATBIN_STRINGS;
  uint64_t at = 0;
  section->first_string = cubin->string_count;
  while (at < section->header.size) {
    int piece;
    if (codes->left < 3) {
      return 0;
    }
    cubin->string_starts[cubin->string_count++] = (uint32_t)at;
    for (piece = 0; piece < 3; ++piece) {
      const struct fatbin_text* text =
          fatbin_pooled(piece == 1 ? &cubin->cores : &cubin->affixes, fatbin_number(codes),
                        piece == 1, cubin->parts + FATBIN_NAMES);
      if (text == NULL || text->size >= section->header.size - at) {
        return 0;
      }
      memcpy(out + at, text->bytes, text->size);
      at += text->size;
    }
    out[at++] = 0;
  }
  section->string_count = cubin->string_count - section->first_string;
  return 1;
}

static int fatbin_join_symbols(struct fatbin_cubin* cubin,
                               const struct fatbin_section_header* table, unsigned char* out) {
  struct fatbin_reader* reader = cubin->parts + FATBIN_SYMBOLS;
  struct fatbin_reader* numbers = cubin->parts + FATBIN_NUMBERS;
  struct fatbin_name name = {0, 0};
  uint64_t section = 0;
  uint64_t at;
  for (at = 0; at + 24 <= table->size && !reader->overrun; at += 24) {
    const unsigned marks = fatbin_byte(reader);
    uint32_t fields = fatbin_byte(reader);
    uint64_t value;
    uint64_t size;
    fields |= fatbin_byte(reader) << 8;
    fatbin_put_u32(out + at, 0);
    if ((marks & FATBIN_HAS_NAME) != 0) {
      fatbin_next_name(reader, &name);
      if (!fatbin_put_name(cubin, table->link, name, out + at)) {
        return 0;
      }
    }
    if ((marks & FATBIN_HAS_SECTION) != 0) {
      section += fatbin_change(reader);
      fields |= (uint32_t)section << 16;
    }
    value = (marks & FATBIN_HAS_VALUE) != 0 ? fatbin_number(numbers) : 0;
    size = (marks & FATBIN_HAS_SIZE) != 0 ? fatbin_number(numbers) : 0;
    if ((marks & FATBIN_FILLS_SECTION) != 0 && section < cubin->section_count) {
      size = cubin->sections[section].header.size - value;
    }
    fatbin_put_u32(out + at + 4, fields);
    fatbin_put_u64(out + at + 8, value);
    fatbin_put_u64(out + at + 16, size);
  }
  return at == table->size;
}

static int fatbin_join_relocations(struct fatbin_reader* reader,
                                   const struct fatbin_section_header* table, unsigned char* out) {
  const uint64_t width = table->entry_size == 16 ? 16 : 24;
  uint64_t place = 0;
  uint64_t symbol = 0;
  uint64_t at;
  for (at = 0; at + width <= table->size && !reader->overrun; at += width) {
    place += fatbin_change(reader);
    fatbin_put_u64(out + at, place);
    fatbin_put_u32(out + at + 8, (uint32_t)fatbin_number(reader));
    symbol += fatbin_change(reader);
    fatbin_put_u32(out + at + 12, (uint32_t)symbol);
    if (width == 24) {
      fatbin_put_u64(out + at + 16, fatbin_change(reader));
    }
  }
  return at == table->size;
}

/* An attribute is its format, its number and a u16, which in format 4 counts the bytes after it. */
static void fatbin_undo_differences(struct fatbin_cubin* cubin, unsigned char* out, uint64_t size) {
  uint64_t at = 0;
  while (at + 4 <= size) {
    const unsigned how = out[at] >> 6;
    const uint64_t length = (out[at] &= 63) == 4 ? fatbin_u16(out + at + 2) : 0;
    unsigned char* words = out + at + 4;
    uint32_t* last = cubin->last_of_attribute + out[at + 1];
    uint64_t word;
    at += 4 + length;
    if (how == 0 || at > size || length < 4) {
      continue;
    }
    if (how == FATBIN_FIRST_FOLLOWS_LAST) {
      fatbin_put_u32(words, *last += fatbin_u32(words));
      continue;
    }
    for (word = how; word < length / 4; ++word) {
      fatbin_put_u32(words + 4 * word,
                     fatbin_u32(words + 4 * word) + fatbin_u32(words + 4 * (word - how)));
    }
  }
}

static int fatbin_join_section(struct fatbin_cubin* cubin, struct fatbin_section* section,
                               unsigned char* out) {
  const uint64_t size = section->header.size;
  switch (section->form) {
    case FATBIN_ZEROS:
      memset(out, 0, (size_t)size);
      return 1;
    case FATBIN_ROWS:
      return fatbin_join_code(&cubin->code, cubin->parts + FATBIN_ROWS, out, size);
    case FATBIN_STRINGS:
      return fatbin_join_strings(cubin, section, out);
    case FATBIN_SYMBOLS:
      return fatbin_join_symbols(cubin, &section->header, out);
    case FATBIN_RELOCATIONS:
      return fatbin_join_relocations(cubin->parts + FATBIN_RELOCATIONS, &section->header, out);
    default:
      break;
  }
  if (section->form < FATBIN_OTHER || section->form > FATBIN_CAPSULES ||
      !fatbin_copy(cubin->parts + section->form, out, size)) {
    return 0;
  }
  if (section->form == FATBIN_ATTRIBUTES) {
    fatbin_undo_differences(cubin, out, size);
  } else if (section->form == FATBIN_CAPSULES && size >= 4) {
    fatbin_put_u32(out, cubin->last_capsule += fatbin_u32(out));
  }
  return 1;
}

/* The bytes between sections are zeros, unless a byte of 1 announces them. */
static int fatbin_join_gap(struct fatbin_reader* other, unsigned char* out, uint64_t size) {
  if (size != 0 && fatbin_byte(other) != 0) {
    return fatbin_copy(other, out, size);
  }
  memset(out, 0, (size_t)size);
  return 1;
}

static int fatbin_join_sections(struct fatbin_cubin* cubin, unsigned char* out, size_t size) {
  struct fatbin_reader* other = cubin->parts + FATBIN_OTHER;
  const uint64_t table = fatbin_u64(out + 40);
  const uint64_t names = fatbin_u16(out + 62);
  const uint64_t table_end = table + 64 * cubin->section_count;
  uint64_t end = 64;
  size_t index;
  if (table < end || table > size || table_end > size) {
    return 0;
  }
  fatbin_read_sections(cubin);
  for (index = 0; index < cubin->section_count; ++index) {
    struct fatbin_section* section = cubin->sections + index;
    const uint64_t start = section->header.offset;
    if (section->form == FATBIN_NO_CONTENT) {
      continue;
    }
    if (start < end || start > table || section->header.size > table - start ||
        !fatbin_join_gap(other, out + end, start - end) ||
        !fatbin_join_section(cubin, section, out + start)) {
      return 0;
    }
    end = start + section->header.size;
  }
  for (index = 0; index < cubin->section_count; ++index) {
    memcpy(out + table + 64 * index, &cubin->sections[index].header, 64);
    if (!fatbin_put_name(cubin, names, cubin->sections[index].name, out + table + 64 * index)) {
      return 0;
    }
  }
  return fatbin_join_gap(other, out + end, table - end) &&
         fatbin_join_gap(other, out + table_end, size - table_end);
}

static int fatbin_join_cubin(struct fatbin_reader* parts, struct fatbin_shapes shapes,
                             unsigned char* out, size_t size) {
  struct fatbin_cubin* cubin;
  int sound;
  if (size < 64 || !fatbin_copy(parts + FATBIN_OTHER, out, 64)) {
    return 0;
  }
  cubin = (struct fatbin_cubin*)calloc(1, sizeof *cubin);
  if (cubin == NULL) {
    return 0;
  }
  cubin->parts = parts;
  cubin->section_count = fatbin_u16(out + 60);
  cubin->sections =
      (struct fatbin_section*)malloc((cubin->section_count + 1) * sizeof *cubin->sections);
  cubin->string_starts = (uint32_t*)malloc((parts[FATBIN_STRINGS].left / 3 + 1) * sizeof(uint32_t));
  sound = cubin->sections != NULL && cubin->string_starts != NULL &&
          fatbin_start_code(&cubin->code, shapes, parts + FATBIN_ROWS, parts + FATBIN_COLUMNS) &&
          fatbin_join_sections(cubin, out, size);
  free(cubin->cores.texts);
  free(cubin->affixes.texts);
  free(cubin->string_starts);
  free(cubin->sections);
  free(cubin);
  return sound;
}

#endif
