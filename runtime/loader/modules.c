/* No lock is held while a module is unpacked, so threads may do so at once, and may fork. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../pack.h"
#include "loader.h"

/* From the C++ ABI. */
int __cxa_atexit(void (*handler)(void*), void* argument, void* owner);
void __cxa_finalize(void* owner);

static struct {
  __typeof__(fatbin2_open)* open;
  __typeof__(fatbin2_close)* close;
  __typeof__(fatbin2_unpack)* unpack;
} decoder;
static void* decoder_library;
static char* why_no_decoder;

static fatbin2_pack* open_packs[FATBIN_PACK_COUNT];
/* By the number of the stand-in. The driver may read them until their modules are unloaded. */
static void** unpacked;
static bool is_exiting;

static const char* own_path(void) {
  Dl_info info;
  return dladdr(own_directory(), &info) != 0 ? info.dli_fname : "this file";
}

#ifdef FATBIN_OWN_DECODER
__typeof__(fatbin2_open) fatbin_decoder_open;
__typeof__(fatbin2_close) fatbin_decoder_close;
__typeof__(fatbin2_unpack) fatbin_decoder_unpack;

void open_decoder(void) {
  decoder.open = fatbin_decoder_open;
  decoder.close = fatbin_decoder_close;
  decoder.unpack = fatbin_decoder_unpack;
}
#else
void open_decoder(void) {
  const char* name = at_distance(own_directory(), own_directory()->decoder_path);
  struct object self;
  find_object_at(own_directory(), &self);
  const char* given = *self.path ? self.path : "/proc/self/exe";
  char* resolved = realpath(given, NULL);
  /* An installer may link each file into its cache, so either folder can be the right one. */
  const char* const places[] = {resolved, self.path};
  for (size_t index = 0; index < 2 && !decoder_library; ++index) {
    const char* slash = places[index] ? strrchr(places[index], '/') : NULL;
    char path[PATH_MAX];
    if (slash) {
      snprintf(path, sizeof path, "%.*s/%s", (int)(slash - places[index]), places[index], name);
      decoder_library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
      free(why_no_decoder);
      why_no_decoder = decoder_library ? NULL : strdup(dlerror());
    }
  }
  free(resolved);
  if (decoder_library) {
    decoder.open = dlsym(decoder_library, "fatbin_decoder_open");
    decoder.close = dlsym(decoder_library, "fatbin_decoder_close");
    decoder.unpack = dlsym(decoder_library, "fatbin_decoder_unpack");
  }
}
#endif

static uint64_t count_of(int pack) { return own_directory()->packs[pack].module_count; }

/* Of several threads that fill in `place`, the first wins. Gives its value. */
static void* settle(void** place, void* fresh) {
  void* known = NULL;
  return __atomic_compare_exchange_n(place, &known, fresh, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE)
             ? fresh
             : known;
}

static const fatbin2_pack* open_pack(int which, const char** why) {
  fatbin2_pack* pack = __atomic_load_n(&open_packs[which], __ATOMIC_ACQUIRE);
  if (!pack) {
    const struct fatbin_pack_place* place = own_directory()->packs + which;
    fatbin2_pack* fresh =
        decoder.open(at_distance(own_directory(), place->distance), place->size, why);
    pack = settle((void**)&open_packs[which], fresh);
    decoder.close(pack != fresh ? fresh : NULL);
  }
  return pack;
}

static void note_exit(void* unused) {
  (void)unused;
  is_exiting = true;
}

static void** table_of_unpacked(void) {
  void** table = __atomic_load_n(&unpacked, __ATOMIC_ACQUIRE);
  if (!table) {
    void** fresh = calloc(count_of(FATBIN_MODULES) + count_of(FATBIN_LINK_INPUTS), sizeof *fresh);
    table = settle((void**)&unpacked, (void*)fresh);
    free(table != fresh ? (void*)fresh : NULL);
    __cxa_atexit(note_exit, NULL, &is_exiting);
  }
  return table;
}

bool is_switched_on(const char* variable) {
  const char* value = getenv(variable);
  return value && *value && strcmp(value, "0") != 0;
}

static bool forces_jit(void) {
  return is_switched_on("CUDA_FORCE_PTX_JIT") || is_switched_on("CUDA_FORCE_JIT");
}

static const void* unpack_module(uint32_t number, const struct gpus* gpus, const char** why) {
  const bool is_input = number >= count_of(FATBIN_MODULES);
  void** table = table_of_unpacked();
  void* module = table ? __atomic_load_n(&table[number], __ATOMIC_ACQUIRE) : NULL;
  if (!decoder.open || !decoder.close || !decoder.unpack) {
    *why = why_no_decoder ? why_no_decoder : "its decoder is damaged";
  } else if (table && !module) {
    const char* why_not_open = NULL;
    const fatbin2_pack* pack = open_pack(is_input, &why_not_open);
    *why = pack ? *why : why_not_open;
    void* fresh =
        pack ? decoder.unpack(pack, number - (is_input ? (uint32_t)count_of(FATBIN_MODULES) : 0),
                              gpus->sm, gpus->count,
                              is_input || forces_jit() ? FATBIN2_USABLE : FATBIN2_BEST, NULL)
             : NULL;
    module = settle(&table[number], fresh);
    free(module != fresh ? fresh : NULL);
  }
  return module;
}

