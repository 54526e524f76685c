/* For code in a program or library that `fatbin shrink --solid` will shrink. */
#ifndef FATBIN_SOLID_H
#define FATBIN_SOLID_H

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __ELF__
/* The loader sets it. It stays null where SOLID is not in force, as in another build type. */
/* NOLINTNEXTLINE(misc-definitions-in-headers) */
int (*volatile fatbin_load_all_hook)(void)
    __attribute__((weak, visibility("hidden"), section(".fatbin_hook")));
#endif

/* Unpacks every module of this program or library that has not been used yet. That starts CUDA.
 * Gives 0, or the number of modules that could not be unpacked. */
static inline int fatbin_load_all(void) {
#ifdef __ELF__
  return fatbin_load_all_hook ? fatbin_load_all_hook() : 0;
#else
  return 0;
#endif
}

#ifdef __cplusplus
}
#endif

#endif
