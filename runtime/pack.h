/* Reads solid packs of version 2. pack.c compiles as C99 or C++, and needs libzstd.
 * An open pack never changes, so any number of threads may use it. docs/formats.md has the format.
 */
#ifndef FATBIN_RUNTIME_PACK_H
#define FATBIN_RUNTIME_PACK_H

#include <stddef.h>
#include <stdint.h>

/* A file that includes pack.c may define this as `static`. */
#ifndef FATBIN_PACK_API
#if defined(__GNUC__) && !defined(_WIN32)
#define FATBIN_PACK_API __attribute__((visibility("hidden")))
#else
#define FATBIN_PACK_API
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The names have the newest version that they read, so that a program can also link a static
 * library from another release. */
typedef struct fatbin2_pack fatbin2_pack;

/* `data` starts with a pack, may go on after it, and must outlive the result. On failure this
 * gives null, and a sentence in `*why` unless that is null. */
FATBIN_PACK_API fatbin2_pack* fatbin2_open(const void* data, size_t size, const char** why);
FATBIN_PACK_API void fatbin2_close(fatbin2_pack* pack);

FATBIN_PACK_API size_t fatbin2_size(const fatbin2_pack* pack);
FATBIN_PACK_API uint32_t fatbin2_module_count(const fatbin2_pack* pack);

enum fatbin2_choice {
  /* Every image that one of the GPUs may be able to use. */
  FATBIN2_USABLE,
  /* The same, but a GPU that is sure to run a cubin gets no other cubin and no PTX. */
  FATBIN2_BEST
};

/* Gives a module as an uncompressed fatbin, to be released with free(). A GPU is like 90; with no
 * GPUs, every image is taken. If none fits, the fatbin has only its 16 bytes of header. The result
 * is null if the pack is damaged or memory runs out. */
FATBIN_PACK_API void* fatbin2_unpack(const fatbin2_pack* pack, uint32_t module, const int* gpus,
                                     size_t gpu_count, enum fatbin2_choice choice, size_t* size);

struct fatbin2_image {
  uint32_t module;
  /* The header of its entry in an uncompressed fatbin, with the tail. */
  const unsigned char* head;
  size_t head_size;
  /* Of the padded payload, and of what the pack spends on this image alone. */
  size_t size;
  size_t stored_size;
};

/* The images of a module follow one another. */
FATBIN_PACK_API uint32_t fatbin2_image_count(const fatbin2_pack* pack);
FATBIN_PACK_API struct fatbin2_image fatbin2_describe(const fatbin2_pack* pack, uint32_t image);
/* Writes the image's `size` bytes. Gives null, or a sentence that says why it could not. */
FATBIN_PACK_API const char* fatbin2_decode(const fatbin2_pack* pack, uint32_t image, void* payload);

#ifdef __cplusplus
}
#endif

#endif
