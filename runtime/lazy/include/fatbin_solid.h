/* For code that is linked into a target with shrink_fatbins(... SOLID). */
#ifndef FATBIN_SOLID_H
#define FATBIN_SOLID_H

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __ELF__
/* It is missing where SOLID is not in force, as in another build type. */
int fatbin_lazy_load_all(void) __attribute__((weak, visibility("hidden")));
#endif

/* Unpacks and registers every module of this program or library that has not been used yet. That
 * starts CUDA. Gives 0, or the number of modules that could not be unpacked. */
static inline int fatbin_load_all(void) {
#ifdef __ELF__
  return fatbin_lazy_load_all ? fatbin_lazy_load_all() : 0;
#else
  return 0;
#endif
}

#ifdef __cplusplus
}
#endif

#endif
