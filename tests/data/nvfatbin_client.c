/* Drives the nvFatbin API with seeded random calls, and prints every result code and a hash of
 * every fatbin. Arguments: a cubin for sm_90, one for sm_100, PTX, LTO IR, an object, Tile IR. */
#include <nvFatbin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { file_count = 6, thread_count = 4, rounds = 150 };

static struct {
  char* data;
  size_t size;
} files[file_count];

static char logs[thread_count][1 << 16];

static unsigned pick(unsigned* state, unsigned count) {
  *state = *state * 1103515245U + 12345U;
  return (*state >> 16) % count;
}

static nvFatbinResult add_something(nvFatbinHandle handle, unsigned* state, int compresses) {
  static const char* const labels[] = {"90", "90", "90", "90a", "100", "100f", "sm_90", "", NULL};
  static const char* const texts[] = {NULL, "", "name", "-O3 --two words"};
  const unsigned function = pick(state, 7);
  const unsigned file = pick(state, 5) != 0 ? function % file_count : pick(state, file_count);
  const char* data = pick(state, 20) != 0 ? files[file].data : NULL;
  const size_t size = pick(state, 20) != 0 ? files[file].size : 0;
  const char* label = labels[pick(state, 9)];
  const char* name = texts[pick(state, 4)];
  const char* options = texts[pick(state, 4)];
  switch (function) {
    case 0:
    case 1:
      return nvFatbinAddCubin(handle, file == 4 ? NULL : data, size, label, name);
    case 2:
      /* The buffer has a NUL after the text. */
      return nvFatbinAddPTX(handle, data, size + (size != 0 ? pick(state, 2) : 0), label, name,
                            options);
    case 3:
      /* NVIDIA scrambles compressed LTO IR. */
      return compresses ? NVFATBIN_SUCCESS
                        : nvFatbinAddLTOIR(handle, data, size, label, name, options);
    case 4:
      return nvFatbinAddReloc(handle, data, size);
#ifdef WITH_TILE_IR
    case 5:
      return nvFatbinAddTileIR(handle, data, size, name, options);
#endif
    default:
      return nvFatbinAddIndex(handle, data, size, name);
  }
}

static char* one_round(char* log, unsigned* state) {
  static const char* const choices[] = {"-compress=false",
                                        "-compress-mode=none",
                                        "-compress=true",
                                        "-compress-all",
                                        "-g",
                                        "-c",
                                        "-64",
                                        "-host=windows",
                                        "-cuda",
                                        "-opencl",
                                        "--64",
                                        "-32"};
  const char* options[3];
  const unsigned count = pick(state, 4);
  int compresses = 1;
  for (unsigned i = 0; i < count; ++i) {
    const unsigned choice = pick(state, 12);
    options[i] = choices[choice];
    compresses = compresses && choice > 1;
  }
  nvFatbinHandle handle = NULL;
  const nvFatbinResult created = nvFatbinCreate(&handle, options, count);
  log += sprintf(log, "\ncreate %d", created);
  if (created != NVFATBIN_SUCCESS) {
    return log;
  }
  for (unsigned i = pick(state, 8); i > 0; --i) {
    log += sprintf(log, " add %d", add_something(handle, state, compresses));
  }
  unsigned char* fatbin = calloc(1, 1 << 20);
  size_t size = 0;
  log += sprintf(log, " early %d", nvFatbinGet(handle, fatbin));
  log += sprintf(log, " size %d", nvFatbinSize(handle, &size));
  log += sprintf(log, " get %d", nvFatbinGet(handle, fatbin));
  unsigned hash = 0;
  for (size_t i = 0; i < size; ++i) {
    hash = hash * 31U + fatbin[i];
  }
  free(fatbin);
  log += sprintf(log, " bytes %zu %x destroy %d", size, hash, nvFatbinDestroy(&handle));
  return log + sprintf(log, " cleared %d again %d", handle == NULL, nvFatbinSize(handle, &size));
}

static void* work(void* argument) {
  char* log = argument;
  unsigned state = (unsigned)(log - logs[0]) + 1;
  for (int round = 0; round < rounds; ++round) {
    log = one_round(log, &state);
  }
  return NULL;
}

int main(int argc, char** argv) {
  for (int i = 0; i < file_count && i + 1 < argc; ++i) {
    FILE* file = fopen(argv[i + 1], "rb");
    if (file == NULL) {
      return 1;
    }
    files[i].data = calloc(1, 1 << 20);
    files[i].size = fread(files[i].data, 1, (1 << 20) - 1, file);
    fclose(file);
  }
  pthread_t threads[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    pthread_create(&threads[i], NULL, work, logs[i]);
  }
  for (int i = 0; i < thread_count; ++i) {
    pthread_join(threads[i], NULL);
    puts(logs[i]);
  }
  unsigned major = 0;
  unsigned minor = 0;
  printf("version %d", nvFatbinVersion(&major, &minor));
  printf(" %u, texts", major);
  for (int code = 0; code < 20; ++code) {
    printf(" %d", nvFatbinGetErrorString((nvFatbinResult)code) != NULL);
  }
  return 0;
}
