/* Keeps the registrations that were put off, and makes up for them.
 *
 * Nothing here starts CUDA before the program does, so that it may still fork. The GPUs are asked
 * for without a lock, since that loads the driver, and a thread in dlopen may be waiting for us. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lazy.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* One for each module of the pack. */
static struct fatbin_lazy_module* modules;
static size_t present_count;
static size_t waiting_count;
/* It stands for all modules that CUDA got at start-up. Its items are those that have no owner yet.
 */
static struct fatbin_lazy_module early;
/* The modules whose items have no owners yet, in their order. Start-up need not pay for those. */
static struct fatbin_lazy_module* first_new;
static struct fatbin_lazy_module** last_new = &first_new;
/* An empty module, which is registered where the first packed one would have been. The CUDA runtime
 * thus lives as long as it would have, which static destructors rely on. */
static void** anchor;
static bool wants_all;

void* fatbin_lazy_grow(void* old, size_t old_count, size_t count, size_t size) {
  char* grown = (char*)realloc(old, count * size);
  if (!grown) {
    fputs("fatbin: out of memory while registering CUDA modules\n", stderr);
    abort();
  }
  memset(grown + (old_count * size), 0, (count - old_count) * size);
  return grown;
}

static bool has_value(const char* variable, const char* wanted) {
  const char* value = getenv(variable);
  return value && strcmp(value, wanted) == 0;
}

/* Eager loading promises that no launch loads anything, so CUDA must know all modules beforehand.
 */
static bool environment_wants_all(void) {
  return has_value("FATBIN_LOAD_ALL", "1") || has_value("CUDA_MODULE_LOADING", "EAGER") ||
         has_value("CUDA_MODULE_DATA_LOADING", "EAGER");
}

/* The child of a fork unregisters its modules when it exits. Taking the lock before the fork could
 * wait for the driver's locks, whose handlers run first. */
static void reset_lock(void) { pthread_mutex_init(&lock, NULL); }

static void start_up(void) {
  static bool knows_of_forks;
  if (!knows_of_forks) {
    knows_of_forks = pthread_atfork(NULL, NULL, reset_lock) == 0;
  }
  /* The static runtime of CUDA 12 does not tell a context about modules that come after it. */
  wants_all =
      environment_wants_all() || (!fatbin_lazy_shares_runtime() && fatbin_lazy_is_cuda_12());
  FATBIN_LAZY_STORE(modules, (struct fatbin_lazy_module*)fatbin_lazy_grow(
                                 NULL, 0, fatbin_lazy_module_count(), sizeof *modules));
  if (!wants_all) {
    anchor = __real___cudaRegisterFatBinary(fatbin_lazy_empty_module());
    __real___cudaRegisterFatBinaryEnd(anchor);
  }
}

static void drop_items(struct fatbin_lazy_module* module) {
  free(module->items);
  module->items = NULL;
  module->item_count = module->item_room = 0;
}

static void shut_down(void) {
  if (anchor) {
    __real___cudaUnregisterFatBinary(anchor);
    anchor = NULL;
  }
  FATBIN_LAZY_STORE(first_new, (struct fatbin_lazy_module*)NULL);
  last_new = &first_new;
  drop_items(&early);
  fatbin_lazy_forget_owners();
  fatbin_lazy_close_packs();
  free(modules);
  FATBIN_LAZY_STORE(modules, (struct fatbin_lazy_module*)NULL);
}

static void append_item(struct fatbin_lazy_module* module, const struct fatbin_lazy_item* item) {
  if (module->item_count == module->item_room) {
    module->item_room = module->item_room ? 2 * module->item_room : 4;
    module->items = (struct fatbin_lazy_item*)fatbin_lazy_grow(module->items, module->item_room,
                                                               module->item_room, sizeof *item);
  }
  module->items[module->item_count++] = *item;
}

