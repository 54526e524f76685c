/* The decoder with as little of zstd as a static library allows. */
#define FATBIN_PACK_API static __attribute__((unused))
#include "../pack.c" /* NOLINT(bugprone-suspicious-include): its functions must be static. */

#define EXPORT(name)                    \
  __attribute__((visibility("default"), \
                 alias("fatbin2_" #name))) __typeof__(fatbin2_##name) fatbin_decoder_##name;
EXPORT(open)
EXPORT(close)
EXPORT(unpack)

/* Distributions build zstd with its formats from before 2016, which would double the size. */
static size_t no_old_format(void) { return SIZE_MAX; }
#define REFUSE(name) size_t name(void) __attribute__((alias("no_old_format")));
#define REFUSE_FORMAT(version)                      \
  REFUSE(ZSTD##version##_createDCtx)                \
  REFUSE(ZSTD##version##_freeDCtx)                  \
  REFUSE(ZSTD##version##_decompress)                \
  REFUSE(ZSTD##version##_decompress_usingDict)      \
  REFUSE(ZSTD##version##_findFrameSizeInfoLegacy)   \
  REFUSE(ZSTD##version##_getFrameParams)            \
  REFUSE(ZBUFF##version##_createDCtx)               \
  REFUSE(ZBUFF##version##_freeDCtx)                 \
  REFUSE(ZBUFF##version##_decompressInit)           \
  REFUSE(ZBUFF##version##_decompressWithDictionary) \
  REFUSE(ZBUFF##version##_decompressInitDictionary) \
  REFUSE(ZBUFF##version##_decompressContinue)
REFUSE_FORMAT(v01)
REFUSE_FORMAT(v02)
REFUSE_FORMAT(v03)
REFUSE_FORMAT(v04)
REFUSE_FORMAT(v05)
REFUSE_FORMAT(v06)
REFUSE_FORMAT(v07)
