/* Finds each variant of the matrix `k` by its two values, writes it to <index>.out, and prints the
 * values. Its argument is the GPU for a solid matrix. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* A host may define the macros of the variants. */
#define T float
#define TILE 64
#include "k.fatbin.h"

static int sm;

static const void* find(const char* type, const char* tile, size_t* size) {
#ifdef SOLID
  return k_fatbin_variant_unpack(type, tile, sm, size);
#else
  (void)sm;
  return k_fatbin_variant(type, tile, size);
#endif
}

int main(int argc, char** argv) {
  size_t index;
  size_t size = 1;
  sm = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
  if (find("no", "such", &size) != NULL || size != 0 || find(NULL, NULL, NULL) != NULL ||
      k_fatbin_variant_index(k_fatbin_variant_values[0][0], "such") != k_fatbin_variant_count) {
    return 2;
  }
  for (index = 0; index < k_fatbin_variant_count; ++index) {
    const char* const* values = k_fatbin_variant_values[index];
    const void* image = find(values[0], values[1], &size);
    char name[32];
    FILE* out;
    if (image == NULL || (uintptr_t)image % 8 != 0 || find(values[0], values[1], NULL) == NULL) {
      return 3;
    }
    snprintf(name, sizeof name, "%u.out", (unsigned)index);
    out = fopen(name, "wb");
    if (out == NULL) {
      return 4;
    }
    fwrite(image, 1, size, out);
    fclose(out);
    printf("%s|%s\n", values[0], values[1]);
  }
  return 0;
}
