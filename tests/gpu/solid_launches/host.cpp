// Opens libops.so, and does what the arguments say.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

void* open_library(const char* name) {
  void* library = dlopen(name, RTLD_NOW);
  if (library == nullptr) {
    std::puts(dlerror());
    std::exit(2);
  }
  return library;
}

template <typename Function>
Function* find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

int main(int count, char** words) {
  // Another library starts the runtime first, or does so while the library is being opened.
  std::thread starter;
  if (const char* first = std::getenv("FIRST")) {
    starter = std::thread(find<int()>(open_library("liblauncher.so"), "start"));
    if (first == std::string("start")) {
      starter.join();
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(first)));
    }
  }
  void* ops = open_library("libops.so");
  if (starter.joinable()) {
    starter.join();
  }
  int failures = 0;
  for (int index = 1; index < count; ++index) {
    const std::string word = words[index];
    if (word == "reopen") {
      dlclose(ops);
      std::puts(dlopen("libops.so", RTLD_NOW | RTLD_NOLOAD) == nullptr ? "closed" : "still open");
      ops = open_library("libops.so");
    } else if (word == "eager") {
      setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    } else if (word == "fork") {
      // The child goes first through the remaining words.
      if (int status = 0; fork() != 0) {
        wait(&status);
        failures += status == 0 ? 0 : 1;
      }
    } else if (word == "hand over") {
      auto* launch = find<int(const void*)>(open_library("liblauncher.so"), "launch");
      const int result = launch(find<const void*()>(ops, "last_kernel")());
      std::printf("handed over: %s\n", result == 42 ? "ran" : result < 0 ? "error" : "wrong");
    } else {
      failures += find<int()>(ops, words[index])();
    }
  }
  return failures == 0 ? 0 : 1;
}