/* Makes `place` point to a real fatbin, if it points to one of this file's stand-ins. */
static bool unpack_at(const void** place, const struct gpus* gpus) {
  const struct fatbin_stand_in* stand_in = as_stand_in(__atomic_load_n(place, __ATOMIC_ACQUIRE));
  if (!stand_in || at_distance(stand_in, -(int64_t)stand_in->distance) != own_directory()) {
    return true;
  }
  const char* why = "the file is damaged, or memory has run out";
  const void* module = unpack_module(stand_in->number, gpus, &why);
  if (module && store((void**)place, module)) {
    return true;
  }
  dprintf(2, "fatbin: cannot unpack CUDA module %u of %s, so its kernels will fail: %s\n",
          stand_in->number, own_path(), why);
  return false;
}

/* The fields of an entry's header, as docs/formats.md has them. */
struct entry {
  uint16_t kind;
  uint16_t format;
  uint32_t header_size;
  uint64_t payload_size;
  uint32_t unread[3];
  int32_t sm;
};

static bool has_own_cubin(const uint64_t* container, int sm) {
  enum { CUBIN = 2 };
  for (uint64_t at = 0; at + sizeof(struct entry) <= container[1];) {
    const struct entry* entry = (const struct entry*)((const char*)(container + 2) + at);
    if (entry->kind == CUBIN && entry->sm == sm) {
      return true;
    }
    at += entry->header_size + entry->payload_size;
  }
  return false;
}

/* The driver links the inputs again only if the result has no machine code for a GPU. */
static bool needs_inputs(const struct wrapper* wrapper, const struct gpus* gpus) {
  bool may_link = forces_jit() || gpus->count == 0;
  for (uint32_t index = 0; index < gpus->count; ++index) {
    may_link |= !has_own_cubin(wrapper->data, gpus->sm[index]);
  }
  return wrapper->version == LINKED_WRAPPER && may_link;
}

FATBIN_FOR_THE_TOOL bool fatbin_loader_unpack(struct wrapper* wrapper, const struct gpus* gpus) {
  /* The wrapper changes last, since the door takes that to mean that all is done. */
  struct wrapper result = *wrapper;
  bool is_whole = unpack_at(&result.data, gpus);
  if (is_whole && needs_inputs(&result, gpus)) {
    for (const void** input = result.inputs; input && *input; ++input) {
      is_whole &= unpack_at(input, gpus);
    }
  }
  return is_whole && unpack_at(&wrapper->data, gpus);
}

int unpack_all(const struct gpus* gpus) {
  char* const start = at_distance(own_directory(), own_directory()->wrappers);
  int failures = 0;
  bool with_inputs = false;
  /* The inputs have wrappers too, which count where their link has not been registered yet. */
  for (int of_inputs = 0; of_inputs <= (with_inputs ? 1 : 0); ++of_inputs) {
    for (uint64_t at = 0; at + sizeof(struct wrapper) <= own_directory()->wrappers_size; at += 8) {
      struct wrapper* wrapper = (struct wrapper*)(start + at);
      const struct fatbin_stand_in* stand_in =
          wrapper->magic == WRAPPER_MAGIC ? as_stand_in(wrapper->data) : NULL;
      if (stand_in && (stand_in->number >= count_of(FATBIN_MODULES)) == of_inputs) {
        __typeof__(fatbin_loader_unpack)* const unpack =
            at_distance(own_directory(), own_directory()->unpack);
        failures += unpack(wrapper, gpus) ? 0 : 1;
        with_inputs |= needs_inputs(wrapper, gpus);
      }
    }
  }
  return failures;
}

/* `exit` runs its handlers before any destructor. Profilers may read the modules until the end. */
bool is_being_closed(void) {
  const bool is_closed = !is_exiting;
  __cxa_finalize(&is_exiting);
  return is_closed;
}

void free_modules(void) {
  const uint64_t count = count_of(FATBIN_MODULES) + count_of(FATBIN_LINK_INPUTS);
  for (uint64_t number = 0; unpacked && number < count; ++number) {
    free(unpacked[number]);
  }
  free((void*)unpacked);
  for (int which = 0; which < FATBIN_PACK_COUNT; ++which) {
    if (open_packs[which]) {
      decoder.close(open_packs[which]);
    }
  }
  free(why_no_decoder);
  if (decoder_library) {
    dlclose(decoder_library);
  }
}
