/* Arguments: a GPU and a file. Unpacks on several threads at once, and writes the result. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void* k_fatbin_unpack(int sm, size_t* size);

enum { thread_count = 4 };

struct job {
  int sm;
  void* data;
  size_t size;
};

static void* unpack(void* argument) {
  struct job* job = argument;
  job->data = k_fatbin_unpack(job->sm, &job->size);
  return NULL;
}

int main(int argc, char** argv) {
  struct job jobs[thread_count];
  pthread_t threads[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    jobs[i].sm = (int)strtol(argv[1], NULL, 10);
    pthread_create(&threads[i], NULL, unpack, &jobs[i]);
  }
  for (int i = 0; i < thread_count; ++i) {
    pthread_join(threads[i], NULL);
  }
  int status = jobs[0].data == NULL ? 3 : 0;
  FILE* out = status == 0 ? fopen(argv[argc - 1], "wb") : NULL;
  if (out != NULL) {
    fwrite(jobs[0].data, 1, jobs[0].size, out);
    fclose(out);
  }
  for (int i = thread_count - 1; i >= 0; --i) {
    if (jobs[i].size != jobs[0].size ||
        (status == 0 && memcmp(jobs[i].data, jobs[0].data, jobs[0].size) != 0)) {
      status = 4;
    }
    free(jobs[i].data);
  }
  return status;
}
