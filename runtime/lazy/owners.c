/* A hash table from the host's address of a kernel or variable to its module. Every launch may look
 * into it, so reading takes no lock, and a table that has been outgrown stays for its readers. */
#include <stdlib.h>

#include "lazy.h"

struct owner {
  const void* host;
  struct fatbin_lazy_module* module;
};

struct table {
  struct owner* places;
  size_t size; /* a power of two */
  size_t used;
  struct table* outgrown;
};

static struct table* current;

/* The place that has the address, or else the free one where it belongs. */
static struct owner* place_of(const struct table* table, const void* host) {
  size_t at = (size_t)(((uint64_t)(uintptr_t)host * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
  for (;; ++at) {
    struct owner* place = &table->places[at & (table->size - 1)];
    const void* found = FATBIN_LAZY_LOAD(place->host);
    if (found == host || !found) {
      return place;
    }
  }
}

static void grow_table(void) {
  struct table* table = (struct table*)fatbin_lazy_grow(NULL, 0, 1, sizeof *table);
  table->size = current ? 4 * current->size : 256;
  table->places = (struct owner*)fatbin_lazy_grow(NULL, 0, table->size, sizeof *table->places);
  table->outgrown = current;
  for (size_t at = 0; current && at < current->size; ++at) {
    if (current->places[at].host) {
      *place_of(table, current->places[at].host) = current->places[at];
      ++table->used;
    }
  }
  FATBIN_LAZY_STORE(current, table);
}

struct fatbin_lazy_module* fatbin_lazy_owner(const void* host) {
  const struct table* table = FATBIN_LAZY_LOAD(current);
  if (!table) {
    return NULL;
  }
  struct owner* place = place_of(table, host);
  return FATBIN_LAZY_LOAD(place->host) == host ? FATBIN_LAZY_LOAD(place->module) : NULL;
}

void fatbin_lazy_set_owner(const void* host, struct fatbin_lazy_module* module) {
  if (!host) {
    return;
  }
  if (!current || 2 * current->used >= current->size) {
    grow_table();
  }
  struct owner* place = place_of(current, host);
  current->used += place->host ? 0 : 1;
  FATBIN_LAZY_STORE(place->module, module);
  FATBIN_LAZY_STORE(place->host, host);
}

void fatbin_lazy_forget_owners(void) {
  while (current) {
    struct table* table = current;
    current = table->outgrown;
    free(table->places);
    free(table);
  }
}
