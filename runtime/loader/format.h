/* What `fatbin shrink --solid` writes for the loader, in the section .fatbin_lazy. Little-endian.
 * It has distances in place of addresses, so it needs no relocation. See docs/formats.md. */
#ifndef FATBIN_RUNTIME_LOADER_FORMAT_H
#define FATBIN_RUNTIME_LOADER_FORMAT_H

#include <stdint.h>

/* NOLINTBEGIN(modernize-*,performance-enum-size): this is C. */
#define FATBIN_DIRECTORY_MAGIC UINT64_C(0x595a414c42544146) /* "FATBLAZY" */
#define FATBIN_STAND_IN_MARK UINT64_C(0x4c55444f4d544146)   /* "FATMODUL" */
#define FATBIN_EMPTY_CONTAINER UINT64_C(0x00100001ba55ed50)

enum { FATBIN_MODULES, FATBIN_LINK_INPUTS, FATBIN_PACK_COUNT };
enum { FATBIN_SHARED_RUNTIME = 1, FATBIN_STATIC_RUNTIME = 2 };

struct fatbin_pack_place {
  int64_t distance;
  uint64_t size;
  uint64_t module_count;
};

/* Each distance counts from the start of the directory, and 0 means that there is nothing. */
struct fatbin_directory {
  uint64_t magic;
  uint32_t version;
  uint32_t unused;
  struct fatbin_pack_place packs[FATBIN_PACK_COUNT];
  uint64_t runtimes;
  /* Version 1 ends here. */
  int64_t unpack;
  /* The two whose places the loader has taken. */
  int64_t constructor;
  int64_t destructor;
  int64_t wrappers;
  uint64_t wrappers_size;
  int64_t load_all_hook;
  /* The path of the decoder from the file's folder, unless the loader has its own. */
  int64_t decoder_path;
};

/* A wrapper points to this until its module is unpacked. To CUDA it is an empty fatbin. It is
 * aligned to its size, so that whoever finds an empty fatbin there may read on. The stand-ins of
 * the modules follow the directory, and then come those of the link inputs. */
struct fatbin_stand_in {
  uint64_t container[2];
  uint64_t mark;
  uint32_t number;
  /* Back to the directory. */
  uint32_t distance;
};

/* The tool fills in this variable of the loader. */
struct fatbin_loader_link {
  /* From this variable. */
  int64_t directory;
  /* To the file's stub for calls to dlsym. Without one, to where the system's loader has put the
   * address of dlsym, which may be `own_slot`. */
  int64_t dlsym_stub;
  int64_t dlsym_slot;
  uint64_t own_slot;
};
/* NOLINTEND(modernize-*,performance-enum-size) */

#endif