static bool is_waiting(const struct fatbin_lazy_module* module) {
  return module && FATBIN_LAZY_LOAD(module->state) == FATBIN_LAZY_WAITING;
}

static bool serves(const struct fatbin_lazy_module* module, const struct fatbin_lazy_gpus* gpus) {
  return fatbin_lazy_serves((uint32_t)(module - modules), gpus);
}

/* Several modules may have one instance of a template. CUDA 13 takes the first and CUDA 12 any, so
 * only one is registered with it, whatever the order of use: the first that can run here. */
static void assign_owners(const struct fatbin_lazy_gpus* gpus) {
  for (size_t index = 0; index < early.item_count; ++index) {
    fatbin_lazy_set_owner(early.items[index].host, &early);
  }
  drop_items(&early);
  for (struct fatbin_lazy_module* module = first_new; module; module = module->next) {
    for (size_t index = 0; index < module->item_count; ++index) {
      const struct fatbin_lazy_module* owner = fatbin_lazy_owner(module->items[index].host);
      if (!owner || (is_waiting(owner) && !serves(owner, gpus) && serves(module, gpus))) {
        fatbin_lazy_set_owner(module->items[index].host, module);
      }
    }
  }
  last_new = &first_new;
  FATBIN_LAZY_STORE(first_new, (struct fatbin_lazy_module*)NULL);
}

/* For a module that is still recording. Its further calls go straight to CUDA. */
static void register_early(struct fatbin_lazy_module* module) {
  static const struct fatbin_lazy_gpus unknown = {{0}, 0};
  module->damaged = !fatbin_lazy_unpack(module->wrapper, &unknown, &module->unpacked);
  module->handle = __real___cudaRegisterFatBinary(&module->unpacked.wrapper);
  FATBIN_LAZY_STORE(module->state, FATBIN_LAZY_REGISTERED);
  for (size_t index = 0; index < module->item_count; ++index) {
    fatbin_lazy_add((void**)module, &module->items[index]);
  }
  drop_items(module);
}

static void replay(struct fatbin_lazy_module* module) {
  module->handle = __real___cudaRegisterFatBinary(&module->unpacked.wrapper);
  for (size_t index = 0; index < module->item_count; ++index) {
    const struct fatbin_lazy_item* item = &module->items[index];
    if (item->kind == FATBIN_LAZY_MANAGED || fatbin_lazy_owner(item->host) == module) {
      fatbin_lazy_pass_on(module->handle, item);
    }
  }
  __real___cudaRegisterFatBinaryEnd(module->handle);
  drop_items(module);
  FATBIN_LAZY_STORE(module->state, FATBIN_LAZY_REGISTERED);
  FATBIN_LAZY_STORE(waiting_count, waiting_count - 1);
}

static void register_late(struct fatbin_lazy_module* module) {
  const struct fatbin_lazy_gpus gpus = fatbin_lazy_find_gpus();
  pthread_mutex_lock(&module->unpacking);
  if (is_waiting(module)) {
    module->damaged = !fatbin_lazy_unpack(module->wrapper, &gpus, &module->unpacked);
    pthread_mutex_lock(&lock);
    if (is_waiting(module)) {
      assign_owners(&gpus);
      replay(module);
    }
    pthread_mutex_unlock(&lock);
  }
  pthread_mutex_unlock(&module->unpacking);
}

struct fatbin_lazy_module* fatbin_lazy_begin(const void* wrapper) {
  const struct fatbin_lazy_wrapper* fields = (const struct fatbin_lazy_wrapper*)wrapper;
  uint32_t number = 0;
  if (!fields || !fatbin_lazy_find_module(fields->data, &number)) {
    return NULL;
  }
  pthread_mutex_lock(&lock);
  if (present_count++ == 0) {
    start_up();
  }
  struct fatbin_lazy_module* module = &modules[number];
  module->wrapper = fields;
  module->state = FATBIN_LAZY_RECORDING;
  pthread_mutex_init(&module->unpacking, NULL);
  pthread_mutex_unlock(&lock);
  if (wants_all) {
    register_early(module);
  }
  return module;
}

