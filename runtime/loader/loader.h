/* The loader unpacks a module when the CUDA runtime hands it to the driver. The tool copies it into
 * a finished file, so it must relocate itself, and it gets the C library's functions from dlsym.
 *
 *   start.c    runs before the file's constructors, and decides when modules are unpacked
 *   image.c    relocates and copies the loader, and changes words in other loaded files
 *   door.c     stands between the runtime and the driver, for all files of the process
 *   modules.c  unpacks the modules of this file
 */
#ifndef FATBIN_RUNTIME_LOADER_H
#define FATBIN_RUNTIME_LOADER_H

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

#include "format.h"

#define FATBIN_FOR_THE_TOOL __attribute__((visibility("default")))
#pragma GCC visibility push(hidden)

typedef void* (*dlsym_function)(void* handle, const char* name);

/* A file that is loaded in this process. */
struct object {
  uintptr_t base;
  const char* path;
  const Elf64_Phdr* segments;
  size_t segment_count;
};

/* `base` is that of this loader, or of a copy. Nothing else may run before it. */
void relocate(uintptr_t base, dlsym_function find);
uintptr_t own_base(void);
/* The base of a fresh copy that outlasts this file, or 0. */
uintptr_t copy_loader(dlsym_function find);

/* Gives the number of files whose name starts with `name`, and the first `most` of them. */
size_t find_objects(const char* name, struct object* found, size_t most);
bool find_object_at(const void* address, struct object* found);
bool holds(const struct object* object, uintptr_t address);
/* Does the writable data of `object` have an address within `other`? */
bool points_into(const struct object* object, const struct object* other);
/* The places where it keeps the address of an imported function. Gives their number. */
size_t find_import(const struct object* object, const char* name, void*** slots, size_t most);
/* Works in read-only memory too, which is read-only again afterwards. */
bool store(void** place, const void* value);

/* `__fatBinC_Wrapper_t` of CUDA's fatbinary_section.h. */
struct wrapper {
  uint32_t magic;
  uint32_t version;
  const void* data;
  const void** inputs;
};
enum { WRAPPER_MAGIC = 0x466243b1, LINKED_WRAPPER = 2 };

/* With a count of 0, every architecture is wanted. */
struct gpus {
  uint32_t count;
  int sm[15];
};

/* The functions of the driver that tell its GPUs. */
struct driver {
  int (*device_count)(int* count);
  int (*device)(int* device, int ordinal);
  int (*attribute)(int* value, int which, int device);
};
struct driver find_driver(void* library, dlsym_function find);
/* False if the driver has not been started, or has no GPU. */
bool find_gpus(const struct driver* driver, struct gpus* gpus);

/* The dlsym that the runtime gets. `set_up_door` gives it the real one. */
void* door(void* handle, const char* name);
void set_up_door(dlsym_function real);
/* A door answers this name, so that the next file needs none of its own. */
#define DOOR_NAME "fatbin door 2"

/* Null unless `data`, which is a fatbin, is one. */
const struct fatbin_stand_in* as_stand_in(const void* data);
const struct fatbin_directory* own_directory(void);
static inline void* at_distance(const void* start, int64_t distance) {
  return distance == 0 ? NULL : (void*)((uintptr_t)start + (uintptr_t)distance);
}

/* Makes the wrapper point to real fatbins. The door of any release may call it, so its type and
 * that of `struct gpus` belong to the format. */
typedef bool (*unpack_function)(struct wrapper* wrapper, const struct gpus* gpus);
void open_decoder(void);
/* Gives the number of modules that failed. */
int unpack_all(const struct gpus* gpus);
bool is_switched_on(const char* variable);
/* Call it before the file's last destructor, and `free_modules` after it. */
bool is_being_closed(void);
void free_modules(void);

#pragma GCC visibility pop

#endif
