#include <string.h>

#include "loader.h"

enum { MOST_RUNTIMES = 8, MOST_SLOTS = 4 };
#define DRIVER_NAME "libcuda.so.1"

/* Not zero, so that it has a place in the file. */
static volatile struct fatbin_loader_link tool_link = {1, 1, 1, 0};
FATBIN_FOR_THE_TOOL extern volatile struct fatbin_loader_link fatbin_loader_link
    __attribute__((alias("tool_link")));

static dlsym_function system_dlsym;

const struct fatbin_directory* own_directory(void) {
  return at_distance((const void*)&tool_link, tool_link.directory);
}

static bool put_door(const struct object* runtime, dlsym_function function) {
  void** slots[MOST_SLOTS];
  const size_t count = find_import(runtime, "dlsym", slots, MOST_SLOTS);
  bool is_in_place = count != 0;
  for (size_t index = 0; index < count; ++index) {
    is_in_place &= store(slots[index], function);
  }
  return is_in_place;
}

/* Starts CUDA, as the program would. False if there is no GPU. */
static bool start_driver(struct gpus* gpus) {
  void* library = dlopen(DRIVER_NAME, RTLD_LAZY);
  int (*const start)(unsigned) = library ? system_dlsym(library, "cuInit") : NULL;
  if (!start || start(0) != 0) {
    dlerror();
    return false;
  }
  const struct driver driver = find_driver(library, system_dlsym);
  return find_gpus(&driver, gpus);
}

static bool is_driver_started(void) {
  struct object library;
  if (find_objects("libcuda.so", &library, 1) == 0) {
    return false;
  }
  void* handle = dlopen(library.path, RTLD_LAZY | RTLD_NOLOAD);
  const struct driver driver = find_driver(handle, system_dlsym);
  struct gpus gpus;
  const bool is_started = find_gpus(&driver, &gpus);
  if (handle) {
    dlclose(handle);
  }
  return is_started;
}

/* The second test sees a runtime whose start has failed, or is under way in another thread. */
static bool has_begun(const struct object* runtime) {
  struct object driver;
  return find_objects("libcuda.so", &driver, 1) != 0 &&
         (is_driver_started() || points_into(runtime, &driver));
}

enum state { OPEN, HAS_DOOR, HAS_BEGUN, UNKNOWN };

static enum state state_of(const struct object* runtime) {
  void** slot = NULL;
  const char* version = strstr(strrchr(runtime->path, '/') ?: runtime->path, ".so.");
  const bool is_known =
      version && (strncmp(version, ".so.12", 6) == 0 || strncmp(version, ".so.13", 6) == 0);
  const bool has_slot = is_known && find_import(runtime, "dlsym", &slot, 1) != 0;
  /* Until its first call, a slot leads back into its own file. */
  const bool is_taken =
      has_slot && *slot != (void*)system_dlsym && !holds(runtime, (uintptr_t)*slot);
  if (is_taken && ((dlsym_function)*slot)(RTLD_DEFAULT, DOOR_NAME)) {
    return HAS_DOOR;
  }
  return has_begun(runtime) ? HAS_BEGUN : has_slot && !is_taken ? OPEN : UNKNOWN;
}

/* The shared runtime outlasts a library that is closed, so its door is a copy of this loader. */
static dlsym_function lasting_door(const struct object* self) {
  if (!*self->path) {
    return door;
  }
  const uintptr_t copy = copy_loader(system_dlsym);
  if (copy == 0) {
    return NULL;
  }
  ((__typeof__(set_up_door)*)((uintptr_t)set_up_door - own_base() + copy))(system_dlsym);
  return (dlsym_function)((uintptr_t)door - own_base() + copy);
}

/* Any of those that are loaded may be the one that this file registers its modules with. */
static enum state reach_shared_runtimes(const struct object* self) {
  struct object runtimes[MOST_RUNTIMES];
  const size_t count = find_objects("libcudart", runtimes, MOST_RUNTIMES);
  const uintptr_t used = (uintptr_t)system_dlsym(RTLD_DEFAULT, "__cudaRegisterFatBinary");
  bool is_among_them = false;
  dlsym_function lasting = NULL;
  for (size_t index = 0; index < count && count <= MOST_RUNTIMES; ++index) {
    const enum state state = state_of(runtimes + index);
    if (state == OPEN) {
      lasting = lasting ? lasting : lasting_door(self);
      if (!lasting || !put_door(runtimes + index, lasting)) {
        return UNKNOWN;
      }
    } else if (state != HAS_DOOR) {
      return state;
    }
    is_among_them |= holds(runtimes + index, used);
  }
  return is_among_them ? HAS_DOOR : UNKNOWN;
}

static int load_all(void) {
  struct gpus gpus;
  return start_driver(&gpus) ? unpack_all(&gpus) : 0;
}

/* Asking for the GPUs would start CUDA, after which the program could not fork. */
static void load_all_without_starting(void) {
  const struct gpus every = {0, {0}};
  if (is_driver_started()) {
    load_all();
  } else if (dlopen(DRIVER_NAME, RTLD_LAZY)) {
    unpack_all(&every);
  }
}

FATBIN_FOR_THE_TOOL void fatbin_loader_start(int count, char** words, char** environment) {
  const dlsym_function* slot = at_distance((const void*)&tool_link, tool_link.dlsym_slot);
  const dlsym_function stub = at_distance((const void*)&tool_link, tool_link.dlsym_stub);
  system_dlsym = (stub ? stub : *slot)(RTLD_DEFAULT, "dlsym");
  relocate(own_base(), system_dlsym);
  set_up_door(system_dlsym);
  open_decoder();

  const struct fatbin_directory* directory = own_directory();
  struct object self;
  find_object_at(directory, &self);
  enum state state = HAS_DOOR;
  if ((directory->runtimes & FATBIN_STATIC_RUNTIME) != 0 && !put_door(&self, door)) {
    state = UNKNOWN;
  } else if ((directory->runtimes & FATBIN_SHARED_RUNTIME) != 0) {
    state = reach_shared_runtimes(&self);
  }
  if (state == HAS_BEGUN) {
    load_all();
  } else if (state == UNKNOWN || is_switched_on("FATBIN_LOAD_ALL")) {
    load_all_without_starting();
  }
  if (directory->load_all_hook != 0) {
    store(at_distance(directory, directory->load_all_hook), load_all);
  }
  dlerror();
  ((void (*)(int, char**, char**))at_distance(directory, directory->constructor))(count, words,
                                                                                  environment);
}

FATBIN_FOR_THE_TOOL void fatbin_loader_stop(void) {
  const bool is_closed = is_being_closed();
  ((void (*)(void))at_distance(own_directory(), own_directory()->destructor))();
  if (is_closed) {
    free_modules();
  }
}