struct fatbin_lazy_module* fatbin_lazy_module_of(void** handle) {
  const uintptr_t first = (uintptr_t)FATBIN_LAZY_LOAD(modules);
  return first && (uintptr_t)handle - first < fatbin_lazy_module_count() * sizeof *modules
             ? (struct fatbin_lazy_module*)handle
             : NULL;
}

void fatbin_lazy_add(void** handle, const struct fatbin_lazy_item* item) {
  struct fatbin_lazy_module* module = fatbin_lazy_module_of(handle);
  /* The static runtime never sets up a __managed__ variable that comes after the driver's start. */
  if (module && module->state == FATBIN_LAZY_RECORDING &&
      (item->kind != FATBIN_LAZY_MANAGED || fatbin_lazy_shares_runtime())) {
    append_item(module, item);
    return;
  }
  fatbin_lazy_pass_on(fatbin_lazy_real_handle(handle), item);
  if (fatbin_lazy_module_count() != 0 && !wants_all) {
    pthread_mutex_lock(&lock);
    append_item(&early, item);
    pthread_mutex_unlock(&lock);
  }
}

void fatbin_lazy_end(struct fatbin_lazy_module* module) {
  if (module->state != FATBIN_LAZY_RECORDING) {
    __real___cudaRegisterFatBinaryEnd(module->handle);
    return;
  }
  pthread_mutex_lock(&lock);
  FATBIN_LAZY_STORE(module->state, FATBIN_LAZY_WAITING);
  FATBIN_LAZY_STORE(*last_new, module);
  last_new = &module->next;
  FATBIN_LAZY_STORE(waiting_count, waiting_count + 1);
  pthread_mutex_unlock(&lock);
}

void fatbin_lazy_remove(struct fatbin_lazy_module* module) {
  pthread_mutex_lock(&lock);
  if (module->state == FATBIN_LAZY_REGISTERED) {
    __real___cudaUnregisterFatBinary(module->handle);
    fatbin_lazy_release(&module->unpacked);
  } else if (module->state == FATBIN_LAZY_WAITING) {
    FATBIN_LAZY_STORE(waiting_count, waiting_count - 1);
  }
  drop_items(module);
  FATBIN_LAZY_STORE(module->state, FATBIN_LAZY_ABSENT);
  if (--present_count == 0) {
    shut_down();
  }
  pthread_mutex_unlock(&lock);
}

void** fatbin_lazy_real_handle(void** handle) {
  struct fatbin_lazy_module* module = fatbin_lazy_module_of(handle);
  if (is_waiting(module)) {
    register_late(module);
  } else if (module && FATBIN_LAZY_LOAD(module->state) == FATBIN_LAZY_RECORDING) {
    register_early(module);
  }
  return module ? module->handle : handle;
}

void fatbin_lazy_need(const void* host) {
  if (FATBIN_LAZY_LOAD(waiting_count) == 0) {
    return;
  }
  if (FATBIN_LAZY_LOAD(first_new)) {
    const struct fatbin_lazy_gpus gpus = fatbin_lazy_find_gpus();
    pthread_mutex_lock(&lock);
    assign_owners(&gpus);
    pthread_mutex_unlock(&lock);
  }
  struct fatbin_lazy_module* module = fatbin_lazy_owner(host);
  if (is_waiting(module)) {
    register_late(module);
  }
}

int fatbin_lazy_load_all(void) {
  int failures = 0;
  for (uint32_t number = 0; FATBIN_LAZY_LOAD(modules) && number < fatbin_lazy_module_count();
       ++number) {
    if (is_waiting(&modules[number])) {
      register_late(&modules[number]);
    }
    failures += modules[number].damaged ? 1 : 0;
  }
  return failures;
}
