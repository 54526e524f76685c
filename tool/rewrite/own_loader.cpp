#include "rewrite/loader_image.hpp"

#ifdef FATBIN_HAS_LOADER
// The build gives the assembler the folder of these files.
#define FATBIN_EMBED(name)                                                               \
  asm(".pushsection .rodata\n.balign 8\nfatbin_" #name "_begin: .incbin \"fatbin_" #name \
      ".so\"\nfatbin_" #name "_end:\n.popsection");                                      \
  extern "C" __attribute__((visibility("hidden"))) const char fatbin_##name##_begin[],   \
      fatbin_##name##_end[];                                                             \
  fatbin::Bytes fatbin::own_loader::name() { return {fatbin_##name##_begin, fatbin_##name##_end}; }
#else
#define FATBIN_EMBED(name) \
  fatbin::Bytes fatbin::own_loader::name() { return {}; }
#endif

FATBIN_EMBED(whole)
FATBIN_EMBED(without_decoder)
FATBIN_EMBED(decoder)
